// Package image copies variables of plain data from one process to the next, with their aliasing.
//
// All the memory that the variables reach is gathered into regions, and those
// that overlap are merged. A pointer or a slice is then a region and an offset,
// so views of one array and pointers into a struct come back as they were.
package image

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// A Host knows what the image cannot.
type Host interface {
	// TypeName returns what Type, in another process, will turn into t.
	TypeName(t reflect.Type) (string, error)
	Type(name string) (reflect.Type, error)
	// IsSpecial reports whether values of t are for Export and Import.
	IsSpecial(t reflect.Type) bool
	// Export describes a special value that is not nil.
	Export(v reflect.Value) ([]byte, error)
	Import(t reflect.Type, data []byte) (reflect.Value, error)
}

// A Variable is a name and an addressable value.
type Variable struct {
	Name  string
	Value reflect.Value
}

var errNotPlain = errors.New("not plain data")

// transparent are the packages whose structs hold only data, though in unexported fields.
var transparent = []string{"main", "github.com/gpush/gpush/gpu", "math/big", "bytes", "container/list", "image", "sync/atomic"}

// isOpaque reports whether t is a library's struct that may stand for something outside memory, as an os.File does.
func isOpaque(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.Name() == "" || slices.Contains(transparent, t.PkgPath()) {
		return false
	}
	for f := range t.Fields() {
		if !f.IsExported() {
			return true
		}
	}
	return false
}

// isHandle reports whether t is a handle of package cu or cl, which means nothing to another process.
func isHandle(t reflect.Type) bool {
	return t.Kind() == reflect.Uintptr && strings.HasPrefix(t.PkgPath(), "github.com/gpush/gpush/driver/")
}

// flatness remembers which types are only bytes.
type flatness map[reflect.Type]bool

func (f flatness) of(t reflect.Type) bool {
	flat, ok := f[t]
	if !ok {
		switch flat = t.Kind() <= reflect.Complex128 && !isHandle(t); t.Kind() {
		case reflect.Array:
			flat = f.of(t.Elem()) || t.Len() == 0
		case reflect.Struct:
			flat = !isOpaque(t)
			for field := range t.Fields() {
				flat = flat && f.of(field.Type)
			}
		}
		f[t] = flat
	}
	return flat
}

func bytesAt(address unsafe.Pointer, size uintptr) []byte {
	return unsafe.Slice((*byte)(address), size)
}

// field returns field i of the addressable v, settable even if it is unexported.
func field(v reflect.Value, i int) reflect.Value {
	return reflect.NewAt(v.Type().Field(i).Type, unsafe.Pointer(v.Field(i).UnsafeAddr())).Elem()
}

// A region is count values of one type in a row.
type region struct {
	start unsafe.Pointer
	typ   reflect.Type
	count int
}

func (r region) size() uintptr { return uintptr(r.count) * r.typ.Size() }
func (r region) end() uintptr  { return uintptr(r.start) + r.size() }

func (r region) at(i int) reflect.Value {
	return reflect.NewAt(r.typ, unsafe.Add(r.start, uintptr(i)*r.typ.Size())).Elem()
}
