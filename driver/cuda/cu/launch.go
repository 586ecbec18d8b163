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
	if err != nil && !errors.Is(err, dl.ErrMissingSymbol) {
		return launchKernel.refuse("%w", err)
	} else if err == nil && len(sizes) != len(args) {
		return launchKernel.refuse("the kernel takes %d arguments, not %d", len(sizes), len(args))
	}
	l := &launcher{params: make([]unsafe.Pointer, len(args))}
	for i, arg := range args {
		value, err := dl.Value(arg)
		if err != nil {
			return launchKernel.refuse("argument %d: %w", i+1, err)
		} else if sizes != nil && len(value) != sizes[i] {
			return launchKernel.refuse("argument %d is a %T of %d bytes, but its parameter has %d", i+1, arg, len(value), sizes[i])
		}
		l.params[i] = unsafe.Pointer(&value[0])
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
	l.set(f, grid, block, sharedBytes, s)
	return l.launchIn(c)
}

// A launcher calls cuLaunchKernel without allocating, if it is on the heap.
type launcher struct {
	params  []unsafe.Pointer // to the value of each of the kernel's parameters
	args    [11]uintptr
	context [1]uintptr
}

func (l *launcher) point(args [][]byte) {
	l.params = l.params[:0]
	for _, arg := range args {
		l.params = append(l.params, unsafe.Pointer(unsafe.SliceData(arg)))
	}
}

func (l *launcher) set(f Function, grid, block [3]int, sharedBytes int, s Stream) {
	l.args = [...]uintptr{
		uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(l.params))), 0,
	}
}

func (l *launcher) launch() error { return launchKernel.raw(l.args[:]...) }

func (l *launcher) launchIn(c Context) error {
	catchUp()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	l.context[0] = uintptr(c)
	if err := ctxSetCurrent.raw(l.context[:]...); err != nil {
		return err
	}
	return l.launch()
}
