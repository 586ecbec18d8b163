package cl

import (
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	createKernel           = function{"clCreateKernel", 34}
	releaseKernel          = function{"clReleaseKernel", 37}
	setKernelArg           = function{"clSetKernelArg", 38}
	getKernelInfo          = function{"clGetKernelInfo", 39}
	getKernelWorkGroupInfo = function{"clGetKernelWorkGroupInfo", 40}
	enqueueNDRangeKernel   = function{"clEnqueueNDRangeKernel", 59}
	getKernelArgInfo       = function{"clGetKernelArgInfo", 101}
	cloneKernel            = function{"clCloneKernel", 137}
)

// CreateKernel is clCreateKernel.
func CreateKernel(p Program, name string) (Kernel, error) {
	return as[Kernel](createKernel.create(uintptr(p), uintptr(unsafe.Pointer(dl.CString(name)))))
}

// CloneKernel is clCloneKernel.
func CloneKernel(k Kernel) (Kernel, error) { return as[Kernel](cloneKernel.create(uintptr(k))) }

// ReleaseKernel is clReleaseKernel.
func ReleaseKernel(k Kernel) error { return releaseKernel.call(uintptr(k)) }

// GetKernelInfo is clGetKernelInfo.
func GetKernelInfo(k Kernel, query int) (Info, error) {
	return getKernelInfo.info(uintptr(k), uintptr(query))
}

// GetKernelArgInfo is clGetKernelArgInfo.
func GetKernelArgInfo(k Kernel, arg, query int) (Info, error) {
	return getKernelArgInfo.info(uintptr(k), uintptr(arg), uintptr(query))
}

// GetKernelWorkGroupInfo is clGetKernelWorkGroupInfo.
func GetKernelWorkGroupInfo(k Kernel, d Device, query int) (Info, error) {
	return getKernelWorkGroupInfo.info(uintptr(k), uintptr(d), uintptr(query))
}

// LocalBytes is an argument that gives a __local pointer this many bytes.
type LocalBytes int

// SetKernelArg is clSetKernelArg, to a Mem, a Sampler, LocalBytes, a sized number such as an int32, or an array or struct of numbers.
func SetKernelArg(k Kernel, index int, arg any) error {
	if size, ok := arg.(LocalBytes); ok {
		return setKernelArg.call(uintptr(k), uintptr(index), uintptr(size), 0)
	} else if _, ok := arg.(int); ok {
		return setKernelArg.refuse("an int has no counterpart in C: pass an int32, an int64 or a float32")
	}
	value, err := dl.Value(arg)
	if err != nil {
		return setKernelArg.refuse("%w", err)
	}
	return setKernelArg.call(uintptr(k), uintptr(index), uintptr(len(value)), uintptr(first(value)))
}

// EnqueueNDRangeKernel is clEnqueueNDRangeKernel, in as many dimensions as global has. offset and local may be nil.
func EnqueueNDRangeKernel(q CommandQueue, k Kernel, offset, global, local []int, wait ...Event) (Event, error) {
	for _, sizes := range [][]int{offset, local} {
		if len(sizes) != 0 && len(sizes) != len(global) {
			return 0, enqueueNDRangeKernel.refuse("%v and %v differ in their number of dimensions", global, sizes)
		}
	}
	return enqueueNDRangeKernel.enqueue(wait, uintptr(q), uintptr(k), uintptr(len(global)), uintptr(first(offset)), uintptr(first(global)), uintptr(first(local)))
}

// A Launcher sets a kernel's arguments and enqueues it without checking or allocating, if it is on the heap.
type Launcher struct {
	args          [9]uintptr
	global, local [3]int
}

// SetArg is clSetKernelArg. value is on the heap, or nil for local memory.
func (l *Launcher) SetArg(k Kernel, index, size int, value unsafe.Pointer) error {
	l.args = [9]uintptr{uintptr(k), uintptr(index), uintptr(size), uintptr(value)}
	return setKernelArg.call(l.args[:4]...)
}

// Enqueue is clEnqueueNDRangeKernel.
func (l *Launcher) Enqueue(q CommandQueue, k Kernel, global, local [3]int) error {
	l.global, l.local = global, local
	l.args = [9]uintptr{uintptr(q), uintptr(k), 3, 0, uintptr(unsafe.Pointer(&l.global)), uintptr(unsafe.Pointer(&l.local))}
	return enqueueNDRangeKernel.call(l.args[:]...)
}
