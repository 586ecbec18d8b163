// Package gpu runs Go functions on a GPU, and holds the buffers that they work on.
//
// A kernel is a function whose first parameter is a [Thread]. [Run] and [Launch] start it on many threads,
// with a [Buffer] for each of its slices:
//
//	func saxpy(t gpu.Thread, a float32, x, y []float32) {
//		if i := t.X; i < len(y) {
//			y[i] += a * x[i]
//		}
//	}
//
//	gpu.Run(saxpy, y.Len(), 2, x, y)
//
// [Map], [Sum], [Reduce] and [Scan] cover common jobs with no kernel, and [CUDA] and [OpenCL] compile kernels written in C.
//
// # In a compiled program
//
// The package is the same in a cell of gpush and in a program that go build compiles. A program's own kernels,
// and the functions that it passes to Map and Reduce, need one step more:
//
//	//go:generate gpush generate
//
// That writes their code for the device into a Go file of the package. The program then needs neither gpush nor cgo.
// If the file is missing, or is older than a kernel, the launch fails and says so.
//
// # Devices
//
// The first use opens the device that the environment variable GPUSH_DEVICE names, or else the best that there is:
// a CUDA GPU, an OpenCL GPU, or the built-in device "cpu", which also runs CUDA C, and reports data races. [Use] changes to another.
//
// # Errors
//
// The functions panic with an [*Error], and [Try] returns it instead. A launch returns before its kernel ends, so a
// kernel's [Fault], such as a bad index, comes from the next call that waits for it: [Sync], or one that reads its results.
//
// Everything is safe to call from any goroutine.
package gpu

// Cells interpret the generic functions from this source, so each is only a typed
// face on a package under internal. Run go generate ./... after changing either.
