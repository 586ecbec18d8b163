// Package stored takes apart a variable that has buffers inside it, and puts it together again.
//
// Each buffer becomes an array of a .npz file, named by the way to it, as in layers[0].W. The rest of
// the value becomes a tree of Nodes, which the file holds as JSON. Users keep these files, so a field
// of Node never changes its meaning.
package stored

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/gpu/host"
)

// Notes are the variables of an archive, other than those that are simply one of its arrays.
type Notes struct {
	Variables map[string]*Node `json:"variables"`
}

// A Node is a value. A nil Node is a zero value.
type Node struct {
	Type   string           `json:"type,omitzero"`   // of a variable or of what an interface holds; or the layout of each element in Bytes
	Array  string           `json:"array,omitzero"`  // the name of a buffer's array
	Bytes  []byte           `json:"bytes,omitzero"`  // a string, or plain data as it lies in a little-endian machine's memory
	Items  []*Node          `json:"items,omitzero"`  // of a slice or an array; of a map, each key and then its value
	Fields map[string]*Node `json:"fields,omitzero"` // of a struct
	Value  *Node            `json:"value,omitzero"`  // of a variable or an interface, or what a pointer points to
	ID     int              `json:"id,omitzero"`     // of a pointer or a map: those with one ID are one, and just one has the content
}

// maxDepth is how far a part of a value may be from its variable. A linked list goes two deeper with each link.
const maxDepth = 4000

var arrayType = reflect.TypeFor[*host.Array]()

// isBuffer reports whether t is a gpu.Buffer, whose one field is its array.
func isBuffer(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Type == arrayType && strings.HasPrefix(t.Name(), "Buffer[")
}

// isOpaque reports whether t is a library's struct with private fields, which only that library can make.
func isOpaque(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || isBuffer(t) {
		return false
	}
	for f := range t.Fields() {
		if !f.IsExported() && f.Name != "_" && t.PkgPath() != "" && t.PkgPath() != "main" {
			return true
		}
	}
	return false
}

func isNumber(t reflect.Type) bool { return t.Kind() <= reflect.Complex128 }

// layoutOf describes plain data, down to the names and offsets of its fields. It returns "" for any other type.
func layoutOf(t reflect.Type) string {
	switch {
	case isNumber(t):
		return t.Kind().String()
	case t.Kind() == reflect.Array:
		if elem := layoutOf(t.Elem()); elem != "" {
			return fmt.Sprintf("[%d]%s", t.Len(), elem)
		}
	case t.Kind() == reflect.Struct && !isOpaque(t):
		var fields []string
		for f := range t.Fields() {
			layout := layoutOf(f.Type)
			if layout == "" {
				return ""
			}
			fields = append(fields, fmt.Sprintf("%s %s at %d", f.Name, layout, f.Offset))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	}
	return ""
}

// bytesOf returns the memory of an addressable number, or of the elements of a slice or an addressable array.
func bytesOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Slice {
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
	}
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// field returns field i of the addressable v, which can be read and set even if it is not exported.
func field(v reflect.Value, i int) reflect.Value {
	return reflect.NewAt(v.Type().Field(i).Type, v.Field(i).Addr().UnsafePointer()).Elem()
}

// addressable returns a copy of v that has an address.
func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// A reference identifies a pointer, a map or a slice.
type reference struct {
	address unsafe.Pointer
	typ     reflect.Type
	length  int
}

func referenceTo(v reflect.Value) reference {
	r := reference{address: v.UnsafePointer(), typ: v.Type()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	return r
}

// typeText writes t as a cell would.
func typeText(t reflect.Type) string { return mainQualifier().ReplaceAllString(t.String(), "") }
