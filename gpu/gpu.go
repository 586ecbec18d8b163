// Package gpu is how cells use a device: buffers, launches, and what a kernel written in Go can call.
//
// Its functions panic with an *Error, which ends the cell unless it is recovered.
// All of them are safe to call from any goroutine.
//
// Cells interpret the generic functions from this source, so each is only a typed
// face on package core. Run go generate ./... after changing either.
package gpu

import "github.com/gpush/gpush/gpu/core"

type (
	// Error is what this package's functions panic with.
	Error = core.Error
	// Fault is the cause of an Error when a kernel's thread panicked, or the cpu device found a bug.
	Fault = core.Fault
	// DeviceInfo describes a device. Its Name is what Use and Buffer.To take.
	DeviceInfo = core.DeviceInfo
	// Dim3 is a size or an index in up to three dimensions.
	Dim3 = core.Dim3
	// SharedMemory is what SharedMem returns.
	SharedMemory = core.SharedMemory
	// AnyBuffer is a *Buffer of any element type.
	AnyBuffer = core.Holder
)

// ErrOutOfMemory is the cause of an Error when a device's memory has run out.
var ErrOutOfMemory = core.ErrOutOfMemory

// Devices lists the devices of this machine.
func Devices() []DeviceInfo { return core.Devices() }

// Device returns the current device, which new buffers and launches go to.
func Device() DeviceInfo { return core.Current() }

// Use makes a device the current one: "cuda", "opencl:1", "cpu".
func Use(name string) { core.Use(name) }

// Sync waits for all launches and copies. The end of a cell does too.
func Sync() { core.Sync() }

// Dim returns a size in one, two or three dimensions.
func Dim(x int, yz ...int) Dim3 { return core.Dim(x, yz) }

// Run launches kernel k with enough whole blocks to cover n threads. n is an integer or a Dim.
// The last block may have threads past n, so the kernel checks its index.
func Run(k, n any, args ...any) { core.Run(k, n, args) }

// Launch is k<<<grid, block>>>(args...). grid and block are integers or Dims.
func Launch(k, grid, block any, args ...any) { core.Launch(k, grid, block, args) }

// LaunchCooperative is Launch for a kernel in CUDA C whose blocks wait for each other, with grid.sync().
// They all run at once, so a grid that is larger than the device can hold is an error.
func LaunchCooperative(k, grid, block any, args ...any) { core.LaunchCooperative(k, grid, block, args) }

// FindRaces calls work, in which launches on the cpu device also fail at a data race on a buffer, as they do in %%profile.
func FindRaces(work func()) { core.FindRaces(work) }

// SharedMem is an argument that gives each block n elements of shared memory: for a slice
// parameter in Go, a __local one in OpenCL C, or, after the others, extern __shared__ in CUDA C.
func SharedMem[T any](n int) SharedMemory { return core.SharedMem(typeOf[T](), n) }
