package core

import (
	"path"
	"reflect"
	"slices"
	"weak"

	"github.com/gpush/gpush/driver"
)

// Expose implements driver.Session.
func (c *Context) Expose(backend string) (driver.Device, error) {
	d := c.current.Load()
	var err error
	if d == nil {
		d, err = c.first()
	}
	if err != nil || d.info.Backend != backend {
		d, err = c.Open(backend)
	}
	if err != nil {
		return nil, err
	}
	d.exposed.Store(true)
	c.used.Store(true)
	return d.driver, nil
}

// InCell implements driver.Session.
func (c *Context) InCell() bool { return c.program.InCell() }

// Handle is Buffer.Handle.
func (a *Array) Handle() uintptr {
	defer a.lock("Handle").Unlock()
	handle, err := a.allocation.memory.Handle(a.start())
	must("Handle", a.device().check(err))
	a.device().exposed.Store(true)
	a.noteHanded()
	return handle
}

// Wrap is gpu.Wrap.
func Wrap(t reflect.Type, handle any, n int) *Array {
	const op = "gpu.Wrap"
	elem, d, v := elementOf(op, t), current(op), reflect.ValueOf(handle)
	address, bytes := uintptr(v.Uint()), count(op, []int{n}, elem.Size)*elem.Size
	if backend, ok := map[string]string{"cu": "cuda", "cl": "opencl"}[path.Base(v.Type().PkgPath())]; ok && backend != d.info.Backend {
		fail(op, "the handle is a %T, and the current device is %s: switch with %%device %s", handle, d.info.Name(), backend)
	} else if ok && v.Type().Name() != "DevicePtr" && v.Type().Name() != "Mem" {
		fail(op, "a %T is not memory", handle)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	origin, err := d.originOf(address)
	must(op, err)
	if owner, offset := d.ownerOf(origin); owner != nil {
		if offset+bytes > owner.bytes || offset%elem.Size != 0 {
			fail(op, "%d elements of %d bytes do not fit at byte %d of a buffer of %d", n, elem.Size, offset, owner.bytes)
		}
		return &Array{allocation: owner, elem: elem, offset: offset / elem.Size, n: n, shape: []int{n}}
	}
	wrapper, ok := d.driver.(driver.Wrapper)
	if !ok {
		fail(op, "%#x is not in a buffer of %s", address, d.info.Name())
	} else if align := uintptr(t.Align()); address%align != 0 {
		fail(op, "%#x is not a multiple of %d", address, align)
	}
	memory, err := wrapper.Wrap(address, bytes)
	must(op, d.check(err))
	d.exposed.Store(true)
	owner := d.track(memory, bytes)
	owner.wrapped = &origin
	return &Array{allocation: owner, elem: elem, n: n, shape: []int{n}}
}

func (d *Device) originOf(handle uintptr) (driver.Origin, error) {
	if wrapper, ok := d.driver.(driver.Wrapper); ok {
		return wrapper.Origin(handle)
	}
	return driver.Origin{Offset: int(handle)}, nil
}

// ownerOf finds the buffer that a handle came from, so that what wraps it is a view, and keeps it alive.
func (d *Device) ownerOf(origin driver.Origin) (*allocation, int) {
	for _, b := range slices.Backward(d.blocks) {
		if b.memory == nil || b.wrapped != nil {
			continue
		}
		handle, _ := b.memory.Handle(0) // only a view's can fail
		start, _ := d.originOf(handle)  // and only a foreign handle's
		if offset := origin.Offset - start.Offset; origin.Object == start.Object && offset >= 0 && offset < max(1, b.bytes) {
			owner := b.owner.Value()
			if owner == nil { // nothing else reaches it, but it has not been freed yet
				owner = &allocation{b}
				b.owner = weak.Make(owner)
			}
			return owner, offset
		}
	}
	return nil, 0
}
