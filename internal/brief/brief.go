// Package brief writes any value as text of a bounded size.
package brief

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A value within both of these limits is shown whole.
const (
	wholeParts = 1000
	wholeBytes = 32 << 10
)

// What is shown of a value past them.
const (
	flatEdge    = 10  // elements at each end of a list of plain values
	nestedEdge  = 3   // and of a list of lists, maps or structs
	textEdge    = 500 // bytes at each end of a text
	elementEdge = 100 // and of a text inside another value
	maxDepth    = 10
	maxBytes    = 8 << 10 // after which nothing more is started
)

// Text is fmt.Sprint for a small value. Of a large or a cyclic one it shows the edges.
func Text(value any) string {
	v, isReflected := value.(reflect.Value)
	if !isReflected {
		v = reflect.ValueOf(value)
	}
	if v.Kind() == reflect.Func && !v.IsNil() && !formatsItself(v) {
		return v.Type().String()
	}
	prefix := ""
	if isFollowed(v) {
		prefix, v = "&", v.Elem()
	}
	if room := (allowance{wholeParts, wholeBytes}); !hasParts(v) || room.take(v, 0) {
		return shorten(fmt.Sprint(value), wholeBytes, textEdge)
	}
	w := writer{open: map[reference]bool{}}
	w.WriteString(prefix)
	w.value(v, flatEdge, 0)
	return w.String()
}

// isFollowed reports whether v is a pointer that fmt follows when it is the whole operand.
func isFollowed(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer && !v.IsNil() && !formatsItself(v) && v.Elem().Kind() != reflect.Interface && hasParts(v.Elem())
}

func formatsItself(v reflect.Value) bool {
	if !v.IsValid() || !v.CanInterface() {
		return false
	}
	t := v.Type()
	return t.Implements(reflect.TypeFor[fmt.Formatter]()) || t.Implements(reflect.TypeFor[fmt.Stringer]()) || t.Implements(reflect.TypeFor[error]())
}

// concrete returns what v holds if it is an interface or a reflect.Value, as fmt does.
func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.IsValid() && v.CanInterface() && v.Type() == reflect.TypeFor[reflect.Value]() {
		return v.Interface().(reflect.Value)
	}
	return v
}

// hasParts reports whether fmt would print v by printing what it holds.
func hasParts(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Struct, reflect.Interface:
		return !formatsItself(v)
	}
	return false
}

// An allowance is how much more a value may hold and still be shown whole.
type allowance struct{ parts, bytes int }

// take takes v out of the allowance, and reports whether it fits. It stops when that is spent, so it ends on a cycle too.
func (a *allowance) take(v reflect.Value, depth int) bool {
	if v = concrete(v); v.Kind() == reflect.String && !formatsItself(v) {
		a.bytes -= v.Len()
	}
	before := a.parts
	if hasParts(v) {
		for part := range partsOf(v) {
			if depth == wholeParts || !a.take(part, depth+1) {
				return false
			}
		}
	}
	if a.parts == before {
		a.parts-- // it is plain or empty
	}
	return a.parts >= 0 && a.bytes >= 0
}

func partsOf(v reflect.Value) func(yield func(reflect.Value) bool) {
	return func(yield func(reflect.Value) bool) {
		switch v.Kind() {
		case reflect.Struct:
			for i := 0; i < v.NumField() && yield(v.Field(i)); i++ {
			}
		case reflect.Map:
			for entry := v.MapRange(); entry.Next() && yield(entry.Key()) && yield(entry.Value()); {
			}
		case reflect.Interface:
			yield(v.Elem())
		default:
			for i := 0; i < v.Len() && yield(v.Index(i)); i++ {
			}
		}
	}
}

// shorten keeps only the edges of a text that is longer than limit.
func shorten(text string, limit, edge int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := edge, len(text)-edge
	for i := 0; i < utf8.UTFMax && !utf8.RuneStart(text[head]); i++ {
		head--
	}
	for i := 0; i < utf8.UTFMax && !utf8.RuneStart(text[tail]); i++ {
		tail++
	}
	return fmt.Sprintf("%s ... %s (%d bytes)", text[:head], text[tail:], len(text))
}

// A reference is a map or a slice, which can hold itself.
type reference struct {
	address uintptr
	length  int
	typ     reflect.Type
}

// A writer writes the edges of a large value.
type writer struct {
	strings.Builder
	open map[reference]bool // those that the value being written is inside
}

func (w *writer) value(v reflect.Value, edge, depth int) {
	v = concrete(v)
	if !hasParts(v) {
		w.WriteString(shorten(plain(v), 3*elementEdge, elementEdge))
		return
	}
	if depth == maxDepth {
		w.WriteString("...")
		return
	}
	if v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
		self := reference{v.Pointer(), v.Len(), v.Type()}
		if w.open[self] {
			w.WriteString("(cycle)")
			return
		}
		w.open[self] = true
		defer delete(w.open, self)
	}
	switch v.Kind() {
	case reflect.Interface:
		w.value(v.Elem(), edge, depth+1)
	case reflect.Struct:
		w.sequence("{", "}", v.NumField(), func(i int) { w.value(v.Field(i), edge, depth+1) })
	case reflect.Map:
		w.entries(v, edge, depth)
	default:
		w.list(v, edge, depth)
	}
}

// plain is the text of a value with no parts, inside another.
func plain(v reflect.Value) string {
	switch {
	case !v.IsValid():
		return "<nil>"
	case v.Kind() == reflect.String && !formatsItself(v):
		return v.String()
	case v.Kind() == reflect.Pointer && !v.IsNil() && !formatsItself(v):
		return fmt.Sprintf("%#x", v.Pointer())
	}
	return fmt.Sprint(v)
}

// sequence writes n items between brackets, or as many as there is room for.
func (w *writer) sequence(opening, closing string, n int, item func(i int)) {
	w.WriteString(opening)
	for i := range n {
		if i > 0 {
			w.WriteString(" ")
		}
		if w.Len() > maxBytes {
			w.WriteString("...")
			break
		}
		item(i)
	}
	w.WriteString(closing)
}

func (w *writer) list(v reflect.Value, edge, depth int) {
	n := v.Len()
	if n > 0 && hasParts(concrete(v.Index(0))) {
		edge = nestedEdge
	}
	if n <= 2*edge {
		w.sequence("[", "]", n, func(i int) { w.value(v.Index(i), edge, depth+1) })
		return
	}
	w.sequence("[", fmt.Sprintf("] (%d elements)", n), 2*edge+1, func(i int) {
		switch {
		case i < edge:
			w.value(v.Index(i), edge, depth+1)
		case i == edge:
			w.WriteString("...")
		default:
			w.value(v.Index(n-(2*edge+1-i)), edge, depth+1)
		}
	})
}

type entry struct{ key, value reflect.Value }

// entries writes those of a map that come first in the order of its keys.
func (w *writer) entries(v reflect.Value, edge, depth int) {
	var first []entry
	for it := v.MapRange(); it.Next(); {
		key := it.Key()
		if len(first) == 2*edge && compareKeys(key, first[len(first)-1].key) >= 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(first, key, func(e entry, key reflect.Value) int { return compareKeys(e.key, key) })
		first = slices.Insert(first, at, entry{key, it.Value()})
		first = first[:min(len(first), 2*edge)]
	}
	closing := "]"
	if len(first) < v.Len() {
		closing = fmt.Sprintf(" ...] (%d entries)", v.Len())
	}
	w.sequence("map[", closing, len(first), func(i int) {
		w.value(first[i].key, nestedEdge, depth+1)
		w.WriteString(":")
		w.value(first[i].value, nestedEdge, depth+1)
	})
}

func compareKeys(a, b reflect.Value) int {
	a, b = concrete(a), concrete(b)
	switch {
	case a.Kind() != b.Kind() || !a.IsValid():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Type() != b.Type():
		return cmp.Compare(a.Type().String(), b.Type().String())
	case a.Kind() == reflect.Struct || a.Kind() == reflect.Array:
		return slices.CompareFunc(slices.Collect(partsOf(a)), slices.Collect(partsOf(b)), compareKeys)
	}
	return cmp.Compare(plain(a), plain(b))
}
