// Package cu is the CUDA driver API as thin Go calls. Each is the C function whose name is its own
// with "cu" in front, but returns its results and an error, which errors.Is matches with a Result.
//
// The driver is loaded and initialized at the first call. Calls work from any goroutine, on the
// context of package gpu unless another has been pushed. Host memory is a slice of numbers, or of arrays
// or structs of them, or a pointer to one.
package cu

//go:generate go run ../../internal/constants cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

type (
	// Device is a CUdevice.
	Device int32
	// Context is a CUcontext.
	Context uintptr
	// Module is a CUmodule.
	Module uintptr
	// Function is a CUfunction.
	Function uintptr
	// Stream is a CUstream. 0 is the default stream, which package gpu uses too.
	Stream uintptr
	// Event is a CUevent.
	Event uintptr
	// DevicePtr is a CUdeviceptr.
	DevicePtr uintptr
)

// Result is a CUresult.
type Result int32

func (r Result) Error() string {
	name, err := GetErrorName(r)
	if err != nil {
		return fmt.Sprint("CUDA error ", int(r))
	}
	text, _ := GetErrorString(r) // it fails when GetErrorName does
	return name + " (" + text + ")"
}

// An Error is a call that the driver refused.
type Error struct {
	Call   string
	Result Result
}

func (e *Error) Error() string { return e.Call + ": " + e.Result.Error() }
func (e *Error) Unwrap() error { return e.Result }

var library = dl.Lazy("the NVIDIA driver is not installed", func() []string { return []string{"libcuda.so.1"} })

// What a function needs before it is called.
const (
	needsNothing = iota
	needsInit
	needsContext
)

type function struct {
	dl.Func
	needs int
}

func bindWith(name string, needs int) *function {
	return &function{dl.Func{Library: library, Name: name}, needs}
}

func bind(name string) *function { return bindWith(name, needsContext) }

var (
	initialize       = bindWith("cuInit", needsNothing)
	driverGetVersion = bindWith("cuDriverGetVersion", needsNothing)
	getErrorName     = bindWith("cuGetErrorName", needsNothing)
	getErrorString   = bindWith("cuGetErrorString", needsNothing)

	initialized = sync.OnceValue(func() error { return initialize.raw(0) })
)

// raw calls f in whatever context its thread has.
//
//go:uintptrescapes
func (f *function) raw(args ...uintptr) error {
	result, err := f.Call(args...)
	if err == nil && Result(result) != Success {
		return &Error{f.Name, Result(result)}
	}
	return err
}

//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	if f.needs >= needsInit {
		if err := initialized(); err != nil {
			return err
		}
	}
	if f.needs == needsContext {
		c, err := CtxGetCurrent()
		if err != nil {
			return err
		}
		catchUp()
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := c.bind(); err != nil {
			return err
		}
	}
	return f.raw(args...)
}

// refuse is the error for arguments that are not passed on to the driver.
func (f *function) refuse(format string, args ...any) error {
	return fmt.Errorf(f.Name+": "+format, args...)
}

// get calls a function whose first argument is where its result goes.
//
//go:uintptrescapes
func (f *function) get(result unsafe.Pointer, args ...uintptr) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(result)
	return f.call(append([]uintptr{uintptr(result)}, args...)...)
}

// get is function.get for arguments that are not pointers.
func get[T any](f *function, args ...uintptr) (result T, err error) {
	err = f.get(unsafe.Pointer(&result), args...)
	return result, err
}

func widen(n int32, err error) (int, error) { return int(n), err }

// Init is cuInit. The other calls do this themselves.
func Init(flags uint) error { return initialize.call(uintptr(flags)) }

// DriverGetVersion is cuDriverGetVersion: 13000 for CUDA 13.0.
func DriverGetVersion() (int, error) { return widen(get[int32](driverGetVersion)) }

// GetErrorName is cuGetErrorName.
func GetErrorName(r Result) (string, error) { return errorText(getErrorName, r) }

// GetErrorString is cuGetErrorString.
func GetErrorString(r Result) (string, error) { return errorText(getErrorString, r) }

func errorText(f *function, r Result) (string, error) {
	var text *byte
	err := f.raw(uintptr(r), uintptr(unsafe.Pointer(&text)))
	return dl.GoString(text), err
}
