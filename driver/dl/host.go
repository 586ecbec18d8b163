package dl

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Memory returns the bytes that a slice or a pointer refers to. They must hold no pointers.
func Memory(host any) ([]byte, error) {
	if bytes, ok := host.([]byte); ok {
		return bytes, nil
	}
	v := reflect.ValueOf(host)
	switch {
	case v.Kind() == reflect.Slice && isPlain(v.Type().Elem()):
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size())), nil
	case v.Kind() == reflect.Pointer && !v.IsNil() && isPlain(v.Type().Elem()):
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Type().Elem().Size()), nil
	}
	return nil, fmt.Errorf("host memory is a slice of numbers, or of arrays or structs of them, or a pointer to one, not a %T", host)
}

// Value returns a copy of the bytes of a number, a handle, or an array or struct of those.
func Value(value any) ([]byte, error) {
	v := reflect.ValueOf(value)
	if !v.IsValid() || !isPlain(v.Type()) || v.Type().Size() == 0 {
		return nil, fmt.Errorf("a value is a number, a handle, or an array or struct of those, not a %T", value)
	}
	room := reflect.New(v.Type())
	room.Elem().Set(v)
	return Memory(room.Interface())
}

func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlain(field.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}

// Bytes returns the size bytes at an address that C gave.
func Bytes(address uintptr, size int) []byte { return unsafe.Slice((*byte)(Pointer(address)), size) }
