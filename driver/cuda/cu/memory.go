package cu

import (
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// Constants of the virtual memory calls.
const (
	MemAllocationTypePinned          = 1
	MemHandleTypePosixFileDescriptor = 1
	MemLocationTypeDevice            = 1
	MemAccessFlagsProtReadwrite      = 3
	MemAllocGranularityRecommended   = 1
)

// MemLocation is a CUmemLocation.
type MemLocation struct{ Type, ID int32 }

// MemAllocationProp is a CUmemAllocationProp.
type MemAllocationProp struct {
	Type, RequestedHandleTypes int32
	Location                   MemLocation
	_                          uintptr
	_                          [8]byte
}

// MemAccessDesc is a CUmemAccessDesc.
type MemAccessDesc struct {
	Location MemLocation
	Flags    int32
}

var (
	memAlloc                     = bind("cuMemAlloc_v2")
	memFree                      = bind("cuMemFree_v2")
	memAllocHost                 = bind("cuMemAllocHost_v2")
	memcpyHtoD                   = bind("cuMemcpyHtoD_v2")
	memcpyDtoH                   = bind("cuMemcpyDtoH_v2")
	memHostRegister              = bind("cuMemHostRegister_v2")
	memHostUnregister            = bind("cuMemHostUnregister")
	memcpyHtoDAsync              = bind("cuMemcpyHtoDAsync_v2")
	memcpyDtoHAsync              = bind("cuMemcpyDtoHAsync_v2")
	memcpyAsync                  = bind("cuMemcpyAsync")
	memsetD8Async                = bind("cuMemsetD8Async")
	memGetAllocationGranularity  = bind("cuMemGetAllocationGranularity")
	memCreate                    = bind("cuMemCreate")
	memRelease                   = bind("cuMemRelease")
	memAddressReserve            = bind("cuMemAddressReserve")
	memAddressFree               = bind("cuMemAddressFree")
	memMap                       = bind("cuMemMap")
	memUnmap                     = bind("cuMemUnmap")
	memExportToShareableHandle   = bind("cuMemExportToShareableHandle")
	memImportFromShareableHandle = bind("cuMemImportFromShareableHandle")
	memSetAccess                 = bind("cuMemSetAccess")
)

// MemAlloc is cuMemAlloc.
func MemAlloc(size int) (DevicePtr, error) { return get[DevicePtr](memAlloc, uintptr(size)) }

// MemFree is cuMemFree.
func MemFree(p DevicePtr) error { return memFree.call(uintptr(p)) }

// MemAllocHost is cuMemAllocHost. A kernel can reach the memory at the same address.
func MemAllocHost(size int) ([]byte, error) {
	address, err := get[uintptr](memAllocHost, uintptr(size))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(dl.Pointer(address)), size), nil
}

// HostPtr returns the address of host memory.
func HostPtr(pinned []byte) DevicePtr { return DevicePtr(unsafe.Pointer(unsafe.SliceData(pinned))) }

// MemcpyHtoD is cuMemcpyHtoD.
func MemcpyHtoD(dst DevicePtr, src []byte) error {
	return memcpyHtoD.call(uintptr(dst), uintptr(unsafe.Pointer(unsafe.SliceData(src))), uintptr(len(src)))
}

// MemcpyDtoH is cuMemcpyDtoH.
func MemcpyDtoH(dst []byte, src DevicePtr) error {
	return memcpyDtoH.call(uintptr(unsafe.Pointer(unsafe.SliceData(dst))), uintptr(src), uintptr(len(dst)))
}

// MemHostRegisterPortable pins memory for every context.
const MemHostRegisterPortable = 1

// MemHostRegister is cuMemHostRegister.
func MemHostRegister(host []byte, flags uint) error {
	return memHostRegister.call(uintptr(unsafe.Pointer(unsafe.SliceData(host))), uintptr(len(host)), uintptr(flags))
}

// MemHostUnregister is cuMemHostUnregister.
func MemHostUnregister(address uintptr) error { return memHostUnregister.call(address) }

// MemcpyHtoDAsync is cuMemcpyHtoDAsync.
func MemcpyHtoDAsync(dst DevicePtr, src []byte, s Stream) error {
	return memcpyHtoDAsync.call(uintptr(dst), uintptr(unsafe.Pointer(unsafe.SliceData(src))), uintptr(len(src)), uintptr(s))
}

// MemcpyDtoHAsync is cuMemcpyDtoHAsync.
func MemcpyDtoHAsync(dst []byte, src DevicePtr, s Stream) error {
	return memcpyDtoHAsync.call(uintptr(unsafe.Pointer(unsafe.SliceData(dst))), uintptr(src), uintptr(len(dst)), uintptr(s))
}

// MemcpyAsync is cuMemcpyAsync.
func MemcpyAsync(dst, src DevicePtr, size int, s Stream) error {
	return memcpyAsync.call(uintptr(dst), uintptr(src), uintptr(size), uintptr(s))
}

// MemsetD8Async is cuMemsetD8Async.
func MemsetD8Async(dst DevicePtr, value byte, size int, s Stream) error {
	return memsetD8Async.call(uintptr(dst), uintptr(value), uintptr(size), uintptr(s))
}

// MemGetAllocationGranularity is cuMemGetAllocationGranularity.
func MemGetAllocationGranularity(prop *MemAllocationProp, option int) (int, error) {
	size := new(int)
	err := memGetAllocationGranularity.call(uintptr(unsafe.Pointer(size)), uintptr(unsafe.Pointer(prop)), uintptr(option))
	return *size, err
}

// MemCreate is cuMemCreate.
func MemCreate(size int, prop *MemAllocationProp) (AllocationHandle, error) {
	handle := new(AllocationHandle)
	err := memCreate.call(uintptr(unsafe.Pointer(handle)), uintptr(size), uintptr(unsafe.Pointer(prop)), 0)
	return *handle, err
}

// MemRelease is cuMemRelease.
func MemRelease(h AllocationHandle) error { return memRelease.call(uintptr(h)) }

// MemExportToShareableHandle is cuMemExportToShareableHandle, to a file descriptor.
func MemExportToShareableHandle(h AllocationHandle) (int, error) {
	return widen(get[int32](memExportToShareableHandle, uintptr(h), MemHandleTypePosixFileDescriptor, 0))
}

// MemImportFromShareableHandle is cuMemImportFromShareableHandle, from a file descriptor.
func MemImportFromShareableHandle(fd int) (AllocationHandle, error) {
	return get[AllocationHandle](memImportFromShareableHandle, uintptr(fd), MemHandleTypePosixFileDescriptor)
}

// MemAddressReserve is cuMemAddressReserve.
func MemAddressReserve(size int) (DevicePtr, error) {
	return get[DevicePtr](memAddressReserve, uintptr(size), 0, 0, 0)
}

// MemAddressFree is cuMemAddressFree.
func MemAddressFree(p DevicePtr, size int) error {
	return memAddressFree.call(uintptr(p), uintptr(size))
}

// MemMap is cuMemMap.
func MemMap(p DevicePtr, size int, h AllocationHandle) error {
	return memMap.call(uintptr(p), uintptr(size), 0, uintptr(h), 0)
}

// MemUnmap is cuMemUnmap.
func MemUnmap(p DevicePtr, size int) error { return memUnmap.call(uintptr(p), uintptr(size)) }

// MemSetAccess is cuMemSetAccess.
func MemSetAccess(p DevicePtr, size int, access *MemAccessDesc) error {
	return memSetAccess.call(uintptr(p), uintptr(size), uintptr(unsafe.Pointer(access)), 1)
}
