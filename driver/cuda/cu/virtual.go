package cu

import "unsafe"

// AllocationHandle is a CUmemGenericAllocationHandle.
type AllocationHandle uint64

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
func MemAddressReserve(size int) (DevicePtr, error) { return MemAddressReserveAt(0, size) }

// MemAddressReserveAt is cuMemAddressReserve, with the address to ask for. The driver may give another.
func MemAddressReserveAt(wanted DevicePtr, size int) (DevicePtr, error) {
	return get[DevicePtr](memAddressReserve, uintptr(size), 0, uintptr(wanted), 0)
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
