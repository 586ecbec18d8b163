"""Checks the files that gpush reads and writes against NumPy and nbformat."""
import os
import subprocess

import nbformat
import numpy as np


def gpush(code, status=0):
    done = subprocess.run(["gpush", "-e", code], capture_output=True, text=True)
    assert done.returncode == status, (code, done.stderr)
    return done.stdout + done.stderr


cube = np.arange(24).reshape(2, 3, 4)
body = np.dtype([("Alive", "?"), ("Pos", "<f4", (2,))], align=True)
arrays = [("int", cube), ("int16", cube.astype(">i2")), ("float32", np.asfortranarray(cube, "f4")), ("bool", cube > 5),
          ("complex64", (cube * 1j).astype(">c8")), ("uint8", np.zeros((0, 3), "u1")), ("[4]int", cube),
          ("float64", np.float64(2.5)), ("struct{ Alive bool; Pos [2]float32 }", np.array([(True, (1, 2))], body))]
for i, (element, array) in enumerate(arrays):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, np.asanyarray(array), (1 + i % 3, 0))
    gpush(f'gpu.Load[{element}]("in.npy").Save("out.npy")')
    assert np.array_equal(np.load("out.npy"), np.atleast_1d(array)), element

np.savez_compressed("in.npz", a=cube, b=np.float32([1.5]))
gpush("%restore in.npz\nb.Fill(2)\n%store out.npz")
assert np.array_equal(np.load("out.npz")["a"], cube) and np.load("out.npz")["b"] == 2

np.save("objects.npy", np.array([{}]))
assert "Python objects" in gpush('gpu.Load[int]("objects.npy")', 1)

# A write that fails leaves the old file whole, and nothing else.
before = open("out.npz", "rb").read(), os.listdir()
assert "freed" in gpush("a := gpu.Zeros[int](1); a.Free()\n%store out.npz a", 1)
assert (open("out.npz", "rb").read(), os.listdir()) == before

gpush("x := 6\n%%\nx * 7\n%%\n%save book.ipynb\n%save again.gpush")
book = nbformat.read("book.ipynb", 4)
nbformat.validate(book)
assert [cell.source for cell in book.cells] == ["x := 6", "x * 7"]
assert gpush("%run again.gpush") == "42\n"
