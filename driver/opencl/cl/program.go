package cl

import (
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// Queries about programs and kernels, and their answers.
const (
	ProgramKernelNames         = 0x1168
	ProgramBuildLog            = 0x1183
	KernelNumArgs              = 0x1191
	KernelArgAddressQualifier  = 0x1196
	KernelArgTypeName          = 0x1198
	KernelArgName              = 0x119A
	KernelArgAddressLocal      = 0x119C
	KernelWorkGroupSize        = 0x11B0
	KernelCompileWorkGroupSize = 0x11B1
	KernelLocalMemSize         = 0x11B2
	KernelPrivateMemSize       = 0x11B4
)

var (
	createProgramWithSource = function{"clCreateProgramWithSource", 26}
	releaseProgram          = function{"clReleaseProgram", 29}
	buildProgram            = function{"clBuildProgram", 30}
	getProgramInfo          = function{"clGetProgramInfo", 32}
	getProgramBuildInfo     = function{"clGetProgramBuildInfo", 33}
	createKernel            = function{"clCreateKernel", 34}
	setKernelArg            = function{"clSetKernelArg", 38}
	getKernelInfo           = function{"clGetKernelInfo", 39}
	getKernelWorkGroupInfo  = function{"clGetKernelWorkGroupInfo", 40}
	enqueueNDRangeKernel    = function{"clEnqueueNDRangeKernel", 59}
	getKernelArgInfo        = function{"clGetKernelArgInfo", 101}
)

// CreateProgramWithSource is clCreateProgramWithSource.
func CreateProgramWithSource(c Context, source string) (Program, error) {
	p, err := createProgramWithSource.create(uintptr(c), uintptr(c), 1, uintptr(unsafe.Pointer(new(dl.CString(source)))), 0)
	return Program(p), err
}

// ReleaseProgram is clReleaseProgram.
func ReleaseProgram(p Program) error { return releaseProgram.call(uintptr(p)) }

// BuildProgram is clBuildProgram, for every device of the context.
func BuildProgram(p Program, options string) error {
	return buildProgram.call(uintptr(p), 0, 0, uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
}

// GetProgramInfo is clGetProgramInfo.
func GetProgramInfo(p Program, query int) (Info, error) {
	return getProgramInfo.info(uintptr(p), uintptr(query))
}

// GetProgramBuildInfo is clGetProgramBuildInfo.
func GetProgramBuildInfo(p Program, d Device, query int) (Info, error) {
	return getProgramBuildInfo.info(uintptr(p), uintptr(d), uintptr(query))
}

// CreateKernel is clCreateKernel.
func CreateKernel(p Program, name string) (Kernel, error) {
	k, err := createKernel.create(uintptr(p), uintptr(p), uintptr(unsafe.Pointer(dl.CString(name))))
	return Kernel(k), err
}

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

// A Launcher sets a kernel's arguments and enqueues it without allocating, if it is on the heap.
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
