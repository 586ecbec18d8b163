package cl

import (
	"slices"

	"github.com/gpush/gpush/driver/dl"
)

var (
	createContext                    = function{"clCreateContext", 4}
	createContextFromType            = function{"clCreateContextFromType", 5}
	releaseContext                   = function{"clReleaseContext", 7}
	getContextInfo                   = function{"clGetContextInfo", 8}
	createCommandQueue               = function{"clCreateCommandQueue", 9}
	releaseCommandQueue              = function{"clReleaseCommandQueue", 11}
	getCommandQueueInfo              = function{"clGetCommandQueueInfo", 12}
	flush                            = function{"clFlush", 46}
	finish                           = function{"clFinish", 47}
	createCommandQueueWithProperties = function{"clCreateCommandQueueWithProperties", 123}
)

// CreateContext is clCreateContext.
func CreateContext(devices ...Device) (c Context, err error) {
	if len(devices) == 0 || slices.Contains(devices, 0) {
		return 0, createContext.check(InvalidDevice)
	}
	dl.KeepSignals(func() {
		c, err = as[Context](createContext.createBy(uintptr(devices[0]), 0, uintptr(len(devices)), uintptr(first(devices)), 0, 0))
	})
	return c, err
}

// CreateContextFromType is clCreateContextFromType, for those of a platform's devices that have a type such as DeviceTypeGPU.
func CreateContextFromType(p Platform, deviceType uint64) (c Context, err error) {
	dl.KeepSignals(func() {
		c, err = as[Context](createContextFromType.createBy(uintptr(p), uintptr(terminated([]int{ContextPlatform, int(p)})), uintptr(deviceType), 0, 0))
	})
	return c, err
}

// GetContextInfo is clGetContextInfo.
func GetContextInfo(c Context, query int) (Info, error) {
	return getContextInfo.info(uintptr(c), uintptr(query))
}

// ReleaseContext is clReleaseContext.
func ReleaseContext(c Context) error { return releaseContext.call(uintptr(c)) }

// CreateCommandQueue is clCreateCommandQueue, with bits such as QueueProfilingEnable.
func CreateCommandQueue(c Context, d Device, properties uint64) (CommandQueue, error) {
	return as[CommandQueue](createCommandQueue.create(uintptr(c), uintptr(d), uintptr(properties)))
}

// CreateCommandQueueWithProperties is clCreateCommandQueueWithProperties, with names and values in turn.
func CreateCommandQueueWithProperties(c Context, d Device, properties ...int) (CommandQueue, error) {
	return as[CommandQueue](createCommandQueueWithProperties.create(uintptr(c), uintptr(d), uintptr(terminated(properties))))
}

// GetCommandQueueInfo is clGetCommandQueueInfo.
func GetCommandQueueInfo(q CommandQueue, query int) (Info, error) {
	return getCommandQueueInfo.info(uintptr(q), uintptr(query))
}

// ReleaseCommandQueue is clReleaseCommandQueue.
func ReleaseCommandQueue(q CommandQueue) error { return releaseCommandQueue.call(uintptr(q)) }

// Flush is clFlush.
func Flush(q CommandQueue) error { return flush.call(uintptr(q)) }

// Finish is clFinish. What kernels have printed is then written out.
func Finish(q CommandQueue) error {
	defer dl.FlushC()
	return finish.call(uintptr(q))
}
