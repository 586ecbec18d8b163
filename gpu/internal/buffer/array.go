// Package buffer is the untyped form of gpu.Buffer: its views, its copies and how it is shown.
package buffer

import (
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/device"
)

// An Array is a buffer or a view of one: elements in a row, with a shape.
//
// Its methods whose names end in Locked, and those that say so, are called with its device's lock held.
type Array struct {
	Allocation *device.Allocation
	Element    *Element
	Offset, N  int // in elements
	shape      []int
}

// A Holder is a gpu.Buffer of any element type.
type Holder interface{ Untyped() *Array }

// Untyped lets an Array stand where a buffer does.
func (a *Array) Untyped() *Array { return a }

// Of returns the array of a buffer that is not nil.
func Of(op string, h Holder) (a *Array) {
	if h != nil {
		a = h.Untyped()
	}
	a.Exists(op)
	return a
}

// Count returns how many elements of this size a shape has.
func Count(op string, shape []int, size int) int {
	if len(shape) == 0 {
		device.Fail(op, "no size is given")
	}
	n, tooLarge := uint64(1), false
	for _, extent := range shape {
		if extent < 0 {
			device.Fail(op, "the size %d is negative", extent)
		}
		high, low := bits.Mul64(n, uint64(extent))
		n, tooLarge = low, tooLarge || high != 0
	}
	if tooLarge && !slices.Contains(shape, 0) || n > uint64(math.MaxInt/2/size) {
		device.Fail(op, "the shape %v overflows the limit of 2^62 bytes", shape)
	}
	return int(n)
}

// New allocates on d, whose lock is held.
func New(op string, d *device.Device, elem *Element, shape ...int) *Array {
	n := Count(op, shape, elem.Size)
	allocation, err := d.Allocate(n * elem.Size)
	device.Must(op, err)
	return &Array{Allocation: allocation, Element: elem, N: n, shape: slices.Clone(shape)}
}

// Create makes an array on the current device, and has init fill it.
func Create(op string, t reflect.Type, shape []int, init func(*Array)) *Array {
	device.RefuseRecording(op)
	elem, d := ElementOf(op, t), device.Current(op)
	d.Lock()
	defer d.Unlock()
	a := New(op, d, elem, shape...)
	if a.N > 0 {
		init(a)
	}
	return a
}

// On returns a's device.
func (a *Array) On() *device.Device { return a.Allocation.Device }

// Start is where a starts in its allocation, in bytes.
func (a *Array) Start() int { return a.Offset * a.Element.Size }

// Bytes is the size of a's elements.
func (a *Array) Bytes() int { return a.N * a.Element.Size }

// Lock locks a's device, and returns it for unlocking.
func (a *Array) Lock(op string) *device.Device {
	a.Exists(op)
	d := a.On()
	d.Lock()
	if a.Allocation.Memory == nil {
		d.Unlock()
		device.Fail(op, "the buffer was freed")
	}
	return d
}

// Exists refuses a nil array.
func (a *Array) Exists(op string) {
	if a == nil {
		device.Fail(op, "the buffer is nil")
	}
}

// Zeros is gpu.Zeros.
func Zeros(t reflect.Type, shape []int) *Array {
	return Create("gpu.Zeros", t, shape, func(a *Array) { a.ZeroLocked("gpu.Zeros") })
}

// ZeroLocked zeroes an array that has just been allocated.
func (a *Array) ZeroLocked(op string) {
	device.Must(op, a.On().Enqueue(op, a.Bytes(), nil, a.Allocation.Memory.Zero))
}

// Upload is gpu.Upload, of the n elements at data.
func Upload(t reflect.Type, data unsafe.Pointer, n int) *Array {
	return Create("gpu.Upload", t, []int{n}, func(a *Array) { a.WriteLocked("gpu.Upload", data) })
}

// UploadTo is Upload to a given device.
func UploadTo(op string, d *device.Device, elem *Element, data unsafe.Pointer, n int) *Array {
	d.Lock()
	defer d.Unlock()
	a := New(op, d, elem, n)
	if n > 0 {
		a.WriteLocked(op, data)
	}
	return a
}

// WriteLocked is Write.
func (a *Array) WriteLocked(op string, data unsafe.Pointer) {
	device.RefuseRecording(op)
	device.Must(op, a.On().Transfer(device.ToDevice, a.Bytes(), func() error { return a.Allocation.Memory.Write(a.Start(), unsafe.Slice((*byte)(data), a.Bytes())) }))
}

// ReadLocked is Read. It waits first, so that it never returns what a failed kernel left.
func (a *Array) ReadLocked(op string, data unsafe.Pointer) {
	device.RefuseRecording(op)
	device.Must(op, a.Allocation.Sync())
	device.Must(op, a.On().Transfer(device.ToHost, a.Bytes(), func() error { return a.Allocation.Memory.Read(a.Start(), unsafe.Slice((*byte)(data), a.Bytes())) }))
}

// Write copies n elements from the host.
func (a *Array) Write(op string, data unsafe.Pointer, n int) {
	defer a.Lock(op).Unlock()
	a.SameLength(op, "the slice", n)
	a.WriteLocked(op, data)
}

// Read copies n elements to the host.
func (a *Array) Read(op string, data unsafe.Pointer, n int) {
	defer a.Lock(op).Unlock()
	a.SameLength(op, "the slice", n)
	a.ReadLocked(op, data)
}

// Host returns new host memory with a's elements in it.
func (a *Array) Host() unsafe.Pointer {
	defer a.Lock("Host").Unlock()
	data := AllocateHost(a.Bytes())
	a.ReadLocked("Host", data)
	return data
}

// SameLength refuses another length than that of a.
func (a *Array) SameLength(op, other string, n int) {
	if n != a.N {
		device.Fail(op, "the buffer has %d elements and %s has %d", a.N, other, n)
	}
}

// Elem is the type of a's elements.
func (a *Array) Elem() reflect.Type { return a.Element.Host }

// Len is the number of elements.
func (a *Array) Len() int {
	a.Exists("Len")
	return a.N
}

// Shape is the extent of each dimension.
func (a *Array) Shape() []int {
	a.Exists("Shape")
	return slices.Clone(a.shape)
}

// Device is the name of a's device.
func (a *Array) Device() string {
	a.Exists("Device")
	return a.On().Info.Name()
}

// ElemName is the name of the type of a's elements.
func (a *Array) ElemName() string { return TypeName(a.Element.Host) }

// Freed reports whether a's memory is gone.
func (a *Array) Freed() bool { return a.Allocation.IsFreed() }

// IsView reports whether a is only a part of its allocation.
func (a *Array) IsView() bool { return a.Bytes() != a.Allocation.Bytes }

// At returns a view of element i.
func (a *Array) At(op string, i int) *Array {
	if a.Exists(op); i < 0 || i >= a.N {
		device.Fail(op, "index out of range [%d] with length %d", i, a.N)
	}
	return a.View(i, i+1)
}

// View is Slice without its check.
func (a *Array) View(low, high int) *Array {
	return &Array{Allocation: a.Allocation, Element: a.Element, Offset: a.Offset + low, N: high - low, shape: []int{high - low}}
}

// Slice is Buffer.Slice.
func (a *Array) Slice(low, high int) *Array {
	if a.Exists("Slice"); low < 0 || low > high || high > a.N {
		device.Fail("Slice", "slice bounds out of range [%d:%d] with length %d", low, high, a.N)
	}
	return a.View(low, high)
}

// AsBytes returns a view of a's memory as bytes.
func (a *Array) AsBytes() *Array { return a.As(For[byte]()) }

// As returns a one-dimensional view of a's bytes as elements of a type whose size divides both their start and their number.
func (a *Array) As(elem *Element) *Array {
	view := a.View(0, a.N)
	view.Element, view.Offset, view.N = elem, a.Start()/elem.Size, a.Bytes()/elem.Size
	view.shape = []int{view.N}
	return view
}

// Reshape is Buffer.Reshape.
func (a *Array) Reshape(shape []int) *Array {
	a.Exists("Reshape")
	shape = a.complete("Reshape", shape)
	a.SameLength("Reshape", fmt.Sprint("the shape ", shape), Count("Reshape", shape, a.Element.Size))
	view := a.View(0, a.N)
	view.shape = shape
	return view
}

// Free is Buffer.Free.
func (a *Array) Free() {
	if a == nil {
		return
	}
	d := a.On()
	d.Lock()
	defer d.Unlock()
	device.Must("Free", a.Allocation.Free())
}
