package stored

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gpush/gpush/gpu/host"
)

// A Source is an archive, and the session that it is restored to.
type Source interface {
	// Type returns what text means in the session.
	Type(text string) (reflect.Type, error)
	// Buffer returns an array as a *gpu.Buffer, and the same one each time. Its error ends the whole restoring.
	Buffer(name string) (reflect.Value, error)
}

// A Misfit is a variable that cannot be made with the session's types as they are now.
type Misfit struct{ error }

func misfit(at *path, format string, args ...any) error {
	return &Misfit{fmt.Errorf("%s %s", at, fmt.Sprintf(format, args...))}
}

// Unpack returns an addressable value for a variable of Notes, and the stored fields that its types no longer have.
func Unpack(source Source, name string, n *Node) (v reflect.Value, leftOut []string, err error) {
	if n == nil {
		return v, nil, errors.New("its notes are damaged")
	}
	u := &unpacker{source: source, shared: map[int]reflect.Value{}}
	v, err = u.typed(&path{step: name}, n)
	return v, u.leftOut, err
}

type unpacker struct {
	source  Source
	shared  map[int]reflect.Value
	leftOut []string
}

func (u *unpacker) typed(at *path, n *Node) (reflect.Value, error) {
	t, err := u.source.Type(n.Type)
	if err != nil {
		return reflect.Value{}, &Misfit{fmt.Errorf("%w: declare the types in %.200s first", err, n.Type)}
	}
	v := reflect.New(t).Elem()
	return v, u.unpack(at, v, n.Value)
}

// unpack sets the addressable v, which is zero. Decoding JSON has bounded the depth of n.
func (u *unpacker) unpack(at *path, v reflect.Value, n *Node) error {
	t := v.Type()
	switch {
	case n == nil:
		return nil
	case n.Array != "":
		return u.unpackBuffer(at, v, n.Array)
	case n.ID != 0 && (t.Kind() == reflect.Pointer && n.Items == nil || t.Kind() == reflect.Map && n.Value == nil):
		return u.unpackShared(at, v, n)
	case n.Bytes != nil && setFromBytes(v, n):
		return nil
	case n.Items != nil && n.ID == 0 && setLength(v, len(n.Items)):
		for i, item := range n.Items {
			if err := u.unpack(&path{at, fmt.Sprintf("[%d]", i)}, v.Index(i), item); err != nil {
				return err
			}
		}
		return nil
	case n.Fields != nil && t.Kind() == reflect.Struct && !isOpaque(t) && !isBuffer(t):
		return u.unpackFields(at, v, n)
	case n.Type != "" && n.Bytes == nil && t.Kind() == reflect.Interface:
		held, err := u.typed(at, n)
		if err != nil {
			return err
		}
		return set(at, v, held)
	}
	return misfit(at, "was not stored as %s", typeText(t))
}

func set(at *path, v, to reflect.Value) error {
	if !to.Type().AssignableTo(v.Type()) {
		return misfit(at, "was stored as %s, not %s", typeText(to.Type()), typeText(v.Type()))
	}
	v.Set(to)
	return nil
}

func (u *unpacker) unpackBuffer(at *path, v reflect.Value, name string) error {
	buffer, err := u.source.Buffer(name)
	if err != nil {
		return err
	}
	if isBuffer(v.Type()) {
		buffer = buffer.Elem()
	}
	return set(at, v, buffer)
}

// setLength makes a slice of n elements, or checks that an array has them.
func setLength(v reflect.Value, n int) bool {
	const mostBytes = 1 << 34
	if v.Kind() == reflect.Slice && n*int(v.Type().Elem().Size()) <= mostBytes {
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		return true
	}
	return v.Kind() == reflect.Array && v.Len() == n
}

func setFromBytes(v reflect.Value, n *Node) bool {
	if v.Kind() == reflect.String {
		v.SetString(string(n.Bytes))
		return n.Type == "string"
	}
	elem, isList := v.Type(), v.Kind() == reflect.Slice || v.Kind() == reflect.Array
	if isList {
		elem = elem.Elem()
	}
	if n.Type == "" || layoutOf(elem) != n.Type || elem.Size() == 0 {
		return false
	}
	if isList && !setLength(v, len(n.Bytes)/int(elem.Size())) {
		return false
	}
	return copy(bytesOf(v), n.Bytes) == max(len(n.Bytes), len(bytesOf(v)))
}

func (u *unpacker) unpackFields(at *path, v reflect.Value, n *Node) error {
	unused := maps.Clone(n.Fields)
	for i := range v.NumField() {
		name := v.Type().Field(i).Name
		if err := u.unpack(&path{at, "." + name}, field(v, i), n.Fields[name]); err != nil {
			return err
		}
		delete(unused, name)
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		u.leftOut = append(u.leftOut, fmt.Sprintf("%s.%s (no such field now)", at, name))
	}
	return nil
}

func (u *unpacker) unpackShared(at *path, v reflect.Value, n *Node) error {
	if _, seen := u.shared[n.ID]; !seen {
		if t := v.Type(); t.Kind() == reflect.Map {
			u.shared[n.ID] = reflect.MakeMap(t)
		} else {
			u.shared[n.ID] = reflect.New(t.Elem())
		}
	}
	// The content is with just one of the nodes. It need not come first, if fields have been reordered.
	if err := set(at, v, u.shared[n.ID]); err != nil {
		return err
	}
	if v.Kind() == reflect.Pointer {
		return u.unpack(at, v.Elem(), n.Value)
	}
	for entry := range slices.Chunk(n.Items, 2) {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := u.unpack(&path{at, "[key]"}, key, entry[0]); err != nil {
			return err
		}
		if len(entry) < 2 || !key.Comparable() {
			return errors.New("its notes are damaged")
		}
		if err := u.unpack(&path{at, keyLabel(key)}, value, entry[1]); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

// NewBuffer returns a, as a value of the type *gpu.Buffer[T].
func NewBuffer(pointerType reflect.Type, a *host.Array) reflect.Value {
	buffer := reflect.New(pointerType.Elem())
	field(buffer.Elem(), 0).Set(reflect.ValueOf(a))
	return buffer.Convert(pointerType)
}

// IsBuffer reports whether t is *gpu.Buffer[T] for some T.
func IsBuffer(t reflect.Type) bool { return t.Kind() == reflect.Pointer && isBuffer(t.Elem()) }
