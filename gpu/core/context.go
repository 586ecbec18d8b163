// Package core is the untyped implementation of package gpu. Element types come
// in as reflect.Type, so the logic exists once for every type that a cell can make.
//
// Its functions panic with an *Error, and are safe to call from any goroutine.
package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// An Error is a call that failed.
type Error struct {
	Op  string // such as "gpu.Run"
	Err error
}

func (e *Error) Error() string {
	if _, ok := errors.AsType[*Fault](e.Err); ok || e.Op == "" {
		return e.Err.Error() // whichever call noticed it, the kernel is the cause
	}
	return e.Op + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

type (
	// Fault is gpu.Fault.
	Fault = kernel.Fault
	// DeviceInfo is gpu.DeviceInfo.
	DeviceInfo = driver.Info
)

// ErrOutOfMemory is a device's memory running out.
var ErrOutOfMemory = driver.ErrOutOfMemory

func fail(op, format string, args ...any) { panic(&Error{op, fmt.Errorf(format, args...)}) }

func must(op string, err error) {
	if err != nil {
		panic(&Error{op, err})
	}
}

// A Program is the interpreter, which knows the source of function values.
type Program interface {
	// Identify returns a comparable value that is the same for all closures of fn's code, or nil if it has no source.
	Identify(fn reflect.Value) any
	// Version changes whenever a function may have come to mean something else.
	Version() int64
	Source(fn reflect.Value) (*kernel.Func, error)
	// Builtin returns a kernel of package gpu.
	Builtin(name string) *kernel.Func
	// Compile compiles spec, whose calls it resolves.
	Compile(spec kernel.Spec) (*kernel.Kernel, error)
	// Watch returns a function that names a declaration which these reach and which has changed since, or "".
	Watch(functions []reflect.Value) (changed func() string)
	// Variable returns the session's variable of that name, or an invalid value.
	Variable(name string) reflect.Value
	// Captured returns the variable that the closure fn knows as v.
	Captured(fn reflect.Value, v kernel.Capture) reflect.Value
	// InCell reports whether the calling goroutine is running a cell's own statements.
	InCell() bool
}

// Options configure a Context.
type Options struct {
	Backends driver.Backends
	Device   string             // the first, or "" for the best there is
	Keeper   driver.Keeper      // if set, memory outlives the process where it can
	Freed    func(block uint64) // if set, is told before a saved block's memory is reused
	// Name, if set, returns the name of a variable whose buffer passes a test, or "". It is for messages.
	Name func(test func(*Array) bool) string
}

// A Context is the devices of one session.
type Context struct {
	options Options
	program Program
	current atomic.Pointer[Device]
	used    atomic.Bool // some device has been given work, so the first has been opened
	profile atomic.Pointer[Profile]
	cell    atomic.Pointer[context.Context]
	first   func() (*Device, error)
	notice  sync.Once
	because string // why the first device is not the best, if it is not

	mu      sync.Mutex
	devices map[string]*Device
}

var active atomic.Pointer[Context]

// NewContext makes the context that this package's functions use.
func NewContext(options Options, program Program) *Context {
	backends, name := options.Backends, options.Device
	c := &Context{options: options, program: program, devices: map[string]*Device{}}
	c.first = sync.OnceValues(func() (*Device, error) {
		if name != "" {
			return c.Open(name)
		}
		info, passed := backends.Default()
		c.because = driver.Notice(info, passed)
		return c.open(info)
	})
	c.BeginCell(context.Background())
	active.Store(c)
	driver.SetSession(c)
	return c
}

// Start opens the first device, which may take a while, unless that has been done.
func (c *Context) Start() error {
	_, err := c.first()
	return err
}

// Open returns the device called name.
func (c *Context) Open(name string) (*Device, error) {
	info, err := c.options.Backends.Find(name)
	if err != nil {
		return nil, err
	}
	return c.open(info)
}

func (c *Context) open(info driver.Info) (*Device, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.devices[info.Name()] == nil {
		opened, err := c.options.Backends.Open(info)
		if err != nil {
			return nil, err
		}
		if durable, ok := opened.(driver.Durable); ok && c.options.Keeper != nil {
			durable.SetKeeper(c.options.Keeper)
		}
		c.devices[info.Name()] = &Device{context: c, info: info, driver: opened, kernels: map[kernelKey]*Kernel{}, streams: map[*Stream]bool{}}
	}
	return c.devices[info.Name()], nil
}

// Current returns the device that new buffers and launches go to.
func (c *Context) Current() (*Device, error) {
	if d := c.current.Load(); d != nil {
		return d, nil
	}
	d, err := c.first()
	if err != nil {
		return nil, err
	}
	c.notice.Do(func() {
		if c.because != "" {
			fmt.Fprintln(os.Stderr, "gpush:", c.because)
		}
	})
	c.used.Store(true)
	c.current.CompareAndSwap(nil, d)
	return c.current.Load(), nil
}

func current(op string) *Device {
	d, err := active.Load().Current()
	must(op, err)
	return d
}

// Use makes the device called name the current one.
func (c *Context) Use(name string) error {
	d, err := c.Open(name)
	if err == nil {
		c.used.Store(true)
		c.current.Store(d)
	}
	return err
}

// Use is gpu.Use.
func Use(name string) { must("gpu.Use", active.Load().Use(name)) }

// Current is gpu.Device.
func Current() DeviceInfo { return current("gpu.Device").info }

// Devices is gpu.Devices.
func Devices() []DeviceInfo {
	devices, _ := active.Load().options.Backends.List()
	return devices
}

// BeginCell says what interrupts the launches that run on the host.
func (c *Context) BeginCell(ctx context.Context) { c.cell.Store(&ctx) }

// Interrupted returns an error once the running cell has been interrupted.
func Interrupted() error { return (*active.Load().cell.Load()).Err() }

func (c *Context) opened() []*Device {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.devices))
}

// Sync waits for every device that has been given work.
func (c *Context) Sync() error { return c.onEachUsed((*Device).sync) }

// onEachUsed returns the first error of work, which it calls with each device locked.
func (c *Context) onEachUsed(work func(*Device) error) (err error) {
	if !c.used.Load() {
		return nil // the first device may still be opening
	}
	for _, d := range c.opened() {
		d.mu.Lock()
		if failure := work(d); err == nil {
			err = failure
		}
		d.mu.Unlock()
	}
	return err
}

// Sync is gpu.Sync.
func Sync() { must("gpu.Sync", active.Load().Sync()) }

// Collect releases the buffers that nothing can reach.
func (c *Context) Collect() (err error) {
	for _, d := range c.opened() {
		d.mu.Lock()
		err = errors.Join(err, d.collect())
		d.mu.Unlock()
	}
	return err
}

// InUse is the name of the current device, or "" if none has been needed yet.
func (c *Context) InUse() string {
	if d := c.current.Load(); d != nil {
		return d.info.Name()
	}
	return ""
}

// Lost reports whether a device cannot be used again in this process.
func (c *Context) Lost() bool {
	return c.used.Load() && slices.ContainsFunc(c.opened(), func(d *Device) bool { return d.lost.Load() })
}
