package gpu

import "github.com/gpush/gpush/gpu/core"

type (
	// Kernel is a kernel written in CUDA C or OpenCL C.
	Kernel = core.Kernel
	// Module is compiled CUDA C or OpenCL C.
	Module = core.Module
	// Symbol is a module's __constant__ or __device__ variable.
	Symbol = core.Symbol
)

// CUDA compiles CUDA C for the current device, with options for NVRTC.
func CUDA(source string, options ...string) *Module {
	return core.Compile("gpu.CUDA", "cuda", source, options)
}

// OpenCL compiles OpenCL C for the current device.
func OpenCL(source string, options ...string) *Module {
	return core.Compile("gpu.OpenCL", "opencl", source, options)
}

// LoadModule compiles a .cu or .cl file for the current device, or loads a .ptx or .cubin file.
func LoadModule(path string, options ...string) *Module { return core.LoadModule(path, options) }
