package rt

import (
	"reflect"

	"github.com/gpush/gpush/session/eval/rtype"
)

// Copy returns a new variable with v's value.
func Copy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// CopyAll is Copy for each of values.
func CopyAll(values []reflect.Value) []reflect.Value {
	copies := make([]reflect.Value, len(values))
	for i, v := range values {
		copies[i] = Copy(v)
	}
	return copies
}

// Set stores v, whose type has dst's layout.
func Set(dst, v reflect.Value) { dst.Set(rtype.Reinterpret(v, dst.Type())) }

// SetAll is Set for each of dst.
func SetAll(dst, values []reflect.Value) {
	for i := range dst {
		Set(dst[i], values[i])
	}
}
