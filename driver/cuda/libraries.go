package cuda

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/dl"
)

// vendorLibrary is found as NVRTC is. A setting that names no library, such as "off", leaves the work to gpush's own kernels.
func vendorLibrary(name, setting string) *dl.Library {
	return dl.Lazy(name+" is not installed", func() []string { return slices.Collect(libraryPaths(name, setting)) })
}

// inContext calls a library, which takes the context from the thread. The launches that are queued go to the driver first.
func (d *device) inContext(calls func() error) error {
	return d.do(func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if _, err := cu.CtxGetDevice(); err != nil { // any call of package cu sees to both
			return err
		}
		return calls()
	})
}

// callLibrary calls a function that returns 0 or a status.
//
//go:uintptrescapes
func callLibrary(f *dl.Func, args ...uintptr) error {
	status, err := f.Call(args...)
	if err == nil && int32(status) != 0 {
		err = fmt.Errorf("%s failed with status %d", f.Name, int32(status))
	}
	return err
}

func addressOf(arg driver.Arg) uintptr { return uintptr(arg.Memory.(*memory).at(arg.Offset)) }
