package main

import "testing"

func TestArraysAgreeWithNumPy(t *testing.T) {
	t.Parallel()
	onEachDevice(t, func(t *testing.T, device string) {
		types := "int8,uint8,int16,uint16,int32,uint32,int64,uint64,float16,float32,float64,complex64,complex128"
		if device == "opencl" { // PoCL takes most of a second to compile each kernel for each type
			types = "float16,complex64"
		}
		script := "import sys; sys.argv[1:] = ['" + types + "', 'gpush', '--device', '" + device + "']\n" + read(t, "testdata/arrays.py")
		if got := run(t, "arrays.py", script, python(t, "numpy")); got.status != 0 {
			t.Fatal(got.stdout, got.stderr)
		}
	})
}
