package cu

import "github.com/gpush/gpush/driver/dl"

var (
	deviceGet               = bindWith("cuDeviceGet", needsInit)
	deviceGetCount          = bindWith("cuDeviceGetCount", needsInit)
	deviceGetName           = bindWith("cuDeviceGetName", needsInit)
	deviceGetAttribute      = bindWith("cuDeviceGetAttribute", needsInit)
	deviceTotalMem          = bindWith("cuDeviceTotalMem_v2", needsInit)
	deviceCanAccessPeer     = bindWith("cuDeviceCanAccessPeer", needsInit)
	devicePrimaryCtxRetain  = bindWith("cuDevicePrimaryCtxRetain", needsInit)
	devicePrimaryCtxRelease = bindWith("cuDevicePrimaryCtxRelease_v2", needsInit)
)

// DeviceGet is cuDeviceGet.
func DeviceGet(ordinal int) (Device, error) { return get[Device](deviceGet, uintptr(ordinal)) }

// DeviceGetCount is cuDeviceGetCount.
func DeviceGetCount() (int, error) { return widen(get[int32](deviceGetCount)) }

// DeviceGetName is cuDeviceGetName.
func DeviceGetName(d Device) (string, error) {
	name, err := get[[256]byte](deviceGetName, 255, uintptr(d))
	return dl.GoString(&name[0]), err
}

// DeviceGetAttribute is cuDeviceGetAttribute, of an attribute such as DeviceAttributeWarpSize.
func DeviceGetAttribute(attribute int, d Device) (int, error) {
	return widen(get[int32](deviceGetAttribute, uintptr(attribute), uintptr(d)))
}

// DeviceTotalMem is cuDeviceTotalMem.
func DeviceTotalMem(d Device) (int, error) { return get[int](deviceTotalMem, uintptr(d)) }

// DeviceCanAccessPeer is cuDeviceCanAccessPeer.
func DeviceCanAccessPeer(d, peer Device) (bool, error) {
	can, err := get[int32](deviceCanAccessPeer, uintptr(d), uintptr(peer))
	return can != 0, err
}

// DevicePrimaryCtxRetain is cuDevicePrimaryCtxRetain. The primary context is the one that the session uses.
func DevicePrimaryCtxRetain(d Device) (Context, error) {
	return get[Context](devicePrimaryCtxRetain, uintptr(d))
}

// DevicePrimaryCtxRelease is cuDevicePrimaryCtxRelease.
func DevicePrimaryCtxRelease(d Device) error { return devicePrimaryCtxRelease.call(uintptr(d)) }
