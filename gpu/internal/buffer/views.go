package buffer

import (
	"reflect"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/device"
)

// Locate returns a view of one element: by an index for each axis, or by i alone, counted over all of them.
func (a *Array) Locate(op string, i int, more []int) *Array {
	if len(more) == 0 {
		return a.At(op, i)
	}
	indexes, at := append([]int{i}, more...), 0
	if a.Exists(op); len(indexes) != len(a.shape) {
		device.Fail(op, "the indexes %v do not fit the shape %v: give one for each axis, or one for all", indexes, a.shape)
	}
	for axis, i := range indexes {
		if i < 0 || i >= a.shape[axis] {
			device.Fail(op, "index out of range [%d] with length %d, on axis %d of the shape %v", i, a.shape[axis], axis, a.shape)
		}
		at = at*a.shape[axis] + i
	}
	return a.View(at, at+1)
}

// Row is Buffer.Row.
func (a *Array) Row(i int) *Array {
	const op = "Row"
	if a.Exists(op); len(a.shape) < 2 {
		device.Fail(op, "the shape %v has only one axis: use At for an element", a.shape)
	} else if i < 0 || i >= a.shape[0] {
		device.Fail(op, "index out of range [%d] with length %d, on axis 0 of the shape %v", i, a.shape[0], a.shape)
	}
	length := a.N / a.shape[0]
	row := a.View(i*length, (i+1)*length)
	row.shape = a.shape[1:]
	return row
}

// complete returns a copy of shape, in which a size of -1 has become whatever a's length leaves.
func (a *Array) complete(op string, shape []int) []int {
	full, open := slices.Clone(shape), slices.Index(shape, -1)
	if open < 0 {
		return full
	}
	if full[open] = 1; slices.Contains(full, -1) {
		device.Fail(op, "only one size in %v can be -1", shape)
	}
	rest := Count(op, full, a.Element.Size)
	if rest == 0 || a.N%rest != 0 {
		device.Fail(op, "the buffer has %d elements, and no one size in place of -1 gives the shape %v that many", a.N, shape)
	}
	full[open] = a.N / rest
	return full
}

// IsAligned reports whether a starts at a multiple of so many bytes, even in memory that the user allocated.
func (a *Array) IsAligned(bytes int) bool { return a.position()%bytes == 0 }

// Reinterpret is gpu.View.
func (a *Array) Reinterpret(t reflect.Type) *Array {
	const op = "gpu.View"
	a.Exists(op)
	elem, shape := ElementOf(op, t), a.Shape()
	last := &shape[len(shape)-1]
	switch rowBytes := *last * a.Element.Size; {
	case elem.Contains(kernel.Bool) && !elem.Same(a.Element.Type):
		device.Fail(op, "the bytes of %s need not be valid bools: compare them with gpu.Map", a.Element)
	case rowBytes%elem.Size != 0:
		device.Fail(op, "the last axis of the shape %v has %d bytes, which is not a multiple of the %d of a %s", shape, rowBytes, elem.Size, elem)
	case a.Start()%elem.Size != 0 || !a.IsAligned(elem.Align):
		device.Fail(op, "the buffer starts at byte %d of its memory, which is not a multiple of the %d of a %s: Clone it first", a.position(), elem.Size, elem)
	default:
		*last = rowBytes / elem.Size
	}
	view := a.As(elem)
	view.shape = shape
	return view
}
