package kernel

import (
	"fmt"
	"go/types"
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
	Array
	Struct
	Pointer

	// These exist only while compiling.
	sliceKind
	groupKind  // a struct that holds more than plain data
	staticKind // a function, a string, or a pointer to a slice or a group
)

// A Type has the size and layout that it has in Go.
type Type struct {
	Kind        Kind
	Size, Align int
	Elem        *Type
	Len         int
	Fields      []StructField
	Name        string // in Go, for printing

	key   string // equal for types that differ only in name
	named *types.Named
	args  []*Type // of named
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
		all[kind] = &Type{Kind: Kind(kind), Size: size, Align: size, Name: names[kind], key: names[kind]}
	}
	return all
}()

var boolType, intType, uintType = scalars[Bool], scalars[Int64], scalars[Uint64]

// IsSigned reports whether t is a signed integer.
func (t *Type) IsSigned() bool { return t.Kind >= Int8 && t.Kind <= Int64 }

// IsInteger reports whether t is an integer.
func (t *Type) IsInteger() bool { return t.Kind >= Int8 && t.Kind <= Uint64 }

// IsFloat reports whether t is a floating-point number.
func (t *Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsAggregate reports whether t is an array or a struct.
func (t *Type) IsAggregate() bool { return t.Kind == Array || t.Kind == Struct }

func (t *Type) isPlain() bool { return t.Kind <= Struct }

// Same reports whether t and u differ at most in their names.
func (t *Type) Same(u *Type) bool { return t.key == u.key }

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

// unsigned returns the unsigned integer of t's size.
func (t *Type) unsigned() *Type {
	return map[int]*Type{1: scalars[Uint8], 2: scalars[Uint16], 4: scalars[Uint32], 8: uintType}[t.Size]
}

func pointerTo(elem *Type) *Type {
	if !elem.isPlain() {
		return &Type{Kind: staticKind, Elem: elem, Name: "*" + elem.Name, key: "*" + elem.key}
	}
	return &Type{Kind: Pointer, Size: 8, Align: 8, Elem: elem, Name: "*" + elem.Name, key: "*" + elem.key}
}

func sliceOf(elem *Type) *Type {
	fields := []StructField{{Type: pointerTo(elem)}, {Name: "len", Type: intType}, {Name: "cap", Type: intType}}
	return &Type{Kind: sliceKind, Elem: elem, Fields: fields, Name: "[]" + elem.Name, key: "[]" + elem.key}
}

func arrayOf(n int, elem *Type) *Type {
	prefix := fmt.Sprintf("[%d]", n)
	return &Type{Kind: Array, Size: n * elem.Size, Align: elem.Align, Elem: elem, Len: n, Name: prefix + elem.Name, key: prefix + elem.key}
}

func structOf(fields []StructField) *Type {
	t := &Type{Kind: Struct, Align: 1, Fields: fields, Name: "struct", key: "{"}
	for i, f := range fields {
		if !f.Type.isPlain() {
			t.Kind = groupKind
		}
		align := max(f.Type.Align, 1)
		fields[i].Offset = roundUp(t.Size, align)
		t.Size, t.Align, t.key = fields[i].Offset+f.Type.Size, max(t.Align, align), t.key+f.Name+" "+f.Type.key+";"
	}
	if n := len(fields); t.Size > 0 && fields[n-1].Type.Size == 0 {
		t.Size++ // Go pads, so that the address of the last field stays inside
	}
	t.Size, t.key = roundUp(t.Size, t.Align), t.key+"}"
	return t
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

var reflectKinds = map[reflect.Kind]Kind{
	reflect.Bool: Bool, reflect.Int: Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Uintptr: Uint64, reflect.Float32: Float32, reflect.Float64: Float64,
}

var basicKinds = map[types.BasicKind]Kind{
	types.Bool: Bool, types.Int: Int64, types.Int8: Int8, types.Int16: Int16, types.Int32: Int32, types.Int64: Int64,
	types.Uint: Uint64, types.Uint8: Uint8, types.Uint16: Uint16, types.Uint32: Uint32, types.Uint64: Uint64,
	types.Uintptr: Uint64, types.Float32: Float32, types.Float64: Float64,
}

// TypeOf returns the Type of plain data: a number, a bool, or an array or struct of those.
// For anything else it returns nil. A complex number is a struct of its two parts.
func TypeOf(r reflect.Type) *Type {
	var t Type
	switch kind, scalar := reflectKinds[r.Kind()]; {
	case scalar:
		t = *scalars[kind]
	case r.Kind() == reflect.Complex64 || r.Kind() == reflect.Complex128:
		part := scalars[Float32+Kind(r.Size()/16)]
		t = *structOf([]StructField{{Name: "re", Type: part}, {Name: "im", Type: part}})
	case r.Kind() == reflect.Array && TypeOf(r.Elem()) != nil:
		t = *arrayOf(r.Len(), TypeOf(r.Elem()))
	case r.Kind() == reflect.Struct:
		fields := make([]StructField, r.NumField())
		for i := range fields {
			if fields[i] = (StructField{Name: r.Field(i).Name, Type: TypeOf(r.Field(i).Type)}); fields[i].Type == nil {
				return nil
			}
		}
		t = *structOf(fields)
	default:
		return nil
	}
	if r.Name() != "" {
		t.Name = r.Name()
	}
	return &t
}

// typeOf converts t, as the function being inlined means it.
func (c *compiler) typeOf(t types.Type) *Type {
	t = types.Default(types.Unalias(t))
	if known, ok := c.frame.types[t]; ok {
		if known == nil {
			c.refuse("the recursive type %s: link values by their indexes in a slice", describe(t))
		}
		return known
	}
	c.frame.types[t] = nil
	c.frame.types[t] = c.convertType(t)
	return c.frame.types[t]
}

func (c *compiler) convertType(t types.Type) *Type {
	switch t := t.(type) {
	case *types.Basic:
		if kind, ok := basicKinds[t.Kind()]; ok {
			basic := *scalars[kind]
			basic.Name = t.Name()
			return &basic
		} else if t.Kind() == types.String || t.Kind() == types.UntypedNil {
			return &Type{Kind: staticKind, Name: t.Name(), key: t.Name()}
		} else if t.Info()&types.IsComplex != 0 {
			c.refuse("a complex number: use a struct of two floats")
		}
	case *types.Named:
		named := *c.typeOf(t.Underlying())
		named.Name, named.named, named.args = t.Obj().Name(), t, nil
		for arg := range t.TypeArgs().Types() {
			named.args = append(named.args, c.typeOf(arg))
		}
		return &named
	case *types.Pointer:
		if named, ok := types.Unalias(t.Elem()).(*types.Named); ok && isGPU(named.Obj(), "Buffer") {
			c.refuse("a buffer: take a slice as a parameter, and pass the buffer for it")
		}
		return pointerTo(c.typeOf(t.Elem()))
	case *types.Slice:
		return sliceOf(c.plain(t.Elem(), t))
	case *types.Array:
		return arrayOf(int(t.Len()), c.plain(t.Elem(), t))
	case *types.Struct:
		fields := make([]StructField, t.NumFields())
		for i := range fields {
			fields[i] = StructField{Name: t.Field(i).Name(), Type: c.typeOf(t.Field(i).Type())}
		}
		return structOf(fields)
	case *types.Signature:
		return &Type{Kind: staticKind, Name: "func", key: "func"}
	case *types.Map:
		c.refuse("a map: use a slice or an array")
	case *types.Chan:
		c.refuse("a channel: threads share data through buffers and gpu.Shared")
	case *types.Interface:
		c.refuse("an interface value: use a concrete type or a type parameter")
	}
	c.refuse("the type %s: use numbers, and arrays, structs and slices of them", describe(t))
	return nil
}

func (c *compiler) plain(elem, in types.Type) *Type {
	t := c.typeOf(elem)
	if !t.isPlain() {
		c.refuse("the type %s: elements must be numbers, or arrays or structs of them; use one flat slice and indexes", describe(in))
	}
	return t
}

func describe(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Name(), "main") })
}
