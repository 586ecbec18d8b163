package cu

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var launchKernel = bind("cuLaunchKernel")

// LaunchKernel is cuLaunchKernel. Each argument has its parameter's size: a DevicePtr, a sized number
// such as an int32, or an array or struct of those. Drivers since CUDA 12.4 let that be checked.
func LaunchKernel(f Function, grid, block [3]int, sharedBytes int, s Stream, args ...any) error {
	sizes, err := FuncGetParamSizes(f)
	if errors.Is(err, dl.ErrMissingSymbol) {
		sizes = nil
	} else if err != nil {
		return launchKernel.refuse("%w", err)
	} else if len(sizes) != len(args) {
		return launchKernel.refuse("the kernel takes %d arguments, not %d", len(sizes), len(args))
	}
	l := &Launcher{Params: make([]unsafe.Pointer, len(args))}
	for i, arg := range args {
		value, err := dl.Value(arg)
		if err != nil {
			return launchKernel.refuse("argument %d: %w", i+1, err)
		} else if sizes != nil && len(value) != sizes[i] {
			return launchKernel.refuse("argument %d is a %T of %d bytes, but its parameter has %d", i+1, arg, len(value), sizes[i])
		}
		l.Params[i] = unsafe.Pointer(&value[0])
	}
	for _, n := range [...]int{grid[0], grid[1], grid[2], block[0], block[1], block[2], sharedBytes} {
		if n != int(uint32(n)) {
			return launchKernel.refuse("the size %d is not an unsigned int", n)
		}
	}
	c, err := CtxGetCurrent()
	if err != nil {
		return err
	}
	return l.Launch(c, f, grid, block, sharedBytes, s)
}

// A Launcher calls cuLaunchKernel without checking or allocating, if it is on the heap.
type Launcher struct {
	Params []unsafe.Pointer // to the value of each of the kernel's parameters
	args   [11]uintptr
}

// Launch is cuLaunchKernel, in c.
func (l *Launcher) Launch(c Context, f Function, grid, block [3]int, sharedBytes int, s Stream) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	l.args[0] = uintptr(c)
	if err := ctxSetCurrent.raw(l.args[:1]...); err != nil {
		return err
	}
	l.args = [...]uintptr{
		uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(l.Params))), 0,
	}
	return launchKernel.raw(l.args[:]...)
}
