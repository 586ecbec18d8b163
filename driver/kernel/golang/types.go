package golang

import (
	"go/types"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

// These kinds exist only while compiling.
const (
	sliceKind  = kernel.FrontEndKinds + iota
	groupKind  // a struct that holds more than plain data
	staticKind // a function, a string, or a pointer to a slice or a group
)

// The keys of the static types that are not pointers.
const (
	functionKey = "func"
	stringKey   = "string"
	nilKey      = "untyped nil"
)

var (
	boolType, intType, uintType = kernel.Scalar(kernel.Bool), kernel.Scalar(kernel.Int64), kernel.Scalar(kernel.Uint64)
	functionType                = &kernel.Type{Kind: staticKind, Name: functionKey, Key: functionKey}
)

// A namedType is where the methods of a type are found.
type namedType struct {
	*types.Named
	args []*kernel.Type
}

func pointerTo(elem *kernel.Type) *kernel.Type {
	t := kernel.PointerTo(elem)
	if !elem.IsPlain() {
		t.Kind = staticKind
	}
	return t
}

func sliceOf(elem *kernel.Type) *kernel.Type {
	fields := []kernel.StructField{{Type: pointerTo(elem)}, {Name: "len", Type: intType}, {Name: "cap", Type: intType}}
	return &kernel.Type{Kind: sliceKind, Elem: elem, Fields: fields, Name: "[]" + elem.Name, Key: "[]" + elem.Key}
}

func structOf(fields []kernel.StructField) *kernel.Type {
	t := kernel.StructOf(fields)
	for _, f := range fields {
		if !f.Type.IsPlain() {
			t.Kind = groupKind
		}
	}
	return t
}

var basicKinds = map[types.BasicKind]kernel.Kind{
	types.Bool: kernel.Bool, types.Float32: kernel.Float32, types.Float64: kernel.Float64,
	types.Int: kernel.Int64, types.Int8: kernel.Int8, types.Int16: kernel.Int16, types.Int32: kernel.Int32, types.Int64: kernel.Int64,
	types.Uint: kernel.Uint64, types.Uint8: kernel.Uint8, types.Uint16: kernel.Uint16, types.Uint32: kernel.Uint32, types.Uint64: kernel.Uint64,
	types.Uintptr: kernel.Uint64,
}

func isOwn(pkg *types.Package) bool { return strings.HasPrefix(pkg.Path(), GPUPath) }

// typeOf converts t, as the function being inlined means it.
func (c *compiler) typeOf(t types.Type) *kernel.Type {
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

func (c *compiler) convertType(t types.Type) *kernel.Type {
	switch t := t.(type) {
	case *types.Basic:
		if kind, ok := basicKinds[t.Kind()]; ok {
			basic := *kernel.Scalar(kind)
			basic.Name = t.Name()
			return &basic
		}
		switch t.Kind() {
		case types.String, types.UntypedNil:
			return &kernel.Type{Kind: staticKind, Name: t.Name(), Key: t.Name()}
		case types.Complex64:
			return complexType(kernel.Scalar(kernel.Float32))
		case types.Complex128:
			return complexType(kernel.Scalar(kernel.Float64))
		}
	case *types.Named:
		named := *c.typeOf(t.Underlying())
		named.Name = t.Obj().Name()
		origin := namedType{Named: t}
		for arg := range t.TypeArgs().Types() {
			origin.args = append(origin.args, c.typeOf(arg))
		}
		c.named[&named] = origin
		return &named
	case *types.Pointer:
		if named, ok := types.Unalias(t.Elem()).(*types.Named); ok && isGPU(named.Obj(), "Buffer") {
			c.refuse("a buffer: take a slice as a parameter, and pass the buffer for it")
		}
		return pointerTo(c.typeOf(t.Elem()))
	case *types.Slice:
		return sliceOf(c.plain(t.Elem(), t))
	case *types.Array:
		return kernel.ArrayOf(int(t.Len()), c.plain(t.Elem(), t))
	case *types.Struct:
		fields := make([]kernel.StructField, t.NumFields())
		for i := range fields {
			fields[i] = kernel.StructField{Name: t.Field(i).Name(), Type: c.typeOf(t.Field(i).Type())}
		}
		return structOf(fields)
	case *types.Signature:
		return functionType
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

func (c *compiler) plain(elem, in types.Type) *kernel.Type {
	t := c.typeOf(elem)
	if !t.IsPlain() {
		c.refuse("the type %s: elements must be numbers, or arrays or structs of them; use one flat slice and indexes", describe(in))
	}
	return t
}

func describe(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Name(), "main") })
}
