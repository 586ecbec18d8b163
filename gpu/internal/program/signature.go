package program

import (
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// Signature writes a function's type so that the instances of a generic function differ. Package generate writes the same text from the source.
//
// A named type is written without its type arguments, whose spelling is the compiler's own, and with what it is made of.
func Signature(t reflect.Type) string { return Spelling{}.structure(t) }

// A Spelling is one Signature being written. It counts how often each named type has been spelled out, to end the text of one that refers to itself.
type Spelling map[string]int

// Named writes a named type.
func (s Spelling) Named(name string, structure func() string) string {
	const mostInstances = 8 // of one generic type
	if s[name]++; name == "gpu.Thread" || s[name] > mostInstances {
		return name
	}
	return name + "=" + structure()
}

// Function writes a function type.
func (Spelling) Function(params, results []string) string {
	return strings.TrimSpace("func(" + strings.Join(params, ", ") + ") " + strings.Join(results, ", "))
}

func (s Spelling) text(t reflect.Type) string {
	if t.PkgPath() == "" {
		return s.structure(t)
	}
	name, _, _ := strings.Cut(t.String(), "[")
	return s.Named(name, func() string { return s.structure(t) })
}

func (s Spelling) texts(list iter.Seq[reflect.Type]) (texts []string) {
	for t := range list {
		texts = append(texts, s.text(t))
	}
	return texts
}

func (s Spelling) structure(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + s.text(t.Elem())
	case reflect.Slice:
		return "[]" + s.text(t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.text(t.Elem()))
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+s.text(field.Type))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case reflect.Func:
		return s.Function(s.texts(t.Ins()), s.texts(t.Outs()))
	case reflect.Interface, reflect.Map, reflect.Chan:
		return "?" // no device has them
	}
	return t.Kind().String()
}
