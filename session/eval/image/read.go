package image

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"unsafe"
)

type reader struct {
	host     Host
	in       *bufio.Reader
	flat     flatness
	types    []reflect.Type
	regions  []region
	maps     []reflect.Value
	specials []reflect.Value
}

// A failure carries an error out of the reader.
type failure struct{ err error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// Read returns all the variables of an image, or an error.
func Read(in io.Reader, host Host) (variables []Variable, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			variables, err = nil, r.err
		default:
			variables, err = nil, fmt.Errorf("the saved variables are damaged: %v", r)
		}
	}()
	r := &reader{host: host, in: bufio.NewReader(in), flat: flatness{}}
	for range r.number() {
		r.types = append(r.types, must(host.Type(r.text())))
	}
	for range r.number() {
		t, count := r.types[r.number()], r.number()
		r.regions = append(r.regions, region{reflect.MakeSlice(reflect.SliceOf(t), count, count).UnsafePointer(), t, count})
	}
	for range r.number() {
		r.maps = append(r.maps, reflect.MakeMap(r.types[r.number()]))
	}
	for range r.number() {
		name, t := r.text(), r.types[r.number()]
		variables = append(variables, Variable{name, reflect.NewAt(t, r.address()).Elem()})
	}
	for _, region := range r.regions {
		if r.flat.of(region.typ) {
			must(io.ReadFull(r.in, bytesAt(region.start, region.size())))
			continue
		}
		for i := range region.count {
			r.value(region.at(i))
		}
	}
	for _, m := range r.maps {
		for range r.number() {
			m.SetMapIndex(r.fresh(m.Type().Key()), r.fresh(m.Type().Elem()))
		}
	}
	return variables, nil
}

func (r *reader) number() int { return int(must(binary.ReadUvarint(r.in))) }

func (r *reader) text() string {
	b := make([]byte, r.number())
	must(io.ReadFull(r.in, b))
	return string(b)
}

func (r *reader) address() unsafe.Pointer {
	if i := r.number(); i > 0 {
		return unsafe.Add(r.regions[i-1].start, r.number())
	}
	return unsafe.Pointer(new(uint64))
}

func (r *reader) fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	r.value(v)
	return v
}

func (r *reader) value(v reflect.Value) {
	switch t := v.Type(); {
	case r.flat.of(t):
		must(io.ReadFull(r.in, bytesAt(unsafe.Pointer(v.UnsafeAddr()), t.Size())))
	case t.Kind() == reflect.String:
		v.SetString(r.text())
	case isWalked(t, r.host):
		walk(v, r.value)
	case r.number() == 0:
	case r.host.IsSpecial(t):
		id := r.number()
		if id == len(r.specials) {
			r.specials = append(r.specials, must(r.host.Import(t, []byte(r.text()))))
		}
		v.Set(r.specials[id].Convert(t))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.NewAt(t.Elem(), r.address()))
	case t.Kind() == reflect.Slice:
		start, length, capacity := r.address(), r.number(), r.number()
		v.Set(reflect.SliceAt(t.Elem(), start, capacity).Slice(0, length))
	case t.Kind() == reflect.Map:
		*(*unsafe.Pointer)(unsafe.Pointer(v.UnsafeAddr())) = r.maps[r.number()].UnsafePointer()
	default:
		v.Set(r.fresh(r.types[r.number()]))
	}
}
