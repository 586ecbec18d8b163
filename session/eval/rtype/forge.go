package rtype

import (
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// clone copies the descriptor of like under a new spelling.
// The collector does not look inside a clone, so whatever it points to is registered.
func clone(like reflect.Type, spelling, pkgPath string) *header {
	size, params := descriptorSize(like.Kind()), uintptr(0)
	if like.Kind() == reflect.Func {
		params = uintptr(like.NumIn() + like.NumOut())
	}
	toMethods := unsafe.Sizeof(uncommon{}) + params*word
	h := (*header)(allocate(size + toMethods))

	*h = *headerOf(like)
	h.flags = h.flags&^(flagExtraStar|flagNamed) | flagUncommon
	h.str, h.ptrToThis = registerName(spelling, ""), 0
	h.hash = crc32.ChecksumIEEE([]byte(spelling))
	*h.uncommon() = uncommon{pkgPath: registerName(pkgPath, ""), offset: uint32(toMethods)}
	h.define(like)
	return h
}

func (h *header) uncommon() *uncommon {
	return (*uncommon)(unsafe.Add(unsafe.Pointer(h), descriptorSize(h.reflectType().Kind())))
}

// define gives h the elements, fields or parameters of underlying, which has h's layout.
func (h *header) define(underlying reflect.Type) {
	registerType(underlying)
	words := func(h *header) []uintptr {
		all := unsafe.Slice((*uintptr)(unsafe.Pointer(h)), descriptorSize(underlying.Kind())/word)
		return all[unsafe.Sizeof(*h)/word:]
	}
	copy(words(h), words(headerOf(underlying)))
	if underlying.Kind() == reflect.Func {
		params := slices.AppendSeq(slices.Collect(underlying.Ins()), underlying.Outs())
		room := unsafe.Slice((**header)(unsafe.Add(unsafe.Pointer(h.uncommon()), unsafe.Sizeof(uncommon{}))), len(params))
		for i, param := range params {
			room[i] = headerOf(param)
		}
	}
}

// declare makes a type that can be referred to before it is defined, and its pointer type.
func declare(layout reflect.Type, spelling, pkgPath string) (value, pointer *header) {
	value = clone(layout, spelling, pkgPath)
	pointer = clone(reflect.TypeFor[*byte](), "*"+spelling, pkgPath)
	(*pointerDescriptor)(unsafe.Pointer(pointer)).elem = value
	value.ptrToThis = register(unsafe.Pointer(pointer))
	return value, pointer
}

// structOf is reflect.StructOf for any embedded fields. It promotes no methods.
func structOf(fields []reflect.StructField) reflect.Type {
	plain := slices.Clone(fields)
	for i := range plain {
		plain[i].Anonymous = false
	}
	base := reflect.StructOf(plain)
	if !slices.ContainsFunc(fields, func(f reflect.StructField) bool { return f.Anonymous }) {
		return base
	}
	spelling := base.String()
	entries := slices.Clone((*structDescriptor)(unsafe.Pointer(headerOf(base))).fields)
	for i, f := range fields {
		if f.Anonymous {
			entries[i].name = encodeName(f.Name, string(f.Tag), "", nameEmbedded)
			spelling = strings.Replace(spelling, " "+f.Name+" "+f.Type.String(), " "+f.Type.String(), 1)
		}
	}
	register(unsafe.Pointer(&entries[0]))
	h := clone(base, spelling, "")
	(*structDescriptor)(unsafe.Pointer(h)).fields = entries
	return h.reflectType()
}

// interfaceOf makes an interface type that has methods.
func interfaceOf(methods []method) reflect.Type {
	sortMethods(methods)
	entries, spellings := make([]interfaceEntry, len(methods)), make([]string, len(methods))
	for i, m := range methods {
		entries[i] = interfaceEntry{registerName(m.name, m.pkgPath), registerType(m.signature)}
		spellings[i] = m.name + strings.TrimPrefix(m.signature.String(), "func")
	}
	register(unsafe.Pointer(&entries[0]))
	h := clone(reflect.TypeFor[error](), "interface { "+strings.Join(spellings, "; ")+" }", "")
	(*interfaceDescriptor)(unsafe.Pointer(h)).methods = entries
	return h.reflectType()
}

// Reinterpret returns v's bits as a value of type t, which has the same layout.
func Reinterpret(v reflect.Value, t reflect.Type) reflect.Value {
	if v.Type() == t {
		return v
	}
	result := reflect.New(t)
	if t.Kind() == reflect.Interface && !v.IsNil() && v.Elem().Type().Implements(t) {
		result.Elem().Set(v.Elem()) // the method table is particular to the interface type
	} else {
		reflect.NewAt(v.Type(), result.UnsafePointer()).Elem().Set(v)
	}
	return result.Elem()
}
