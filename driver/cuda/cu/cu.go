// Package cu is the CUDA driver API and NVRTC as thin Go calls.
//
// The libraries are loaded at the first call. Most calls act on the context of
// the calling thread, so lock the goroutine to its thread first.
package cu

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// The handles of the driver API.
//
//nolint:revive // each is the C type of the same name
type (
	Device           int32
	Context          uintptr
	Module           uintptr
	Function         uintptr
	Stream           uintptr
	Event            uintptr
	DevicePtr        uintptr
	AllocationHandle uint64
)

// Result is a status code.
type Result int32

// The results that callers tell apart.
const (
	Success           Result = 0
	ErrorOutOfMemory  Result = 2
	ErrorNoDevice     Result = 100
	ErrorNotSupported Result = 801
)

// An Error is a call that failed.
type Error struct {
	Call   string
	Result Result
}

func (e *Error) Error() string {
	var name, text *byte
	_, _ = getErrorName.Call(uintptr(e.Result), uintptr(unsafe.Pointer(&name))) // they fail only for an unknown code
	_, _ = getErrorString.Call(uintptr(e.Result), uintptr(unsafe.Pointer(&text)))
	if name == nil {
		return fmt.Sprintf("%s: CUDA error %d", e.Call, e.Result)
	}
	return fmt.Sprintf("%s: %s (%s)", e.Call, dl.GoString(name), dl.GoString(text))
}

var library = dl.Lazy("the NVIDIA driver is not installed", func() []string { return []string{"libcuda.so.1"} })

type function struct{ dl.Func }

func bind(name string) *function { return &function{dl.Func{Library: library, Name: name}} }

//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	result, err := f.Call(args...)
	if err == nil && Result(result) != Success {
		return &Error{f.Name, Result(result)}
	}
	return err
}

// get calls a function whose first argument is where its result goes. No other may be a pointer.
func get[T any](f *function, args ...uintptr) (T, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	result := new(T)
	pinner.Pin(result)
	err := f.call(append([]uintptr{uintptr(unsafe.Pointer(result))}, args...)...)
	return *result, err
}

var (
	getErrorName   = bind("cuGetErrorName")
	getErrorString = bind("cuGetErrorString")
)
