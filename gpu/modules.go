package gpu

import "github.com/gpush/gpush/gpu/internal/launch"

// Module is compiled CUDA C or OpenCL C. Its method Kernel(name) returns a [*Kernel], which may be an instance
// of a template, such as "sum<float>". Names() lists its kernels, and Symbol(name) returns a [*Symbol].
type Module = launch.Module

// Kernel is a kernel written in CUDA C or OpenCL C, for [Run] and [Launch]. Its method Signature gives its parameters.
type Kernel = launch.Kernel

// Symbol is a module's __constant__ or __device__ variable. Its method CopyFrom sets it from a
// slice, a number or a struct, and CopyTo reads it into a slice or through a pointer.
type Symbol = launch.Symbol

// CUDA compiles CUDA C for the current device, with options for NVRTC.
func CUDA(source string, options ...string) *Module {
	return launch.Compile("gpu.CUDA", "cuda", source, options)
}

// OpenCL compiles OpenCL C for the current device.
func OpenCL(source string, options ...string) *Module {
	return launch.Compile("gpu.OpenCL", "opencl", source, options)
}

// LoadModule compiles a .cu or .cl file for the current device, or loads a .ptx or .cubin file.
func LoadModule(path string, options ...string) *Module { return launch.LoadModule(path, options) }
