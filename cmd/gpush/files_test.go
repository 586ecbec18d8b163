package main

import "testing"

func TestFileRoundTrips(t *testing.T) {
	t.Parallel()
	onEachDevice(t, func(t *testing.T, device string) {
		script := "DEVICE = '" + device + "'\n" + read(t, "testdata/files.py")
		if got := run(t, "files.py", script, python(t, "numpy, PIL")); got.status != 0 {
			t.Fatal(got.stderr)
		}
	})
}

func TestSavedHistory(t *testing.T) {
	t.Parallel()
	const script = `
import subprocess, nbformat
def gpush(code): return subprocess.check_output(["gpush", "-e", code], text=True)
gpush("x := 6\n%%\nx * 7\n%%\n%save book.ipynb\n%save again.gpush")
book = nbformat.read("book.ipynb", 4)
nbformat.validate(book)
assert [cell.source for cell in book.cells] == ["x := 6", "x * 7"]
assert gpush("%run again.gpush") == "42\n"`
	if got := run(t, "saved.py", script, python(t, "nbformat")); got.status != 0 {
		t.Fatal(got.stderr)
	}
}
