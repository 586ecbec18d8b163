package stored

import "reflect"

// HoldsBuffer reports whether there is a buffer anywhere in the addressable v.
func HoldsBuffer(v reflect.Value) bool { return search(v, func(reflect.Value) bool { return true }) }

// Buffers lists the buffers that are anywhere in the addressable v.
func Buffers(v reflect.Value) (found []reflect.Value) {
	search(v, func(holder reflect.Value) bool {
		if holder.Kind() == reflect.Struct {
			found = append(found, holder.Addr())
		}
		return false
	})
	return found
}

// search gives visit each buffer, and each channel that may hold one, until that returns true. It reports whether it did.
func search(v reflect.Value, visit func(reflect.Value) bool) bool {
	possible, seen := possibilities{}, map[reference]bool{}
	var work []reflect.Value // not by recursion: a list may be long
	add := func(v reflect.Value) {
		if possible.of(v.Type()) && !v.IsZero() {
			work = append(work, v)
		}
	}
	for add(v); len(work) > 0; {
		v, work = work[len(work)-1], work[:len(work)-1]
		if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
			if seen[referenceTo(v)] {
				continue
			}
			seen[referenceTo(v)] = true
		}
		switch v.Kind() {
		case reflect.Pointer:
			add(v.Elem())
		case reflect.Interface:
			if possible.of(v.Elem().Type()) {
				add(addressable(v.Elem()))
			}
		case reflect.Slice, reflect.Array:
			for i := range v.Len() {
				add(v.Index(i))
			}
		case reflect.Map:
			for key, value := range v.Seq2() {
				add(addressable(key))
				add(addressable(value))
			}
		case reflect.Chan: // it cannot be looked into, so it is reported as left out
			if v.Len() > 0 && visit(v) {
				return true
			}
		case reflect.Struct:
			if isBuffer(v.Type()) {
				if visit(v) {
					return true
				}
				continue
			}
			for i := range v.NumField() {
				add(field(v, i))
			}
		}
	}
	return false
}

// possibilities remembers which types may have a buffer inside.
type possibilities map[reflect.Type]bool

func (p possibilities) of(t reflect.Type) bool {
	possible, known := p[t]
	if !known {
		possible = leadsToBuffer(t, map[reflect.Type]bool{})
		p[t] = possible
	}
	return possible
}

func leadsToBuffer(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Chan:
		return leadsToBuffer(t.Elem(), seen)
	case reflect.Map:
		return leadsToBuffer(t.Key(), seen) || leadsToBuffer(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if !isOpaque(t) && leadsToBuffer(f.Type, seen) {
				return true
			}
		}
	}
	return isBuffer(t)
}
