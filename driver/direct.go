package driver

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"
)

// Packages cu and cl call a vendor's API directly. A device has one context in a process, which they share with its back end,
// so all that they need from whoever opens devices is which one is current. In turn they note here which ones they have used.
var (
	currentDevice atomic.Pointer[string]
	exposedMu     sync.Mutex
	exposed       atomic.Pointer[[]string]
)

// SetCurrent names the device that direct calls act on, as in "cuda" or "opencl:1". Until then GPUSH_DEVICE does.
func SetCurrent(name string) { currentDevice.Store(&name) }

// Expose chooses among one back end's devices for direct calls: the current one if it is there, or else the best.
func Expose(devices []Info) (Info, error) {
	if currentDevice.Load() == nil {
		currentDevice.CompareAndSwap(nil, new(os.Getenv("GPUSH_DEVICE")))
	}
	name, chosen := *currentDevice.Load(), best(devices)
	if number, ok := strings.CutPrefix(name, chosen.Backend+":"); ok {
		index, err := strconv.Atoi(number)
		if err != nil || index < 0 || index >= len(devices) {
			return Info{}, fmt.Errorf("no device %s: the last is %s", name, devices[len(devices)-1].Name())
		}
		chosen = devices[index]
	}
	if name := chosen.Name(); !slices.Contains(Exposed(), name) {
		exposedMu.Lock()
		defer exposedMu.Unlock()
		exposed.Store(new(append(slices.Clip(Exposed()), name)))
	}
	return chosen, nil
}

// Exposed names the devices that may have work which they were not given through Device.
func Exposed() []string {
	if names := exposed.Load(); names != nil {
		return *names
	}
	return nil
}

var mainGoroutines sync.Map

// ActAsMain has IsMain report true for the calling goroutine, until done is called.
func ActAsMain() (done func()) {
	id := goid.Get()
	mainGoroutines.Store(id, true)
	return func() { mainGoroutines.Delete(id) }
}

// IsMain reports whether the calling goroutine runs the program's main function, or stands in for that one.
// A context that such a goroutine makes current is the default for all others.
func IsMain() bool {
	const first = 1
	id := goid.Get()
	_, actsAsMain := mainGoroutines.Load(id)
	return id == first || actsAsMain
}

// A Wrapper is a Device that can use memory which was allocated through its vendor's API.
type Wrapper interface {
	// Wrap checks that handle is this device's and has that many bytes. The memory's Free leaves it allocated.
	Wrap(handle uintptr, bytes int) (Memory, error)
	Origin(handle uintptr) (Origin, error)
}

// An Origin is where memory starts: at an offset in an object of the vendor's, or if there is none, at an address.
type Origin struct {
	Object uintptr
	Offset int
}

// An ObjectTaker is a Device whose kernels take objects of its vendor's API, such as images.
type ObjectTaker interface {
	// Object checks object as an argument for p, and returns its handle.
	Object(p *Param, object any) (uintptr, error)
}

// A MemoryHandle is the type that a vendor's API has for device memory.
type MemoryHandle interface{ Backend() string }
