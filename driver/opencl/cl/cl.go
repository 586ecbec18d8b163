// Package cl is the OpenCL API as thin Go calls.
//
// Every OpenCL object starts with a pointer to its vendor's table of functions,
// and calls go straight through that. So NVIDIA's OpenCL works on a machine that
// has only the driver, with no loader library and no entry in /etc/OpenCL/vendors.
package cl

import (
	"cmp"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gpush/gpush/driver/dl"
)

// The handles of the API.
//
//nolint:revive // each is the C type of the same name
type (
	Platform     uintptr
	Device       uintptr
	Context      uintptr
	CommandQueue uintptr
	Mem          uintptr
	Program      uintptr
	Kernel       uintptr
)

// A function is an entry of the table (cl_icd_dispatch).
type function struct {
	name  string
	index uintptr
}

//go:uintptrescapes
func (f function) raw(object uintptr, args ...uintptr) uintptr {
	table := *(*unsafe.Pointer)(dl.Pointer(object))
	result, _, _ := purego.SyscallN(*(*uintptr)(unsafe.Add(table, f.index*unsafe.Sizeof(table))), args...)
	return result
}

func (f function) check(status Status) error {
	if status != 0 {
		return &Error{f.name, status}
	}
	return nil
}

// call calls a function that returns a status. Its first argument is an object.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error { return f.check(Status(f.raw(args[0], args...))) }

// create calls a function of object's vendor that returns a new object, and a status through a last argument, which it adds.
//
//go:uintptrescapes
func (f function) create(object uintptr, args ...uintptr) (uintptr, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	status := new(Status)
	pinner.Pin(status)
	created := f.raw(object, append(args, uintptr(unsafe.Pointer(status)))...)
	return created, f.check(*status)
}

// Info is the answer to a query.
type Info []byte

// info calls a query function, whose last three arguments it adds.
func (f function) info(args ...uintptr) (Info, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	size := new(int)
	pinner.Pin(size)
	if err := f.call(append(args, 0, 0, uintptr(unsafe.Pointer(size)))...); err != nil {
		return nil, err
	}
	info := make(Info, *size+8)
	pinner.Pin(&info[0])
	return info[:*size], f.call(append(args, uintptr(*size), uintptr(unsafe.Pointer(&info[0])), 0)...)
}

func (i Info) String() string { return strings.TrimRight(string(i), "\x00") }

// Int returns the number that i holds, or the nth of several sizes.
func (i Info) Int(n int) int {
	var word [8]byte
	copy(word[:], i[min(8*n, len(i)):])
	return int(binary.NativeEndian.Uint64(word[:]))
}

var (
	loader = dl.Lazy("no OpenCL library is installed", func() []string { return []string{"libOpenCL.so.1"} })
	nvidia = dl.Lazy("", func() []string { return []string{"libnvidia-opencl.so.1"} })
)

// GetPlatformIDs is clGetPlatformIDs.
func GetPlatformIDs() ([]Platform, error) { return platforms() }

var platforms = sync.OnceValues(func() (all []Platform, err error) {
	list := func(call func(args ...uintptr) uintptr) {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		found, count := new([64]Platform), new(uint32)
		pinner.Pin(found)
		pinner.Pin(count)
		if Status(call(uintptr(len(found)), uintptr(unsafe.Pointer(found)), uintptr(unsafe.Pointer(count)))) != 0 {
			return
		}
		for _, platform := range found[:min(int(*count), len(found))] {
			if !slices.Contains(all, platform) {
				all = append(all, platform)
			}
		}
	}
	lookup := &dl.Func{Library: nvidia, Name: "clGetExtensionFunctionAddress"}
	if address, _ := lookup.Call(uintptr(unsafe.Pointer(dl.CString("clIcdGetPlatformIDsKHR")))); address != 0 {
		list(func(args ...uintptr) uintptr { status, _, _ := purego.SyscallN(address, args...); return status })
	}
	if err = loader.Load(); err == nil {
		list(func(args ...uintptr) (status uintptr) {
			status, err = (&dl.Func{Library: loader, Name: "clGetPlatformIDs"}).Call(args...)
			return status
		})
	}
	if len(all) == 0 {
		return nil, cmp.Or(err, errors.New("no OpenCL platform is installed"))
	}
	return all, nil
})
