// Package cl is the OpenCL API as thin Go calls. Each is the C function whose name is its own
// with "cl" in front, but returns its results and an error, which errors.Is matches with a Status.
//
// Session returns the context and queue that package gpu uses. Host memory is a slice of numbers,
// or of arrays or structs of them, or a pointer to one. Lists of properties need no final 0.
package cl

//go:generate go run ../../internal/constants opencl

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gpush/gpush/driver/dl"
)

type (
	// Platform is a cl_platform_id.
	Platform uintptr
	// Device is a cl_device_id.
	Device uintptr
	// Context is a cl_context.
	Context uintptr
	// CommandQueue is a cl_command_queue.
	CommandQueue uintptr
	// Mem is a cl_mem: a buffer, an image or a pipe.
	Mem uintptr
	// Sampler is a cl_sampler.
	Sampler uintptr
	// Program is a cl_program.
	Program uintptr
	// Kernel is a cl_kernel.
	Kernel uintptr
	// Event is a cl_event.
	Event uintptr
)

// Status is an error code.
type Status int32

func (s Status) Error() string {
	if name := statusName(s); name != "" {
		return name
	}
	return fmt.Sprint("OpenCL error ", int(s))
}

// An Error is a call that the driver refused.
type Error struct {
	Call   string
	Status Status
}

func (e *Error) Error() string { return e.Call + ": " + e.Status.Error() }
func (e *Error) Unwrap() error { return e.Status }

// A function is an entry of cl_icd_dispatch. Every object starts with a pointer to its vendor's table, and calls
// go straight through that. So NVIDIA's OpenCL works with only the driver: no loader, and no entry in /etc/OpenCL/vendors.
type function struct {
	name  string
	index uintptr
}

func tableOf(object uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(dl.Pointer(object)) }

// bySymbol is set where objects have no such table, as in Apple's framework. The library's own functions are called then.
var bySymbol = runtime.GOOS == "darwin"

var symbols sync.Map // a function's name to its address

// address returns 0 if object's platform does not have f.
func (f function) address(object uintptr) uintptr {
	if bySymbol {
		address, known := symbols.Load(f.name)
		if !known {
			address, _ = loader.Symbol(f.name) // it is 0 if there is none
			symbols.Store(f.name, address)
		}
		return address.(uintptr)
	}
	table := tableOf(object)
	if f.index >= entriesIn12 && f.index >= tableLength(table) {
		return 0
	}
	return *(*uintptr)(unsafe.Add(table, f.index*unsafe.Sizeof(table)))
}

//go:uintptrescapes
func (f function) raw(object uintptr, args ...uintptr) (uintptr, error) {
	if object == 0 {
		return 0, f.refuse("a handle is 0")
	}
	address := f.address(object)
	if address == 0 {
		return 0, f.refuse("this platform does not have the call: %w", InvalidOperation)
	}
	result, _, _ := purego.SyscallN(address, args...)
	return result, nil
}

func (f function) check(status Status) error {
	if status != Success {
		return &Error{f.name, status}
	}
	return nil
}

// refuse is the error for arguments that are not passed on to the driver.
func (f function) refuse(format string, args ...any) error {
	return fmt.Errorf(f.name+": "+format, args...)
}

// call calls a function that returns a status. Its first argument is an object.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error {
	status, err := f.raw(args[0], args...)
	if err != nil {
		return err
	}
	return f.check(Status(status))
}

// createBy calls a function of vendor's that returns a new object, and a status through a last argument, which it adds.
//
//go:uintptrescapes
func (f function) createBy(vendor uintptr, args ...uintptr) (uintptr, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	status := new(Status)
	pinner.Pin(status)
	created, err := f.raw(vendor, append(args, uintptr(unsafe.Pointer(status)))...)
	if err != nil {
		return 0, err
	}
	return created, f.check(*status)
}

// create is createBy for a function whose first argument is an object.
//
//go:uintptrescapes
func (f function) create(args ...uintptr) (uintptr, error) { return f.createBy(args[0], args...) }

func as[T ~uintptr](object uintptr, err error) (T, error) { return T(object), err }

// first returns the start of a C array, which must be nil if it is empty.
func first[T any](list []T) unsafe.Pointer {
	if len(list) == 0 {
		return nil
	}
	return unsafe.Pointer(&list[0])
}

// terminated returns a list of properties with its final 0.
func terminated(properties []int) unsafe.Pointer {
	if len(properties) == 0 {
		return nil
	}
	return first(slices.Concat(properties, []int{0, 0}))
}

func flag(on bool) uintptr {
	if on {
		return True
	}
	return False
}
