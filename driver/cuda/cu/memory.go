package cu

import (
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	memAlloc             = bind("cuMemAlloc_v2")
	memAllocPitch        = bind("cuMemAllocPitch_v2")
	memFree              = bind("cuMemFree_v2")
	memAllocHost         = bind("cuMemAllocHost_v2")
	memFreeHost          = bind("cuMemFreeHost")
	memGetInfo           = bind("cuMemGetInfo_v2")
	memGetAddressRange   = bind("cuMemGetAddressRange_v2")
	memHostRegister      = bind("cuMemHostRegister_v2")
	memHostUnregister    = bind("cuMemHostUnregister")
	memsetD8Async        = bind("cuMemsetD8Async")
	pointerGetAttribute  = bind("cuPointerGetAttribute")
	pointerGetAttributes = bind("cuPointerGetAttributes")
	pointerSetAttribute  = bind("cuPointerSetAttribute")
)

// MemAlloc is cuMemAlloc.
func MemAlloc(size int) (DevicePtr, error) { return get[DevicePtr](memAlloc, uintptr(size)) }

// MemAllocPitch is cuMemAllocPitch.
func MemAllocPitch(widthInBytes, height, elementSize int) (p DevicePtr, pitch int, err error) {
	err = memAllocPitch.get(unsafe.Pointer(&p), uintptr(unsafe.Pointer(&pitch)), uintptr(widthInBytes), uintptr(height), uintptr(elementSize))
	return p, pitch, err
}

// MemFree is cuMemFree.
func MemFree(p DevicePtr) error { return memFree.call(uintptr(p)) }

// MemAllocHost is cuMemAllocHost. A kernel can reach the memory at its HostPtr.
func MemAllocHost(size int) ([]byte, error) {
	address, err := get[uintptr](memAllocHost, uintptr(size))
	if err != nil {
		return nil, err
	}
	return dl.Bytes(address, size), nil
}

// MemFreeHost is cuMemFreeHost.
func MemFreeHost(host []byte) error { return memFreeHost.call(uintptr(HostPtr(host))) }

// HostPtr returns the address of host memory. It does not keep that memory alive.
func HostPtr(host []byte) DevicePtr { return DevicePtr(unsafe.Pointer(unsafe.SliceData(host))) }

// MemGetInfo is cuMemGetInfo.
func MemGetInfo() (free, total int, err error) {
	err = memGetInfo.get(unsafe.Pointer(&free), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// MemGetAddressRange is cuMemGetAddressRange.
func MemGetAddressRange(p DevicePtr) (base DevicePtr, size int, err error) {
	err = memGetAddressRange.get(unsafe.Pointer(&base), uintptr(unsafe.Pointer(&size)), uintptr(p))
	return base, size, err
}

// A Range is host memory that something else keeps alive.
type Range struct {
	Start DevicePtr
	Size  int
}

var registered sync.Map // by address: the memory, which the collector must not reuse

func rangeOf(f *function, host any) (Range, error) {
	if r, ok := host.(Range); ok {
		return r, nil
	}
	bytes, err := dl.Memory(host)
	if err != nil {
		return Range{}, f.refuse("%w", err)
	}
	return Range{HostPtr(bytes), len(bytes)}, nil
}

// MemHostRegister is cuMemHostRegister, of a Range, or of host memory, which it keeps alive until MemHostUnregister.
func MemHostRegister(host any, flags uint) error {
	r, err := rangeOf(memHostRegister, host)
	if err == nil {
		err = memHostRegister.call(uintptr(r.Start), uintptr(r.Size), uintptr(flags))
	}
	if err == nil {
		registered.Store(r.Start, host)
	}
	return err
}

// MemHostUnregister is cuMemHostUnregister, of what MemHostRegister was given.
func MemHostUnregister(host any) error {
	r, err := rangeOf(memHostUnregister, host)
	if err == nil {
		err = memHostUnregister.call(uintptr(r.Start))
	}
	if err == nil {
		registered.Delete(r.Start)
	}
	return err
}

// MemsetD8Async is cuMemsetD8Async.
func MemsetD8Async(dst DevicePtr, value byte, size int, s Stream) error {
	return memsetD8Async.call(uintptr(dst), uintptr(value), uintptr(size), uintptr(s))
}

// An answer has room for the widest attribute of a pointer. The driver fills as much as the attribute has.
type answer [2]uint64

// PointerGetAttribute is cuPointerGetAttribute, of an attribute such as PointerAttributeMemoryType.
func PointerGetAttribute(attribute int, p DevicePtr) (uint64, error) {
	value, err := get[answer](pointerGetAttribute, uintptr(attribute), uintptr(p))
	return value[0], err
}

// PointerGetAttributes is cuPointerGetAttributes.
func PointerGetAttributes(attributes []int, p DevicePtr) ([]uint64, error) {
	n := len(attributes)
	names, answers, places := make([]int32, n+1), make([]answer, n), make([]*answer, n+1)
	for i, attribute := range attributes {
		names[i], places[i] = int32(attribute), &answers[i]
	}
	err := pointerGetAttributes.call(uintptr(n), uintptr(unsafe.Pointer(&names[0])), uintptr(unsafe.Pointer(&places[0])), uintptr(p))
	values := make([]uint64, n)
	for i := range values {
		values[i] = answers[i][0]
	}
	return values, err
}

// PointerSetAttribute is cuPointerSetAttribute.
func PointerSetAttribute(value uint64, attribute int, p DevicePtr) error {
	return pointerSetAttribute.call(uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(p))
}

// Backend names the kind of device that gpu.Wrap takes a DevicePtr for.
func (DevicePtr) Backend() string { return "cuda" }
