package buffer

import (
	"reflect"
	"strings"
	"sync"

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

// Scalars returns the one type of real number that e is made of, and how many it has. Otherwise it returns nil.
func (e *Element) Scalars() (scalar *Element, n int) {
	leaves, kind := e.Leaves(), e.Host.Kind()
	first := leaves[0]
	isComplex, isPadded := kind == reflect.Complex64 || kind == reflect.Complex128, len(leaves)*first.Size != e.Size
	if isComplex || isPadded || !MadeOf(e.Type, first.Kind) {
		return nil, 0
	}
	return scalarTypes[first.Kind](), len(leaves)
}
