package image

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/session/eval/rt"
)

// findings are what some variables reach.
type findings struct {
	regions  map[region]bool
	maps     map[unsafe.Pointer]reflect.Value
	specials map[any][]byte
}

func newFindings() findings {
	return findings{map[region]bool{}, map[unsafe.Pointer]reflect.Value{}, map[any][]byte{}}
}

// specialKey identifies a special value, which may be a function.
func specialKey(v reflect.Value) any {
	if v.Kind() == reflect.Func {
		return *(*unsafe.Pointer)(unsafe.Pointer(v.UnsafeAddr()))
	}
	return v.Interface()
}

type gatherer struct {
	host  Host
	flat  flatness
	types map[reflect.Type]int
	names []string
	kept  findings
	found findings // by the variable at hand, and dropped if it cannot be saved
	work  []func() error
}

// gather adds all that v reaches, or nothing.
func (g *gatherer) gather(v reflect.Value) error {
	g.found, g.work = newFindings(), nil
	err := g.region(region{unsafe.Pointer(v.UnsafeAddr()), v.Type(), 1})
	for err == nil && len(g.work) > 0 { // not by recursion: a list may be long
		next := g.work[len(g.work)-1]
		g.work = g.work[:len(g.work)-1]
		err = next()
	}
	if err == nil {
		maps.Copy(g.kept.regions, g.found.regions)
		maps.Copy(g.kept.maps, g.found.maps)
		maps.Copy(g.kept.specials, g.found.specials)
	}
	return err
}

func (g *gatherer) name(t reflect.Type) error {
	if _, ok := g.types[t]; ok {
		return nil
	}
	name, err := g.host.TypeName(t)
	if err == nil {
		g.types[t], g.names = len(g.names), append(g.names, name)
	}
	return err
}

func (g *gatherer) region(r region) error {
	if g.kept.regions[r] || g.found.regions[r] {
		return nil
	}
	if g.found.regions[r] = true; !g.flat.of(r.typ) {
		g.work = append(g.work, func() (err error) {
			for i := 0; i < r.count && err == nil; i++ {
				err = g.value(r.at(i))
			}
			return err
		})
	}
	return g.name(r.typ)
}

func (g *gatherer) value(v reflect.Value) (err error) {
	t := v.Type()
	switch {
	case g.flat.of(t) || t.Kind() == reflect.String || v.IsZero():
		return nil
	case isHandle(t):
		return errNotPlain
	case g.host.IsSpecial(t):
		if key := specialKey(v); g.kept.specials[key] == nil && g.found.specials[key] == nil {
			g.found.specials[key], err = g.host.Export(v)
		}
		return err
	case isOpaque(t):
		return errNotPlain
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.region(region{v.UnsafePointer(), t.Elem(), 1})
	case reflect.Slice:
		return g.region(region{v.UnsafePointer(), t.Elem(), v.Cap()})
	case reflect.Interface:
		return cmp.Or(g.name(v.Elem().Type()), g.value(rt.Copy(v.Elem())))
	case reflect.Map:
		return g.entries(v)
	case reflect.Array:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = g.value(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = g.value(field(v, i))
		}
	default:
		return errNotPlain
	}
	return err
}

func (g *gatherer) entries(m reflect.Value) error {
	if id := m.UnsafePointer(); !g.kept.maps[id].IsValid() && !g.found.maps[id].IsValid() {
		g.found.maps[id] = m
		g.work = append(g.work, func() (err error) {
			for entries := m.MapRange(); err == nil && entries.Next(); {
				err = cmp.Or(g.value(rt.Copy(entries.Key())), g.value(rt.Copy(entries.Value())))
			}
			return err
		})
	}
	return g.name(m.Type())
}

// merged returns the regions in order of address, with those that overlap made one.
func (g *gatherer) merged() (regions []region, err error) {
	sorted := slices.SortedFunc(maps.Keys(g.kept.regions), func(a, b region) int {
		return cmp.Or(cmp.Compare(uintptr(a.start), uintptr(b.start)), cmp.Compare(b.size(), a.size()), cmp.Compare(b.typ.Size(), a.typ.Size()))
	})
	for _, r := range sorted {
		last := len(regions) - 1
		switch {
		case r.size() == 0:
		case last < 0 || uintptr(r.start) >= regions[last].end():
			regions = append(regions, r)
		case r.end() > regions[last].end():
			// Rows of one element type, or of arrays of it, stick out of each other.
			outer := &regions[last]
			for outer.typ.Kind() == reflect.Array {
				outer.typ, outer.count = outer.typ.Elem(), outer.count*outer.typ.Len()
			}
			outer.count = int((r.end() - uintptr(outer.start) + outer.typ.Size() - 1) / outer.typ.Size())
			err = cmp.Or(err, g.name(outer.typ))
		}
	}
	return regions, err
}
