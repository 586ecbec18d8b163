package buffer

import (
	"fmt"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// A Leaf is one number within an element.
type Leaf struct {
	*kernel.Type
	Path   string
	Offset int
}

// Leaves lists the numbers in an element.
func (e *Element) Leaves() []Leaf { return leavesOf(e.Type, "", 0) }

func leavesOf(t *kernel.Type, path string, offset int) (leaves []Leaf) {
	if !t.IsAggregate() || t.Half() != nil {
		return []Leaf{{t, path, offset}}
	}
	for i := range t.Len {
		leaves = append(leaves, leavesOf(t.Elem, fmt.Sprintf("%s[%d]", path, i), offset+i*t.Elem.Size)...)
	}
	for _, f := range t.Fields {
		leaves = append(leaves, leavesOf(f.Type, path+"."+f.Name, offset+f.Offset)...)
	}
	return leaves
}

// IsFloat reports whether l is a float of any width.
func (l *Leaf) IsFloat() bool { return l.Type.IsFloat() || l.Half() != nil }

// Number returns the value in the element at p, and for an integer its exact bits.
func (l *Leaf) Number(p unsafe.Pointer) (value float64, bits uint64) {
	switch p = unsafe.Add(p, l.Offset); l.Kind {
	case kernel.Float32:
		return float64(*(*float32)(p)), 0
	case kernel.Float64:
		return *(*float64)(p), 0
	case kernel.Struct:
		return float64(l.Half().Value(*(*uint16)(p))), 0
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), unsafe.Slice((*byte)(p), l.Size))
	if bits = l.Wrap(bits); l.IsSigned() {
		return float64(int64(bits)), bits
	}
	return float64(bits), bits
}

// Format writes the value in the element at p.
func (l *Leaf) Format(p unsafe.Pointer) string {
	switch value, bits := l.Number(p); {
	case l.Kind == kernel.Float32 || l.Half() != nil:
		return fmt.Sprint(float32(value))
	case l.Kind == kernel.Float64:
		return fmt.Sprint(value)
	case l.Kind == kernel.Bool:
		return fmt.Sprint(bits != 0)
	case l.IsSigned():
		return fmt.Sprint(int64(bits))
	default:
		return fmt.Sprint(bits)
	}
}
