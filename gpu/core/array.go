package core

import (
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// An Array is a buffer or a view of one: elements in a row, with a shape.
type Array struct {
	allocation *allocation
	elem       *element
	offset, n  int // in elements
	shape      []int
}

// A Holder is a gpu.Buffer of any element type.
type Holder interface{ Untyped() *Array }

func arrayOf(op string, h Holder) (a *Array) {
	if h != nil {
		a = h.Untyped()
	}
	a.exists(op)
	return a
}

// An element is a type that a buffer can hold.
type element struct {
	*kernel.Type
	host reflect.Type
}

var elements sync.Map // reflect.Type to *element

// plainType returns nil unless t is a number, a bool, or an array or struct of those.
func plainType(t reflect.Type) *element {
	if known, ok := elements.Load(t); ok {
		return known.(*element)
	}
	layout := kernel.TypeOf(t)
	if layout == nil {
		return nil
	}
	known, _ := elements.LoadOrStore(t, &element{layout, t})
	return known.(*element)
}

func elementOf(op string, t reflect.Type) *element {
	e := plainType(t)
	if e == nil || e.Size == 0 {
		fail(op, "a buffer cannot hold %v: its elements are numbers, bools, or arrays or structs of those", t)
	}
	return e
}

// is reports whether e and other are one type. It may have gained methods in between.
func (e *element) is(other *element) bool {
	return e == other || e.host.String() == other.host.String() && e.Same(other.Type)
}

func count(op string, shape []int, size int) int {
	if len(shape) == 0 {
		fail(op, "no size is given")
	}
	n, tooLarge := uint64(1), false
	for _, extent := range shape {
		if extent < 0 {
			fail(op, "the size %d is negative", extent)
		}
		high, low := bits.Mul64(n, uint64(extent))
		n, tooLarge = low, tooLarge || high != 0
	}
	if tooLarge && !slices.Contains(shape, 0) || n > uint64(math.MaxInt/2/size) {
		fail(op, "the shape %v overflows the limit of 2^62 bytes", shape)
	}
	return int(n)
}

// newArray allocates on d, whose lock is held.
func (d *Device) newArray(op string, elem *element, shape ...int) *Array {
	n := count(op, shape, elem.Size)
	allocation, err := d.allocate(n * elem.Size)
	must(op, err)
	return &Array{allocation: allocation, elem: elem, n: n, shape: slices.Clone(shape)}
}

// create makes an array on the current device, and has init fill it.
func create(op string, t reflect.Type, shape []int, init func(*Array)) *Array {
	refuseRecording(op)
	elem, d := elementOf(op, t), current(op)
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.newArray(op, elem, shape...)
	if a.n > 0 {
		init(a)
	}
	return a
}

func (a *Array) device() *Device { return a.allocation.device }
func (a *Array) start() int      { return a.offset * a.elem.Size }

// Bytes is the size of a's elements.
func (a *Array) Bytes() int { return a.n * a.elem.Size }

// lock locks a's device, and returns it for unlocking.
func (a *Array) lock(op string) *sync.Mutex {
	a.exists(op)
	d := a.device()
	d.mu.Lock()
	if a.allocation.memory == nil {
		d.mu.Unlock()
		fail(op, "the buffer was freed")
	}
	return &d.mu
}

func (a *Array) exists(op string) {
	if a == nil {
		fail(op, "the buffer is nil")
	}
}

// Zeros is gpu.Zeros.
func Zeros(t reflect.Type, shape []int) *Array {
	return create("gpu.Zeros", t, shape, func(a *Array) { a.zero("gpu.Zeros") })
}

func (a *Array) zero(op string) {
	must(op, a.device().queue(op, a.Bytes(), nil, a.allocation.memory.Zero))
}

// Upload is gpu.Upload, of the n elements at data.
func Upload(t reflect.Type, data unsafe.Pointer, n int) *Array {
	return create("gpu.Upload", t, []int{n}, func(a *Array) { a.write("gpu.Upload", data) })
}

func (a *Array) write(op string, data unsafe.Pointer) {
	refuseRecording(op)
	must(op, a.device().transfer(toDevice, a.Bytes(), func() error { return a.allocation.memory.Write(a.start(), unsafe.Slice((*byte)(data), a.Bytes())) }))
}

// read waits first, so that it never returns what a failed kernel left.
func (a *Array) read(op string, data unsafe.Pointer) {
	refuseRecording(op)
	must(op, a.device().sync())
	must(op, a.device().transfer(toHost, a.Bytes(), func() error { return a.allocation.memory.Read(a.start(), unsafe.Slice((*byte)(data), a.Bytes())) }))
}

// Write copies n elements from the host.
func (a *Array) Write(op string, data unsafe.Pointer, n int) {
	defer a.lock(op).Unlock()
	a.sameLength(op, "the slice", n)
	a.write(op, data)
}

// Read copies n elements to the host.
func (a *Array) Read(op string, data unsafe.Pointer, n int) {
	defer a.lock(op).Unlock()
	a.sameLength(op, "the slice", n)
	a.read(op, data)
}

// Host returns new host memory with a's elements in it.
func (a *Array) Host() unsafe.Pointer {
	defer a.lock("Host").Unlock()
	data := allocateHost(a.Bytes())
	a.read("Host", data)
	return data
}

func (a *Array) sameLength(op, other string, n int) {
	if n != a.n {
		fail(op, "the buffer has %d elements and %s has %d", a.n, other, n)
	}
}

// Len is the number of elements.
func (a *Array) Len() int {
	a.exists("Len")
	return a.n
}

// Shape is the extent of each dimension.
func (a *Array) Shape() []int {
	a.exists("Shape")
	return slices.Clone(a.shape)
}

// Device is the name of a's device.
func (a *Array) Device() string {
	a.exists("Device")
	return a.device().info.Name()
}

// ElemName is the type of a's elements.
func (a *Array) ElemName() string { return typeName(a.elem.host) }

// Freed reports whether a's memory is gone.
func (a *Array) Freed() bool { return a.allocation.freed.Load() }

// IsView reports whether a is only a part of its allocation.
func (a *Array) IsView() bool { return a.Bytes() != a.allocation.bytes }

// Element returns a view of element i.
func (a *Array) Element(op string, i int) *Array {
	if a.exists(op); i < 0 || i >= a.n {
		fail(op, "index out of range [%d] with length %d", i, a.n)
	}
	return a.view(i, i+1)
}

func (a *Array) view(low, high int) *Array {
	return &Array{allocation: a.allocation, elem: a.elem, offset: a.offset + low, n: high - low, shape: []int{high - low}}
}

// Slice is Buffer.Slice.
func (a *Array) Slice(low, high int) *Array {
	if a.exists("Slice"); low < 0 || low > high || high > a.n {
		fail("Slice", "slice bounds out of range [%d:%d] with length %d", low, high, a.n)
	}
	return a.view(low, high)
}

// AsBytes returns a view of a's memory as bytes.
func (a *Array) AsBytes() *Array { return a.as(plainType(reflect.TypeFor[byte]())) }

// as returns a one-dimensional view of a's bytes as elements of a type whose size divides that of a's.
func (a *Array) as(elem *element) *Array {
	view := a.view(0, a.n)
	view.elem, view.offset, view.n = elem, a.start()/elem.Size, a.Bytes()/elem.Size
	view.shape = []int{view.n}
	return view
}

// Reshape is Buffer.Reshape.
func (a *Array) Reshape(shape []int) *Array {
	a.exists("Reshape")
	a.sameLength("Reshape", fmt.Sprint("the shape ", shape), count("Reshape", shape, a.elem.Size))
	view := a.view(0, a.n)
	view.shape = slices.Clone(shape)
	return view
}

// Free is Buffer.Free.
func (a *Array) Free() {
	if a == nil {
		return
	}
	d := a.device()
	d.mu.Lock()
	defer d.mu.Unlock()
	must("Free", a.allocation.free())
}
