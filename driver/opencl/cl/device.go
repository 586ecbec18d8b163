package cl

import "unsafe"

// Queries about a device, and bits of their answers.
const (
	DeviceType                   = 0x1000
	DeviceMaxComputeUnits        = 0x1002
	DeviceMaxWorkGroupSize       = 0x1004
	DeviceMaxWorkItemSizes       = 0x1005
	DeviceMemBaseAddrAlign       = 0x1019
	DeviceSingleFPConfig         = 0x101B
	DeviceGlobalMemSize          = 0x101F
	DeviceLocalMemSize           = 0x1023
	DeviceName                   = 0x102B
	DeviceExtensions             = 0x1030
	DeviceTypeGPU                = 1 << 2
	DeviceTypeAll                = 0xFFFFFFFF
	FPCorrectlyRoundedDivideSqrt = 1 << 7
)

var (
	getDeviceIDs       = function{"clGetDeviceIDs", 2}
	getDeviceInfo      = function{"clGetDeviceInfo", 3}
	createContext      = function{"clCreateContext", 4}
	createCommandQueue = function{"clCreateCommandQueue", 9}
	finish             = function{"clFinish", 47}
)

// GetDeviceIDs is clGetDeviceIDs.
func GetDeviceIDs(p Platform, deviceType uint64) ([]Device, error) {
	devices, count := new([256]Device), new(uint32)
	err := getDeviceIDs.call(uintptr(p), uintptr(deviceType), uintptr(len(devices)), uintptr(unsafe.Pointer(devices)), uintptr(unsafe.Pointer(count)))
	return devices[:min(int(*count), len(devices))], err
}

// GetDeviceInfo is clGetDeviceInfo.
func GetDeviceInfo(d Device, query int) (Info, error) {
	return getDeviceInfo.info(uintptr(d), uintptr(query))
}

// CreateContext is clCreateContext, for one device.
func CreateContext(d Device) (Context, error) {
	c, err := createContext.create(uintptr(d), 0, 1, uintptr(unsafe.Pointer(&d)), 0, 0)
	return Context(c), err
}

// CreateCommandQueue is clCreateCommandQueue.
func CreateCommandQueue(c Context, d Device, properties uint64) (CommandQueue, error) {
	q, err := createCommandQueue.create(uintptr(c), uintptr(c), uintptr(d), uintptr(properties))
	return CommandQueue(q), err
}

// Finish is clFinish.
func Finish(q CommandQueue) error { return finish.call(uintptr(q)) }
