package main

import "testing"

func TestFileRoundTrips(t *testing.T) {
	t.Parallel()
	onEachDevice(t, func(t *testing.T, device string) {
		script := "DEVICE = '" + device + "'\n" + read(t, "testdata/files.py")
		if got := run(t, "files.py", script, python(t, "numpy, PIL, nbformat")); got.status != 0 {
			t.Fatal(got.stderr)
		}
	})
}
