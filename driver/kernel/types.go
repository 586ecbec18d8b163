package kernel

import (
	"fmt"
	"reflect"
	"strings"
)

// Kind is the kind of a Type.
type Kind int

// The kinds. Go's int is Int64.
const (
	Bool Kind = iota
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Generic // a type parameter, which Parse replaces
	Array
	Struct
	Pointer

	// FrontEndKinds is the first of the kinds that a front end may use for values that it takes apart before they reach the IR.
	FrontEndKinds
)

// A Type has the size and layout that it has in Go.
type Type struct {
	Kind        Kind
	Size, Align int
	Elem        *Type
	Len         int
	Fields      []StructField
	Name        string // in the source, for printing
	Key         string // equal for types that differ only in name
}

// A StructField is a field of a struct.
type StructField struct {
	Name   string
	Type   *Type
	Offset int
}

var scalars = func() (all [Float64 + 1]*Type) {
	names := strings.Fields("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64")
	for kind, size := range []int{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8} {
		all[kind] = &Type{Kind: Kind(kind), Size: size, Align: size, Name: names[kind], Key: names[kind]}
	}
	return all
}()

// Scalar returns the type of a bool or a number.
func Scalar(kind Kind) *Type { return scalars[kind] }

// TypeParameter returns a type that stands for any other, whose size is a guess.
func TypeParameter(name string) *Type {
	return &Type{Kind: Generic, Size: 8, Align: 8, Name: name, Key: name}
}

// IsSigned reports whether t is a signed integer.
func (t *Type) IsSigned() bool { return t.Kind >= Int8 && t.Kind <= Int64 }

// IsInteger reports whether t is an integer.
func (t *Type) IsInteger() bool { return t.Kind >= Int8 && t.Kind <= Uint64 }

// IsFloat reports whether t is a floating-point number.
func (t *Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsScalar reports whether t is a bool or a number, or may stand for one.
func (t *Type) IsScalar() bool { return t.Kind <= Generic }

// IsAggregate reports whether t is an array or a struct.
func (t *Type) IsAggregate() bool { return t.Kind == Array || t.Kind == Struct }

// IsPlain reports whether t is data with no pointers.
func (t *Type) IsPlain() bool { return t.Kind <= Struct }

// Same reports whether t and u differ at most in their names.
func (t *Type) Same(u *Type) bool { return t.Key == u.Key }

// Contains reports whether t is of a kind, or holds or points to a value that is.
func (t *Type) Contains(kind Kind) bool {
	for _, f := range t.Fields {
		if f.Type.Contains(kind) {
			return true
		}
	}
	return t.Kind == kind || t.Elem != nil && t.Elem.Contains(kind)
}

// Wrap brings the bits of an integer into t's range.
func (t *Type) Wrap(bits uint64) uint64 {
	switch spare := 64 - 8*t.Size; {
	case t.IsSigned():
		return uint64(int64(bits) << spare >> spare)
	case t.IsInteger():
		return bits << spare >> spare
	}
	return bits
}

// Unsigned returns the unsigned integer of 1, 2, 4 or 8 bytes.
func Unsigned(size int) *Type {
	return scalars[[...]Kind{1: Uint8, 2: Uint16, 4: Uint32, 8: Uint64}[size]]
}

// PointerTo returns *elem.
func PointerTo(elem *Type) *Type {
	return &Type{Kind: Pointer, Size: 8, Align: 8, Elem: elem, Name: "*" + elem.Name, Key: "*" + elem.Key}
}

// ArrayOf returns [n]elem.
func ArrayOf(n int, elem *Type) *Type {
	prefix := fmt.Sprintf("[%d]", n)
	return &Type{Kind: Array, Size: n * elem.Size, Align: elem.Align, Elem: elem, Len: n, Name: prefix + elem.Name, Key: prefix + elem.Key}
}

// StructOf returns a struct of fields, and sets their offsets.
func StructOf(fields []StructField) *Type {
	t := &Type{Kind: Struct, Align: 1, Fields: fields, Name: "struct"}
	var key strings.Builder
	for i, f := range fields {
		align := max(f.Type.Align, 1)
		fields[i].Offset = roundUp(t.Size, align)
		t.Size, t.Align = fields[i].Offset+f.Type.Size, max(t.Align, align)
		key.WriteString(f.Name + " " + f.Type.Key + ";")
	}
	if n := len(fields); t.Size > 0 && fields[n-1].Type.Size == 0 {
		t.Size++ // Go pads, so that the address of the last field stays inside
	}
	t.Size, t.Key = roundUp(t.Size, t.Align), "{"+key.String()+"}"
	return t
}

// ComplexOf returns the complex number that has two floats of a type.
func ComplexOf(part *Type) *Type {
	return StructOf([]StructField{{Name: "re", Type: part}, {Name: "im", Type: part}})
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

var reflectKinds = map[reflect.Kind]Kind{
	reflect.Bool: Bool, reflect.Int: Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Uintptr: Uint64, reflect.Float32: Float32, reflect.Float64: Float64,
}

// TypeOf returns the Type of plain data: a number, a bool, or an array or struct of those.
// For anything else it returns nil. A complex number is a struct of its two parts.
func TypeOf(r reflect.Type) *Type {
	var t Type
	switch kind, isScalar := reflectKinds[r.Kind()]; {
	case isScalar:
		t = *scalars[kind]
	case r.Kind() == reflect.Complex64 || r.Kind() == reflect.Complex128:
		t = *ComplexOf(scalars[Float32+Kind(r.Size()/16)])
	case r.Kind() == reflect.Array:
		elem := TypeOf(r.Elem())
		if elem == nil {
			return nil
		}
		t = *ArrayOf(r.Len(), elem)
	case r.Kind() == reflect.Struct:
		fields := make([]StructField, r.NumField())
		for i := range fields {
			if fields[i] = (StructField{Name: r.Field(i).Name, Type: TypeOf(r.Field(i).Type)}); fields[i].Type == nil {
				return nil
			}
		}
		t = *StructOf(fields)
	default:
		return nil
	}
	if r.Name() != "" {
		t.Name = r.Name()
	}
	return &t
}
