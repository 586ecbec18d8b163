package cu

import (
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// DeviceAttribute is a CUdevice_attribute.
type DeviceAttribute int

// Device attributes. Those for Y and Z follow the ones for X.
const (
	DeviceAttributeMaxThreadsPerBlock                     DeviceAttribute = 1
	DeviceAttributeMaxBlockDimX                           DeviceAttribute = 2
	DeviceAttributeMaxGridDimX                            DeviceAttribute = 5
	DeviceAttributeMultiprocessorCount                    DeviceAttribute = 16
	DeviceAttributeComputeCapabilityMajor                 DeviceAttribute = 75
	DeviceAttributeComputeCapabilityMinor                 DeviceAttribute = 76
	DeviceAttributeMaxSharedMemoryPerBlockOptin           DeviceAttribute = 97
	DeviceAttributeVirtualMemoryManagementSupported       DeviceAttribute = 102
	DeviceAttributeHandleTypePosixFileDescriptorSupported DeviceAttribute = 103
)

var (
	initialize             = bind("cuInit")
	driverGetVersion       = bind("cuDriverGetVersion")
	deviceGet              = bind("cuDeviceGet")
	deviceGetCount         = bind("cuDeviceGetCount")
	deviceGetName          = bind("cuDeviceGetName")
	deviceGetAttribute     = bind("cuDeviceGetAttribute")
	deviceTotalMem         = bind("cuDeviceTotalMem_v2")
	devicePrimaryCtxRetain = bind("cuDevicePrimaryCtxRetain")
	ctxSetCurrent          = bind("cuCtxSetCurrent")
	ctxSynchronize         = bind("cuCtxSynchronize")
)

// Init is cuInit.
func Init(flags uint) error { return initialize.call(uintptr(flags)) }

// DriverGetVersion is cuDriverGetVersion: 13000 for CUDA 13.0.
func DriverGetVersion() (int, error) { return widen(get[int32](driverGetVersion)) }

func widen(n int32, err error) (int, error) { return int(n), err }

// DeviceGet is cuDeviceGet.
func DeviceGet(ordinal int) (Device, error) { return get[Device](deviceGet, uintptr(ordinal)) }

// DeviceGetCount is cuDeviceGetCount.
func DeviceGetCount() (int, error) { return widen(get[int32](deviceGetCount)) }

// DeviceGetName is cuDeviceGetName.
func DeviceGetName(d Device) (string, error) {
	name, err := get[[256]byte](deviceGetName, 255, uintptr(d))
	return dl.GoString(&name[0]), err
}

// DeviceGetAttribute is cuDeviceGetAttribute.
func DeviceGetAttribute(attribute DeviceAttribute, d Device) (int, error) {
	return widen(get[int32](deviceGetAttribute, uintptr(attribute), uintptr(d)))
}

// DeviceTotalMem is cuDeviceTotalMem.
func DeviceTotalMem(d Device) (int, error) { return get[int](deviceTotalMem, uintptr(d)) }

// DevicePrimaryCtxRetain is cuDevicePrimaryCtxRetain.
func DevicePrimaryCtxRetain(d Device) (Context, error) {
	return get[Context](devicePrimaryCtxRetain, uintptr(d))
}

// CtxSetCurrent is cuCtxSetCurrent.
func CtxSetCurrent(c Context) error { return ctxSetCurrent.call(uintptr(c)) }

// Bind is CtxSetCurrent for a hot path: it allocates nothing if c is on the heap.
func (c *Context) Bind() error { return ctxSetCurrent.call(unsafe.Slice((*uintptr)(c), 1)...) }

// CtxSynchronize is cuCtxSynchronize.
func CtxSynchronize() error { return ctxSynchronize.call() }
