package image

import (
	"bufio"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/session/eval/rt"
)

// An image is: the types' names; each region's type and count; each map's type;
// the variables; the regions' contents; the maps' entries. Both ends are one binary.
type writer struct {
	*gatherer
	out      *bufio.Writer // which keeps its first error for Flush
	regions  []region
	mapIDs   map[unsafe.Pointer]int
	specials map[any]int
}

// Write writes those of variables that are plain data, and returns the names of the others.
func Write(out io.Writer, host Host, variables []Variable) (skipped []string, err error) {
	g := &gatherer{host: host, flat: flatness{}, types: map[reflect.Type]int{}, kept: newFindings()}
	variables = slices.DeleteFunc(slices.Clone(variables), func(v Variable) bool {
		err := g.gather(v.Value)
		if err != nil {
			skipped = append(skipped, v.Name)
		}
		return err != nil
	})
	w := &writer{gatherer: g, out: bufio.NewWriter(out), mapIDs: map[unsafe.Pointer]int{}, specials: map[any]int{}}
	if w.regions, err = g.merged(); err != nil {
		return nil, err
	}
	w.number(len(g.names))
	for _, name := range g.names {
		w.text(name)
	}
	w.number(len(w.regions))
	for _, r := range w.regions {
		w.number(g.types[r.typ], r.count)
	}
	var maps []reflect.Value
	w.number(len(g.kept.maps))
	for id, m := range g.kept.maps {
		w.mapIDs[id], maps = len(maps), append(maps, m)
		w.number(g.types[m.Type()])
	}
	w.number(len(variables))
	for _, v := range variables {
		w.text(v.Name)
		w.number(g.types[v.Value.Type()])
		w.address(unsafe.Pointer(v.Value.UnsafeAddr()), v.Value.Type().Size())
	}
	for _, r := range w.regions {
		w.region(r)
	}
	for _, m := range maps {
		w.number(m.Len())
		for key, value := range m.Seq2() {
			w.value(rt.Copy(key))
			w.value(rt.Copy(value))
		}
	}
	return skipped, w.out.Flush()
}

func (w *writer) raw(b []byte) { _, _ = w.out.Write(b) }

func (w *writer) number(numbers ...int) {
	for _, n := range numbers {
		w.raw(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(n)))
	}
}

func (w *writer) text(s string) {
	w.number(len(s))
	_, _ = w.out.WriteString(s)
}

// address writes the number of a region from 1 and an offset, or 0 for memory of no size.
func (w *writer) address(p unsafe.Pointer, size uintptr) {
	if size == 0 {
		w.number(0)
		return
	}
	i, _ := slices.BinarySearchFunc(w.regions, uintptr(p), func(r region, p uintptr) int {
		if r.end() <= p {
			return -1
		}
		return 1
	})
	w.number(i+1, int(uintptr(p)-uintptr(w.regions[i].start)))
}

func (w *writer) region(r region) {
	if w.flat.of(r.typ) {
		w.raw(bytesAt(r.start, r.size()))
		return
	}
	for i := range r.count {
		w.value(r.at(i))
	}
}

func (w *writer) value(v reflect.Value) {
	t := v.Type()
	switch {
	case w.flat.of(t):
		w.raw(bytesAt(unsafe.Pointer(v.UnsafeAddr()), t.Size()))
		return
	case t.Kind() == reflect.String:
		w.text(v.String())
		return
	case isWalked(t, w.host):
		walk(v, w.value)
		return
	case v.IsZero():
		w.number(0)
		return
	}
	switch w.number(1); {
	case w.host.IsSpecial(t):
		key := specialKey(v)
		if id, ok := w.specials[key]; ok {
			w.number(id)
		} else {
			w.number(len(w.specials))
			w.specials[key] = len(w.specials)
			w.text(string(w.kept.specials[key]))
		}
	case t.Kind() == reflect.Pointer:
		w.address(v.UnsafePointer(), t.Elem().Size())
	case t.Kind() == reflect.Slice:
		w.address(v.UnsafePointer(), uintptr(v.Cap())*t.Elem().Size())
		w.number(v.Len(), v.Cap())
	case t.Kind() == reflect.Map:
		w.number(w.mapIDs[v.UnsafePointer()])
	default:
		w.number(w.types[v.Elem().Type()])
		w.value(rt.Copy(v.Elem()))
	}
}

// isWalked reports whether a value of t is written as its parts, with nothing before them.
func isWalked(t reflect.Type, host Host) bool {
	isPlainStruct := t.Kind() == reflect.Struct && !isOpaque(t) && !host.IsSpecial(t)
	return t.Kind() == reflect.Array || isPlainStruct
}

func walk(v reflect.Value, visit func(reflect.Value)) {
	if v.Kind() == reflect.Array {
		for i := range v.Len() {
			visit(v.Index(i))
		}
		return
	}
	for i := range v.NumField() {
		visit(field(v, i))
	}
}
