"""Checks the files that gpush reads and writes against NumPy and Pillow. The test sets DEVICE."""
import os
import struct
import subprocess
import zipfile
import zlib

import numpy as np
from PIL import Image, ImageOps

rng = np.random.default_rng(1)


def gpush(code, status=0):
    done = subprocess.run(["gpush", "--device", DEVICE, "--keep-going"], input=code, capture_output=True, text=True)
    assert done.returncode == status and "goroutine" not in done.stderr, (code, done.stderr)
    return done.stdout + done.stderr


def refused(cases):
    """Each cell fails with its message."""
    errors = gpush("\n%%\n".join(code for code, _ in cases), 1).split("stdin:")[1:]
    assert len(errors) == len(cases), errors
    for (code, message), error in zip(cases, errors):
        assert message in error.splitlines()[0], (code, error)


def write(name, data):
    with open(name, "wb") as file:
        file.write(data)


def read(name):
    with open(name, "rb") as file:
        return file.read()


# Arrays, in every order, byte order and version.
cube = np.arange(24).reshape(2, 3, 4)
body = np.dtype([("Alive", "?"), ("Pos", "<f4", (2,)), ("Né", "<i2")], align=True)
bodies = np.array([[(True, (1, 2), 3), (False, (4, 5), 6)], [(False, (7, 8), 9), (True, (0, 1), 2)]], body)
body_type = "struct{ Alive bool; Pos [2]float32; Né int16 }"
arrays = [("int", cube), ("[4]int", cube), ("[3][4]int", np.asfortranarray(cube)), ("[2][3][4]int", cube),
          ("uint8", np.zeros((0, 3), "u1")), ("float32", np.zeros((2, 0), ">f4", "F")), ("float64", np.float64(2.5)),
          ("bool", np.asfortranarray(cube > 5)), ("complex64", np.asfortranarray(cube * 1j, ">c8")),
          (body_type, bodies), (body_type, bodies.astype(body.newbyteorder(">")).T), (body_type, bodies)]
for name in "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex128".split():
    for endian, order in ["<C", ">C", ">F"][:3 if name in ("int16", "float64") else 2]:
        shape = rng.integers(2, 6, rng.integers(2, 5))
        arrays.append((name, np.array(rng.random(shape) * 100, np.dtype(name).newbyteorder(endian), order=order)))
for i, (_, array) in enumerate(arrays):
    with open(f"in{i}.npy", "wb") as file:
        np.lib.format.write_array(file, np.asanyarray(array), (1 + i % 3, 0))
gpush("\n".join(f'gpu.Load[{element}]("in{i}.npy").Save("out{i}.npy")' for i, (element, _) in enumerate(arrays)))
for i, (element, array) in enumerate(arrays):
    got = np.load(f"out{i}.npy")
    if element == "[2][3][4]int":
        got = got[0]
    assert np.array_equal(got, np.atleast_1d(array)) and got.dtype == array.dtype.newbyteorder("<"), (i, element)

# One that is moved in two pieces.
wide = np.arange(2100 * 2003, dtype="c16").reshape(2100, 2003).T
np.save("wide.npy", wide)
gpush('gpu.Load[complex128]("wide.npy").Save("wide.npy")')
assert np.array_equal(np.load("wide.npy"), wide)

# Bools that are not 0 or 1, and bytes with an order, as libraries for C write them.
np.save("mask.npy", np.uint8([0, 1, 2, 255]).view("?"))
write("bytes.npy", read("mask.npy").replace(b"|b1", b"<u1"))
assert gpush('m := gpu.Load[bool]("mask.npy").Host(); fmt.Println(!m[0], !m[2], m[1] == m[3], gpu.Load[uint8]("bytes.npy").Host())') == "true false true [0 1 2 255]\n"

# Archives.
np.savez_compressed("in.npz", a=cube, b=np.float32([1.5]), c=np.asfortranarray(cube, ">u2"), d=np.zeros(1 << 20, "u1"))
np.savez("one.npz", cube)
gpush('%restore in.npz\nb.Fill(2)\n%store out.npz\ngpu.Load[int]("one.npz").Save("one.npz")')
out = np.load("out.npz")
assert np.array_equal(out["a"], cube) and out["b"] == 2 and np.array_equal(out["c"], cube) and out["d"].size == 1 << 20
assert np.array_equal(np.load("one.npz")["arr_0"], cube)

# Images.
colours = rng.integers(0, 256, (13, 7, 4), "u1")
colours[0, 0, 3] = 0
rgba = Image.fromarray(colours)
opaque = rgba.convert("RGB").convert("RGBA")
deep = Image.fromarray(rng.integers(0, 65536, (5, 9), "u2"))
pictures = [(rgba, "RGBA", "uint8"), (rgba, "RGBA", "float32"), (rgba, "RGBA", "color.NRGBA"), (opaque, "RGBA", "uint8"),
            (rgba.convert("RGB"), "RGB", "[3]float64"), (rgba.convert("L"), "L", "uint8"), (rgba.convert("1"), "L", "uint8"),
            (rgba.convert("LA"), "RGBA", "uint8"), (rgba.convert("RGB").quantize(16), "RGB", "uint8"),
            (rgba.quantize(16), "RGBA", "uint8"), (deep, "I;16", "uint16")]
smooth = Image.fromarray(np.fromfunction(lambda y, x, c: 2 * x + y + 40 * c, (33, 47, 3)).astype("u1"))
photos = [(smooth, {}), (smooth, {"progressive": True, "subsampling": 0}), (smooth.convert("L"), {}), (smooth.convert("CMYK"), {})]
code = []
for i, (picture, _, element) in enumerate(pictures):
    picture.save(f"in{i}.png")
    code.append(f'b{i} := gpu.Load[{element}]("in{i}.png"); b{i}.Save("out{i}.png"); b{i}.Save("out{i}.npy")')
for i, (photo, options) in enumerate(photos):
    photo.save(f"in{i}.jpg", **options)
    code.append(f'p{i} := gpu.Load[uint8]("in{i}.jpg"); p{i}.Save("out{i}.JPEG"); p{i}.Save("photo{i}.npy")')
gpush("\n".join(code) + """
gpu.Upload([]float64{-1, math.NaN(), 0.5, math.Inf(1)}).Reshape(1, 4).Save("clamped.png")
for _, channels := range []int{3, 4} {
    deep := gpu.Rand[uint16](1, 3, 2, channels)
    deep.Save("deep.png")
    gpu.Check(gpu.Load[uint16]("deep.png"), deep, 0)
}""")
for i, (picture, mode, element) in enumerate(pictures):
    want, got = np.array(picture.convert(mode)), np.load(f"out{i}.npy")
    assert np.array_equal(np.array(Image.open(f"out{i}.png")), want), i
    if element == "color.NRGBA":
        got = got.view("u1").reshape(want.shape)
    assert got.shape == want.shape and np.allclose(got, want / 255 if "float" in element else want, 1e-7), i
for i, (photo, _) in enumerate(photos):
    want = np.array(Image.open(f"in{i}.jpg").convert("L" if photo.mode == "L" else "RGB"), int)
    for got in np.load(f"photo{i}.npy"), np.array(Image.open(f"out{i}.JPEG")):
        assert got.shape == want.shape and abs(got - want).max() < 10, i
assert np.array(Image.open("clamped.png")).tolist() == [[0, 0, 128, 255]]

# Each EXIF orientation, in each byte order.
turned = [(mode, order, orientation) for mode in ("RGB", "L") for order in "<>" for orientation in range(1, 9)]
for i, (mode, order, orientation) in enumerate(turned):
    exif = Image.Exif()
    exif.endian, exif[0x10F], exif[0x112] = order, "camera", orientation
    smooth.convert(mode).save(f"turned{i}.jpg", exif=exif.tobytes())
    assert (b"Exif\0\0II" if order == "<" else b"Exif\0\0MM") in read(f"turned{i}.jpg")
gpush("\n".join(f'gpu.Load[uint8]("turned{i}.jpg").Save("turned{i}.npy")' for i in range(len(turned))))
for i, case in enumerate(turned):
    want, got = np.array(ImageOps.exif_transpose(Image.open(f"turned{i}.jpg")), int), np.load(f"turned{i}.npy")
    assert got.shape == want.shape and abs(got - want).max() < 10, case

# Bad files.
np.save("objects.npy", np.array([{}]))
np.save("half.npy", np.zeros(1, "f2"))
with open("claims.npy", "wb") as file:
    np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": True, "shape": (1 << 40, 1 << 40)})
with open("deep.npy", "wb") as file:
    np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": False, "shape": (9,) * 65})
np.savez("times.npz", cpu=cube, gpu=cube)
assert "Left out: gpu (it cannot be a Go variable" in gpush("%restore times.npz\ncpu.Len();")
np.savez("mixed.npz", words=np.array(["a"]), packed=np.zeros(1, "u1,f4"), aligned=np.ones(2, np.dtype("u1,(2,)f4", align=True)))
said = gpush("%restore mixed.npz\naligned.At(1).f1")
assert "[1 1]" in said and "words ('<U1' has no type in Go), packed (a struct that is packed" in said, said
gpush("layers := []struct{ W *gpu.Buffer[int] }{{gpu.Arange[int](2)}}\n%store layers.npz")
assert np.load("layers.npz")["layers[0].W"].tolist() == [0, 1]
with zipfile.ZipFile("claims.npz", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("claims.npy")
for name in "in0.npy", "in.npz", "in0.png", "in0.jpg":
    write("short-" + name, read(name)[:-30])
flipped = bytearray(read("one.npz"))
flipped[200] ^= 1
write("flipped.npz", flipped)
png = read("in0.png")
header = b"IHDR" + struct.pack(">II", 16000, 16000) + png[24:29]
write("claims.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
jpeg = read("in0.jpg")
at = jpeg.index(b"\xff\xc0") + 5
write("claims.jpg", jpeg[:at] + struct.pack(">HH", 16000, 16000) + jpeg[at + 4:])
write("empty.npy", b"")
refused([(f'gpu.Load[{element}]({args})', message) for element, args, message in [
    ("int", '"objects.npy"', "Python objects"), ("float32", '"half.npy"', "gpu.Float16 with shape [1], not float32"),
    ("float64", '"in0.npy"', "int64 with shape [2 3 4], not float64"), ("[3]int", '"in0.npy"', "not [3]int"),
    ("int", '"claims.npy"', "cut short"), ("int", '"claims.npz"', "cut short"), ("int", '"short-in0.npy"', "cut short"),
    ("int", '"short-in.npz", "a"', "cut short"), ("int", '"flipped.npz"', "checksum"), ("int", '"in.npz"', '["a" "b" "c" "d"]'),
    ("int", '"in.npz", "z"', '["a" "b" "c" "d"]'), ("int", '"in0.npy", "a"', "only a .npz"), ("int", '"empty.npy"', "not a .npy"),
    ("int", '"deep.npy"', "over 64 dimensions"), ("int", '"."', "not a regular file"), ("int", '"none.npy"', "no such file"),
    ("uint8", '"short-in0.png"', "cut short"), ("uint8", '"short-in0.jpg"', "cut short"),
    ("uint8", '"claims.png"', "cannot hold 16000 x 16000"), ("uint8", '"claims.jpg"', "cannot hold 16000 x 16000"),
    ("uint8", '"in10.png"', "holds uint16, 1 to a pixel, not uint8"), ("[3]uint8", '"in0.png"', "4 to a pixel, not [3]uint8"),
    ("bool", '"in0.png"', "not bool")]])

# A write that fails leaves the old file whole, and nothing else.
before = read("out.npz"), read("in0.png"), read("in0.jpg"), sorted(os.listdir())
assert "freed" in gpush("a := gpu.Zeros[int](1); a.Free()\n%store out.npz a", 1)
refused([('gpu.Zeros[int](2, 2).Save("in0.png")', "not int"),
         ('gpu.Zeros[uint8](4).Save("in0.png")', "the shape is [4]"), ('gpu.Zeros[uint8](0, 4).Save("in0.png")', "one pixel"),
         ('gpu.Zeros[uint8](2, 2, 4).Save("in0.jpg")', "no alpha"), ('gpu.Zeros[uint8](1).Save("a.txt")', "must end in"),
         ('gpu.Zeros[uint8](1).Save("none/a.npy")', "cannot write none/a.npy: no such file")])
assert (read("out.npz"), read("in0.png"), read("in0.jpg"), sorted(os.listdir())) == before

os.symlink("in0.npy", "link.npy")
gpush('gpu.Arange[int](2).Save("link.npy")')
assert os.path.islink("link.npy") and np.load("in0.npy").tolist() == [0, 1]
