package buffer

import (
	"reflect"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/device"
)

// Handle is Buffer.Handle.
func (a *Array) Handle() uintptr {
	defer a.Lock("Handle").Unlock()
	handle, err := a.Allocation.Memory.Handle(a.Start())
	device.Must("Handle", a.On().Check(err))
	a.On().NoteExposed()
	a.Allocation.NoteHanded(a.Element)
	return handle
}

// Wrap is gpu.Wrap.
func Wrap(t reflect.Type, handle any, n int) *Array {
	const op = "gpu.Wrap"
	elem, d, v := ElementOf(op, t), device.Current(op), reflect.ValueOf(handle)
	address, bytes := uintptr(v.Uint()), Count(op, []int{n}, elem.Size)*elem.Size
	if vendors, ok := handle.(driver.MemoryHandle); ok && vendors.Backend() != d.Info.Backend {
		device.Fail(op, "the handle is a %T, and the current device is %s: switch with %%device %s", handle, d.Info.Name(), vendors.Backend())
	} else if !ok && strings.HasPrefix(v.Type().PkgPath(), reflect.TypeFor[driver.Info]().PkgPath()) {
		device.Fail(op, "a %T is not memory", handle)
	}
	d.Lock()
	defer d.Unlock()
	origin, err := d.OriginOf(address)
	device.Must(op, err)
	owner, offset := d.OwnerOf(origin)
	if owner != nil {
		if offset+bytes > owner.Bytes || offset%elem.Size != 0 {
			device.Fail(op, "%d elements of %d bytes do not fit at byte %d of a buffer of %d", n, elem.Size, offset, owner.Bytes)
		}
		return &Array{Allocation: owner, Element: elem, Offset: offset / elem.Size, N: n, shape: []int{n}}
	}
	wrapper, ok := d.Driver.(driver.Wrapper)
	if !ok {
		device.Fail(op, "%#x is not in a buffer of %s", address, d.Info.Name())
	} else if align := uintptr(t.Align()); address%align != 0 {
		device.Fail(op, "%#x is not a multiple of %d", address, align)
	}
	memory, err := wrapper.Wrap(address, bytes)
	device.Must(op, d.Check(err))
	d.NoteExposed()
	owner = d.Track(memory, bytes)
	owner.Wrapped = &origin
	return &Array{Allocation: owner, Element: elem, N: n, shape: []int{n}}
}
