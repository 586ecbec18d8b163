package cu

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	launchKernel            = bind("cuLaunchKernel")
	launchCooperativeKernel = bind("cuLaunchCooperativeKernel")
)

// LaunchKernel is cuLaunchKernel. Each argument has its parameter's size: a DevicePtr, a sized number
// such as an int32, or an array or struct of those. Drivers since CUDA 12.4 let that be checked.
func LaunchKernel(f Function, grid, block [3]int, sharedBytes int, s Stream, args ...any) error {
	return launchChecked(launchKernel, f, grid, block, sharedBytes, s, args)
}

// LaunchCooperativeKernel is cuLaunchCooperativeKernel, with arguments as for LaunchKernel.
func LaunchCooperativeKernel(f Function, grid, block [3]int, sharedBytes int, s Stream, args ...any) error {
	return launchChecked(launchCooperativeKernel, f, grid, block, sharedBytes, s, args)
}

func launchChecked(call *function, f Function, grid, block [3]int, sharedBytes int, s Stream, args []any) error {
	sizes, err := FuncGetParamSizes(f)
	if err != nil && !errors.Is(err, dl.ErrMissingSymbol) {
		return call.refuse("%w", err)
	} else if err == nil && len(sizes) != len(args) {
		return call.refuse("the kernel takes %d arguments, not %d", len(sizes), len(args))
	}
	values := make([][]byte, len(args))
	for i, arg := range args {
		value, err := dl.Value(arg)
		if err != nil {
			return call.refuse("argument %d: %w", i+1, err)
		} else if sizes != nil && len(value) != sizes[i] {
			return call.refuse("argument %d is a %T of %d bytes, but its parameter has %d", i+1, arg, len(value), sizes[i])
		}
		values[i] = value
	}
	for _, n := range [...]int{grid[0], grid[1], grid[2], block[0], block[1], block[2], sharedBytes} {
		if n != int(uint32(n)) {
			return call.refuse("the size %d is not an unsigned int", n)
		}
	}
	c, err := CtxGetCurrent()
	if err != nil {
		return err
	}
	return new(direct).launch(call, c, f, grid, block, sharedBytes, s, values)
}

// A launcher calls cuLaunchKernel without allocating, if it is on the heap.
type launcher struct{ args [11]uintptr }

// set takes params, which point to each argument, and which the caller keeps alive.
func (l *launcher) set(f Function, grid, block [3]int, sharedBytes int, s Stream, params unsafe.Pointer) {
	l.args = [...]uintptr{
		uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), uintptr(s), uintptr(params), 0,
	}
}

// launch calls cuLaunchKernel or cuLaunchCooperativeKernel, which lacks only the last argument.
func (l *launcher) launch(call *function) error { return call.raw(l.args[:]...) }

// A direct launches from the calling goroutine.
type direct struct {
	launcher launcher
	params   []unsafe.Pointer
	context  [1]uintptr
}

func (d *direct) launch(call *function, c Context, f Function, grid, block [3]int, sharedBytes int, s Stream, args [][]byte) error {
	d.params, d.context[0] = d.params[:0], uintptr(c)
	for _, arg := range args {
		d.params = append(d.params, unsafe.Pointer(unsafe.SliceData(arg)))
	}
	d.launcher.set(f, grid, block, sharedBytes, s, unsafe.Pointer(unsafe.SliceData(d.params)))
	catchUp()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer runtime.KeepAlive(d)
	if err := ctxSetCurrent.raw(d.context[:]...); err != nil {
		return err
	}
	return d.launcher.launch(call)
}
