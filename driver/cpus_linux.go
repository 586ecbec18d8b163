package driver

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Enter moves the calling goroutine to those of the CPUs that it may use, if there are any, until leave is called.
func (c CPUs) Enter() (leave func()) {
	runtime.LockOSThread()
	var allowed, near unix.CPUSet
	if len(c) == 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return runtime.UnlockOSThread
	}
	for _, cpu := range c {
		if allowed.IsSet(cpu) {
			near.Set(cpu)
		}
	}
	if near == allowed || unix.SchedSetaffinity(0, &near) != nil {
		return runtime.UnlockOSThread
	}
	return func() {
		_ = unix.SchedSetaffinity(0, &allowed) // it was allowed a moment ago
		runtime.UnlockOSThread()
	}
}
