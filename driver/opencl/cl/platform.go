package cl

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gpush/gpush/driver/dl"
)

var (
	loader = dl.Lazy("no OpenCL library is installed", func() []string { return []string{libraryName()} })
	nvidia = dl.Lazy("", func() []string { return []string{"libnvidia-opencl.so.1"} })

	getPlatformInfo = function{"clGetPlatformInfo", 1}
	getDeviceIDs    = function{"clGetDeviceIDs", 2}
	getDeviceInfo   = function{"clGetDeviceInfo", 3}
)

func libraryName() string {
	if runtime.GOOS == "darwin" {
		return "/System/Library/Frameworks/OpenCL.framework/OpenCL"
	}
	return "libOpenCL.so.1"
}

// GetPlatformIDs is clGetPlatformIDs.
func GetPlatformIDs() ([]Platform, error) {
	all, err := platforms()
	return slices.Clone(all), err
}

var platforms = sync.OnceValues(func() (all []Platform, err error) {
	list := func(call func(args ...uintptr) uintptr) {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		found, count := new([64]Platform), new(uint32)
		pinner.Pin(found)
		pinner.Pin(count)
		if Status(call(uintptr(len(found)), uintptr(unsafe.Pointer(found)), uintptr(unsafe.Pointer(count)))) != Success {
			return
		}
		for _, platform := range found[:min(int(*count), len(found))] {
			if !slices.Contains(all, platform) {
				all = append(all, platform)
			}
		}
	}
	dl.KeepSignals(func() {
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
	})
	if len(all) == 0 {
		return nil, cmp.Or(err, errors.New("no OpenCL platform is installed"))
	}
	if bySymbol {
		return all, nil
	}
	for _, platform := range all {
		version, _ := GetPlatformInfo(platform, PlatformVersion) // without one, it is taken for the oldest
		tableLengths.Store(tableOf(uintptr(platform)), entriesFor(version.String()))
	}
	return all, nil
})

// A platform's table may end after the calls of its version.
const entriesIn12 = 109

var tableLengths sync.Map

func entriesFor(version string) uintptr {
	switch version = strings.TrimPrefix(version, "OpenCL "); {
	case version >= "3.0":
		return 149
	case version >= "2.1":
		return 144
	case version >= "2.0":
		return 137
	}
	return entriesIn12
}

func tableLength(table unsafe.Pointer) uintptr {
	known, _ := tableLengths.Load(table)
	length, _ := known.(uintptr)
	return length
}

// GetPlatformInfo is clGetPlatformInfo.
func GetPlatformInfo(p Platform, query int) (Info, error) {
	return getPlatformInfo.info(uintptr(p), uintptr(query))
}

// GetDeviceIDs is clGetDeviceIDs, for a type such as DeviceTypeGPU.
func GetDeviceIDs(p Platform, deviceType uint64) (_ []Device, err error) {
	devices, count := new([256]Device), new(uint32)
	dl.KeepSignals(func() {
		err = getDeviceIDs.call(uintptr(p), uintptr(deviceType), uintptr(len(devices)), uintptr(unsafe.Pointer(devices)), uintptr(unsafe.Pointer(count)))
	})
	return devices[:min(int(*count), len(devices))], err
}

// GetDeviceInfo is clGetDeviceInfo.
func GetDeviceInfo(d Device, query int) (Info, error) {
	return getDeviceInfo.info(uintptr(d), uintptr(query))
}
