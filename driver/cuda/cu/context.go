package cu

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/petermattis/goid"

	"github.com/gpush/gpush/driver"
)

// The driver keeps a stack of contexts for each thread, but goroutines move between threads. So the stacks
// are kept here, by goroutine, and the top is bound for each call. The main goroutine's is every other's default.
var stacks = struct {
	sync.Mutex
	of map[int64][]Context
}{of: map[int64][]Context{}}

const mainOwner = -1 // of the main goroutine's stack, which outlasts one that only acts as main

var (
	ctxCreate           = bindWith("cuCtxCreate_v2", needsInit)
	ctxDestroy          = bindWith("cuCtxDestroy_v2", needsInit)
	ctxSetCurrent       = bindWith("cuCtxSetCurrent", needsInit)
	ctxPopCurrent       = bindWith("cuCtxPopCurrent_v2", needsInit)
	ctxGetAPIVersion    = bind("cuCtxGetApiVersion")
	ctxGetDevice        = bind("cuCtxGetDevice")
	ctxGetLimit         = bind("cuCtxGetLimit")
	ctxSetLimit         = bind("cuCtxSetLimit")
	ctxSynchronize      = bind("cuCtxSynchronize")
	ctxEnablePeerAccess = bind("cuCtxEnablePeerAccess")
	profilerStart       = bind("cuProfilerStart")
	profilerStop        = bind("cuProfilerStop")
)

func (c Context) bind() error { return ctxSetCurrent.raw(uintptr(c)) }

// change replaces the calling goroutine's stack.
func change(update func([]Context) []Context) {
	owner, isMain := goid.Get(), driver.IsMain()
	stacks.Lock()
	defer stacks.Unlock()
	if isMain && stacks.of[owner] == nil {
		owner = mainOwner
	}
	setStack(owner, update(stacks.of[owner]))
}

func setStack(owner int64, stack []Context) {
	if stacks.of[owner] = stack; len(stack) == 0 {
		delete(stacks.of, owner)
	}
}

// Do calls f with c current, for this goroutine alone.
func (c Context) Do(f func() error) error {
	owner := goid.Get()
	stacks.Lock()
	outer := stacks.of[owner]
	stacks.of[owner] = append(outer, c)
	stacks.Unlock()
	defer func() {
		stacks.Lock()
		defer stacks.Unlock()
		setStack(owner, outer)
	}()
	return f()
}

// CtxGetCurrent is cuCtxGetCurrent: the last context that this goroutine pushed,
// or else the last that a cell or the main goroutine pushed, or else the one that package gpu uses: the current device's primary context.
func CtxGetCurrent() (Context, error) {
	if c := pushed(); c != 0 {
		return c, nil
	}
	if devices.once.Do(devices.list); devices.err != nil {
		return 0, devices.err
	}
	info, err := driver.Expose(devices.infos)
	if err != nil {
		return 0, err
	}
	return devices.primaries[info.Index]()
}

// A deviceList has enough to choose among the devices, and what retains each one's primary context for good.
type deviceList struct {
	once      sync.Once
	infos     []driver.Info
	primaries []func() (Context, error)
	err       error
}

var devices deviceList

func (all *deviceList) list() {
	var count int
	if count, all.err = DeviceGetCount(); all.err == nil && count == 0 {
		all.err = &Error{"cuDeviceGetCount", ErrorNoDevice}
	}
	for index := 0; index < count && all.err == nil; index++ {
		info := driver.Info{Backend: "cuda", Index: index, GPU: true}
		var d Device
		if d, all.err = DeviceGet(index); all.err == nil {
			info.Units, all.err = DeviceGetAttribute(DeviceAttributeMultiprocessorCount, d)
		}
		all.infos = append(all.infos, info)
		all.primaries = append(all.primaries, sync.OnceValues(func() (Context, error) { return DevicePrimaryCtxRetain(d) }))
	}
}

func pushed() Context {
	stacks.Lock()
	defer stacks.Unlock()
	for _, owner := range [...]int64{goid.Get(), mainOwner} {
		if stack := stacks.of[owner]; stack != nil {
			return stack[len(stack)-1]
		}
	}
	return 0
}

// CtxPushCurrent is cuCtxPushCurrent. It has no effect on package gpu, which stays on the primary context.
func CtxPushCurrent(c Context) error {
	if c == 0 {
		return &Error{"cuCtxPushCurrent", ErrorInvalidValue}
	}
	err := c.Do(func() error {
		_, err := CtxGetDevice()
		return err
	})
	if err == nil {
		change(func(stack []Context) []Context { return append(stack, c) })
	}
	return err
}

// CtxPopCurrent is cuCtxPopCurrent. The context of package gpu cannot be popped.
func CtxPopCurrent() (popped Context, err error) {
	change(func(stack []Context) []Context {
		if len(stack) == 0 {
			err = &Error{"cuCtxPopCurrent", ErrorInvalidContext}
			return nil
		}
		popped = stack[len(stack)-1]
		return stack[:len(stack)-1]
	})
	return popped, err
}

// CtxSetCurrent is cuCtxSetCurrent: it replaces the context that was last pushed, or for 0, pops it.
func CtxSetCurrent(c Context) error {
	if c == 0 {
		_, _ = CtxPopCurrent() // with nothing to pop, the driver does nothing either
		return nil
	}
	err := CtxPushCurrent(c)
	if err == nil {
		change(func(stack []Context) []Context { return append(stack[:max(0, len(stack)-2)], c) })
	}
	return err
}

// CtxCreate is cuCtxCreate, which also pushes the new context.
func CtxCreate(flags uint, d Device) (Context, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c, err := get[Context](ctxCreate, uintptr(flags), uintptr(d))
	if err == nil {
		_, err = get[Context](ctxPopCurrent)
	}
	if err != nil {
		return 0, err
	}
	return c, CtxPushCurrent(c)
}

// CtxDestroy is cuCtxDestroy. The context is taken off every stack.
func CtxDestroy(c Context) error {
	if err := ctxDestroy.call(uintptr(c)); err != nil {
		return err
	}
	stacks.Lock()
	defer stacks.Unlock()
	for owner, stack := range stacks.of {
		setStack(owner, slices.DeleteFunc(slices.Clone(stack), func(other Context) bool { return other == c }))
	}
	return nil
}

// CtxGetApiVersion is cuCtxGetApiVersion, of the current context if c is 0.
func CtxGetApiVersion(c Context) (int, error) { //nolint:revive // the driver's spelling
	var version int32
	err := ctxGetAPIVersion.call(uintptr(c), uintptr(unsafe.Pointer(&version)))
	return int(version), err
}

// CtxGetDevice is cuCtxGetDevice.
func CtxGetDevice() (Device, error) { return get[Device](ctxGetDevice) }

// CtxGetLimit is cuCtxGetLimit, of a limit such as LimitPrintfFifoSize.
func CtxGetLimit(limit int) (int, error) { return get[int](ctxGetLimit, uintptr(limit)) }

// CtxSetLimit is cuCtxSetLimit.
func CtxSetLimit(limit, value int) error { return ctxSetLimit.call(uintptr(limit), uintptr(value)) }

// CtxSynchronize is cuCtxSynchronize.
func CtxSynchronize() error { return ctxSynchronize.call() }

// CtxEnablePeerAccess is cuCtxEnablePeerAccess.
func CtxEnablePeerAccess(peer Context, flags uint) error {
	return ctxEnablePeerAccess.call(uintptr(peer), uintptr(flags))
}

// ProfilerStart is cuProfilerStart.
func ProfilerStart() error { return profilerStart.call() }

// ProfilerStop is cuProfilerStop.
func ProfilerStop() error { return profilerStop.call() }
