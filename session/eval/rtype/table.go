// Package rtype gives the types of go/types their run-time counterparts.
//
// A type declared in a cell becomes a real Go type, with its name, layout and
// methods, so compiled code (fmt, errors, sort, encoding/json) treats it like
// any other. reflect cannot make such types, so the package writes their
// descriptors itself.
package rtype

import (
	"go/ast"
	"go/types"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unsafe"
)

// Unsupported is the panic value for a valid program that cannot be run.
type Unsupported string

func (u Unsupported) Error() string { return string(u) + ": not supported" }

// A Table holds the run-time types of one session. It is not safe for concurrent use.
type Table struct {
	compiled  func(pkgPath, name string) reflect.Type
	forged    map[string]reflect.Type
	sources   map[reflect.Type]types.Type
	instances map[*types.TypeName]instance

	identities sync.Map // of each forged type
}

// An instance is the type arguments of the generic function around a local type.
type instance struct{ key, spelling string }

// NewTable returns an empty table. compiled finds the types that are in the binary, or returns nil.
func NewTable(compiled func(pkgPath, name string) reflect.Type) *Table {
	return &Table{
		compiled: compiled, forged: map[string]reflect.Type{},
		sources: map[reflect.Type]types.Type{}, instances: map[*types.TypeName]instance{},
	}
}

// Source returns the type from which a named type was made, or nil if it was not made here.
func (t *Table) Source(r reflect.Type) types.Type { return t.sources[r] }

// SameIdentity reports whether a and b are editions of one type. It is safe for concurrent use.
func (t *Table) SameIdentity(a, b reflect.Type) bool {
	if a == b || a.Kind() != b.Kind() {
		return a == b
	}
	if a.Name() == "" && b.Name() == "" && (a.Kind() == reflect.Pointer || a.Kind() == reflect.Slice) {
		return t.SameIdentity(a.Elem(), b.Elem())
	}
	if a.String() != b.String() {
		return false
	}
	first, _ := t.identities.Load(a)
	second, _ := t.identities.Load(b)
	return first != nil && first == second
}

// A View converts the types from one run of the type checker.
type View struct {
	table             *Table
	method            MethodSource
	identity, edition keyer
	converted         map[types.Type]reflect.Type
	generic           ast.Node
	typeArgs          instance
}

// A MethodSource supplies method m of recv as a function of the given signature, receiver first.
type MethodSource func(recv types.Type, m *types.Func, signature reflect.Type) reflect.Value

// NewView returns a view whose caches are dropped with it.
func (t *Table) NewView(method MethodSource) *View {
	v := &View{table: t, method: method, converted: map[types.Type]reflect.Type{}}
	v.identity = keyer{v, false, map[*types.Named]string{}}
	v.edition = keyer{v, true, map[*types.Named]string{}}
	return v
}

// Identity returns a string that is equal for two types exactly when they have the same definition.
// Adding a method to a type keeps its identity but gives it a new run-time type: a new edition.
func (v *View) Identity(t types.Type) string { return v.identity.key(t) }

// Edition is Identity, but tells editions apart.
func (v *View) Edition(t types.Type) string { return v.edition.key(t) }

// Within says that the types declared inside fn belong to its instance with these type arguments.
func (v *View) Within(fn ast.Node, typeArgs []types.Type) {
	var in instance
	for _, arg := range typeArgs {
		in.key += "," + v.Identity(arg)
	}
	in.spelling = v.Spell(typeArgs)
	v.generic, v.typeArgs = fn, in
}

func (v *View) instanceOf(local *types.TypeName) instance {
	if v.generic != nil && local.Parent() == nil && v.generic.Pos() <= local.Pos() && local.Pos() < v.generic.End() {
		if _, ok := v.table.instances[local]; !ok {
			v.table.instances[local] = v.typeArgs
		}
	}
	return v.table.instances[local]
}

// Spell writes type arguments as the compiler does in a type's name: "[int,main.P]".
func (v *View) Spell(typeArgs []types.Type) string {
	if len(typeArgs) == 0 {
		return ""
	}
	names := make([]string, len(typeArgs))
	for i, arg := range typeArgs {
		r := v.Type(arg)
		if names[i] = r.String(); r.PkgPath() != "" {
			names[i] = r.PkgPath() + "." + r.Name()
		}
	}
	return "[" + strings.Join(names, ",") + "]"
}

var basics = map[types.BasicKind]reflect.Type{
	types.Bool: reflect.TypeFor[bool](), types.String: reflect.TypeFor[string](),
	types.Int: reflect.TypeFor[int](), types.Int8: reflect.TypeFor[int8](), types.Int16: reflect.TypeFor[int16](),
	types.Int32: reflect.TypeFor[int32](), types.Int64: reflect.TypeFor[int64](),
	types.Uint: reflect.TypeFor[uint](), types.Uint8: reflect.TypeFor[uint8](), types.Uint16: reflect.TypeFor[uint16](),
	types.Uint32: reflect.TypeFor[uint32](), types.Uint64: reflect.TypeFor[uint64](), types.Uintptr: reflect.TypeFor[uintptr](),
	types.Float32: reflect.TypeFor[float32](), types.Float64: reflect.TypeFor[float64](),
	types.Complex64: reflect.TypeFor[complex64](), types.Complex128: reflect.TypeFor[complex128](),
	types.UnsafePointer: reflect.TypeFor[unsafe.Pointer](), types.UntypedNil: reflect.TypeFor[any](),
}

var directions = map[types.ChanDir]reflect.ChanDir{
	types.SendRecv: reflect.BothDir, types.SendOnly: reflect.SendDir, types.RecvOnly: reflect.RecvDir,
}

// Type returns the run-time type of t, which has no type parameters left in it.
func (v *View) Type(t types.Type) reflect.Type {
	t = types.Default(types.Unalias(t))
	r, ok := v.converted[t]
	if !ok {
		r = v.convert(t)
		v.converted[t] = r
	}
	return r
}

func (v *View) convert(t types.Type) reflect.Type {
	switch t := t.(type) {
	case *types.Basic:
		return basics[t.Kind()]
	case *types.Named:
		return v.named(t)
	case *types.Pointer:
		return reflect.PointerTo(v.Type(t.Elem()))
	case *types.Slice:
		return reflect.SliceOf(v.Type(t.Elem()))
	case *types.Array:
		return reflect.ArrayOf(int(t.Len()), v.Type(t.Elem()))
	case *types.Map:
		return reflect.MapOf(v.Type(t.Key()), v.Type(t.Elem()))
	case *types.Chan:
		return reflect.ChanOf(directions[t.Dir()], v.Type(t.Elem()))
	case *types.Signature:
		return FuncOf(v.Tuple(t.Params()), v.Tuple(t.Results()), t.Variadic())
	case *types.Struct:
		return v.unnamedStruct(t)
	case *types.Interface:
		return v.unnamedInterface(t)
	}
	panic(Unsupported("the type " + t.String()))
}

// FuncOf is reflect.FuncOf with its limit stated.
func FuncOf(in, out []reflect.Type, variadic bool) reflect.Type {
	if len(in)+len(out) > 128 {
		panic(Unsupported("a function with more than 120 parameters, results and captured variables"))
	}
	return reflect.FuncOf(in, out, variadic)
}

// Tuple converts each member of t.
func (v *View) Tuple(t *types.Tuple) []reflect.Type {
	var all []reflect.Type
	for member := range t.Variables() {
		all = append(all, v.Type(member.Type()))
	}
	return all
}

func pkgPathOf(member types.Object) string {
	if member.Exported() || member.Pkg() == nil {
		return ""
	}
	return member.Pkg().Path()
}

func (v *View) structure(t *types.Struct) reflect.Type {
	fields := make([]reflect.StructField, t.NumFields())
	for i := range fields {
		f := t.Field(i)
		fields[i] = reflect.StructField{
			Name: f.Name(), PkgPath: pkgPathOf(f), Type: v.Type(f.Type()), Tag: reflect.StructTag(t.Tag(i)), Anonymous: f.Embedded(),
		}
	}
	return structOf(fields)
}

func (v *View) unnamedStruct(t *types.Struct) reflect.Type {
	for f := range t.Fields() {
		if f.Embedded() {
			if r, ok := v.table.forged[v.edition.key(t)]; ok {
				return r
			}
			return v.forge(t, v.structure(t).String(), "")
		}
	}
	return v.structure(t)
}

func (v *View) unnamedInterface(t *types.Interface) reflect.Type {
	if t.NumMethods() == 0 {
		return reflect.TypeFor[any]()
	}
	var methods []method
	for m := range t.Methods() {
		methods = append(methods, method{name: m.Name(), pkgPath: pkgPathOf(m), signature: v.Type(m.Type())})
	}
	key := v.edition.key(t)
	if v.table.forged[key] == nil {
		v.table.forged[key] = interfaceOf(methods)
	}
	return v.table.forged[key]
}

func (v *View) named(t *types.Named) reflect.Type {
	obj := t.Obj()
	if obj.Pkg() == nil {
		return reflect.TypeFor[error]()
	}
	if r, ok := v.table.forged[v.edition.key(t)]; ok {
		return r
	}
	name := obj.Name() + v.instanceOf(obj).spelling + v.Spell(TypeArgs(t))
	if !IsUser(obj) {
		if r := v.table.compiled(obj.Pkg().Path(), name); r != nil {
			return r
		}
	}
	return v.forge(t, obj.Pkg().Name()+"."+name, obj.Pkg().Path())
}

// TypeArgs lists the type arguments of t.
func TypeArgs(t *types.Named) []types.Type {
	var args []types.Type
	for arg := range t.TypeArgs().Types() {
		args = append(args, arg)
	}
	return args
}

// forge declares t with its layout alone, so that its definition and methods may refer to it.
func (v *View) forge(t types.Type, spelling, pkgPath string) reflect.Type {
	key := v.edition.key(t)
	if r, ok := v.table.forged[key]; ok {
		return r // reached again through its own type arguments or fields
	}
	onPointer := types.NewMethodSet(types.NewPointer(t))
	value, pointer := declare(layout(t), spelling, pkgPath, onPointer.Len())
	if pkgPath != "" {
		value.flags |= flagNamed
	}
	r := value.reflectType()
	v.table.forged[key], v.table.sources[r] = r, t
	v.table.identities.Store(r, v.Identity(t))

	defined := false
	defer func() {
		if !defined {
			delete(v.table.forged, key)
		}
	}()
	if s, ok := t.Underlying().(*types.Struct); ok {
		value.define(v.structure(s))
	} else {
		value.define(v.Type(t.Underlying()))
	}
	if onPointer.Len() > 0 {
		setMethods(value, pointer, v.methods(t, r), v.methods(types.NewPointer(t), pointer.reflectType()))
	}
	defined = true
	return r
}

func (v *View) methods(recv types.Type, r reflect.Type) []method {
	var methods []method
	for selection := range types.NewMethodSet(recv).Methods() {
		m := selection.Obj().(*types.Func)
		s := m.Signature()
		withReceiver := FuncOf(append([]reflect.Type{r}, v.Tuple(s.Params())...), v.Tuple(s.Results()), s.Variadic())
		methods = append(methods, method{m.Name(), pkgPathOf(m), v.Type(s), v.method(recv, m, withReceiver)})
	}
	return methods
}

// layout returns a type with the size, pointers and comparison of t that refers to no named type.
func layout(t types.Type) reflect.Type {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return basics[t.Kind()]
	case *types.Array:
		return reflect.ArrayOf(int(t.Len()), layout(t.Elem()))
	case *types.Struct:
		fields := make([]reflect.StructField, t.NumFields())
		for i := range fields {
			fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: layout(t.Field(i).Type())}
		}
		return reflect.StructOf(fields)
	case *types.Interface:
		if t.NumMethods() == 0 {
			return reflect.TypeFor[any]()
		}
		return reflect.TypeFor[error]()
	case *types.Signature:
		bytes := make([]reflect.Type, t.Params().Len()+t.Results().Len())
		for i := range bytes {
			bytes[i] = reflect.TypeFor[byte]()
		}
		return FuncOf(bytes, nil, false)
	case *types.Slice:
		return reflect.TypeFor[[]byte]()
	case *types.Map:
		return reflect.TypeFor[map[int]int]()
	case *types.Chan:
		return reflect.TypeFor[chan int]()
	}
	return reflect.TypeFor[*byte]()
}
