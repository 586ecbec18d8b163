package buffer

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/device"
)

// An Element is a type that a buffer can hold.
type Element struct {
	*kernel.Type
	Host reflect.Type
}

var elements sync.Map // reflect.Type to *Element

// PlainType returns nil unless t is a number, a bool, or an array or struct of those.
func PlainType(t reflect.Type) *Element {
	if known, ok := elements.Load(t); ok {
		return known.(*Element)
	}
	layout := kernel.TypeOf(t)
	if layout == nil {
		return nil
	}
	known, _ := elements.LoadOrStore(t, &Element{layout, t})
	return known.(*Element)
}

// For is PlainType of T.
func For[T any]() *Element { return PlainType(reflect.TypeFor[T]()) }

// ElementOf is PlainType, but refuses what a buffer cannot hold.
func ElementOf(op string, t reflect.Type) *Element {
	e := PlainType(t)
	if e == nil || e.Size == 0 {
		device.Fail(op, "a buffer cannot hold %v: its elements are numbers, bools, or arrays or structs of those", t)
	}
	return e
}

// Is reports whether e and other are one type, or two declarations of it that are alike.
func (e *Element) Is(other *Element) bool {
	return e == other || e.Host.String() == other.Host.String() && e.Same(other.Type)
}

// Layout implements device.Elem.
func (e *Element) Layout() *kernel.Type { return e.Type }

func (e *Element) String() string { return TypeName(e.Host) }

// TypeName is t as the user's own code spells it.
func TypeName(t reflect.Type) string { return strings.ReplaceAll(t.String(), "main.", "") }

// MadeOf reports whether all the numbers in t are of one kind.
func MadeOf(t *kernel.Type, scalar kernel.Kind) bool {
	for _, f := range t.Fields {
		if !MadeOf(f.Type, scalar) {
			return false
		}
	}
	return t.Kind == scalar || t.Kind == kernel.Struct || t.Kind == kernel.Array && MadeOf(t.Elem, scalar)
}

var scalarTypes = [...]func() *Element{
	kernel.Bool: For[uint8], kernel.Float32: For[float32], kernel.Float64: For[float64],
	kernel.Int8: For[int8], kernel.Int16: For[int16], kernel.Int32: For[int32], kernel.Int64: For[int64],
	kernel.Uint8: For[uint8], kernel.Uint16: For[uint16], kernel.Uint32: For[uint32], kernel.Uint64: For[uint64],
}

// Scalar returns the type of the numbers of a kind.
func Scalar(kind kernel.Kind) *Element { return scalarTypes[kind]() }

// Unsigned returns the unsigned integer of 1, 2, 4 or 8 bytes.
func Unsigned(size int) *Element { return scalarTypes[kernel.Unsigned(size).Kind]() }

// These are laid out as gpu.Float16 and gpu.BFloat16 are.
var halfTypes = map[*kernel.Half]func() *Element{
	kernel.Float16: For[struct{ float16 uint16 }], kernel.BFloat16: For[struct{ bfloat16 uint16 }],
}

// Scalars returns the one type of real number that e is made of, and how many it has. Otherwise it returns nil.
func (e *Element) Scalars() (scalar *Element, n int) {
	leaves := e.Leaves()
	first := leaves[0]
	isMixed := slices.ContainsFunc(leaves, func(l Leaf) bool { return !l.Same(first.Type) })
	if isPadded := len(leaves)*first.Size != e.Size; e.IsComplex() || isPadded || isMixed {
		return nil, 0
	}
	if half := first.Half(); half != nil {
		return halfTypes[half](), len(leaves)
	}
	return scalarTypes[first.Kind](), len(leaves)
}

// IsComplex reports whether e is a complex number.
func (e *Element) IsComplex() bool {
	return e.Host.Kind() == reflect.Complex64 || e.Host.Kind() == reflect.Complex128
}

// Part returns the type of a complex number's parts.
func (e *Element) Part() *Element { return scalarTypes[e.Fields[0].Type.Kind]() }

// IsNumber reports whether e is a number of any kind.
func (e *Element) IsNumber() bool {
	return e.IsInteger() || e.IsFloat() || e.IsComplex() || e.Half() != nil
}

// ValueAt returns a copy of the element at p.
func (e *Element) ValueAt(p unsafe.Pointer) any { return reflect.NewAt(e.Host, p).Elem().Interface() }

// SetNumber stores f, rounded, in the float of any width at p. It reports false if f is finite and that is not.
func (e *Element) SetNumber(p unsafe.Pointer, f float64) (fits bool) {
	switch e.Kind {
	case kernel.Float64:
		*(*float64)(p), fits = f, true
	case kernel.Float32:
		*(*float32)(p), fits = float32(f), math.IsInf(f, 0) || !math.IsInf(float64(float32(f)), 0)
	default:
		*(*uint16)(p), fits = e.Half().Round(f)
	}
	return fits
}

// Conversion advises on elements of type e where those of another are needed, if both are numbers.
func (e *Element) Conversion(to *Element) string {
	if to == nil || !e.IsNumber() || !to.IsNumber() || e.IsComplex() && !to.IsComplex() {
		return ""
	}
	return fmt.Sprintf(": gpu.Convert[%s] converts it", to)
}
