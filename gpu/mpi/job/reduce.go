package job

import (
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/driver"
)

// Allreduce is MPI_Allreduce, in place, of numbers of type t. It gives what Go's operators would, which libraries do not:
// Open MPI 4.1 saturates some sums of small integers, MPICH 4.0 compares unsigned numbers as signed ones, and both lose NaNs.
func (w *World) Allreduce(data []byte, t reflect.Type, op Op) error {
	kind, compares := t.Kind(), op == Min || op == Max
	switch {
	case !compares && t.Size() == 1:
		return widened(w, view[int8](data), op)
	case !compares && t.Size() == 2:
		return widened(w, view[int16](data), op)
	case compares && kind == reflect.Float32:
		return ordered(w, view[int32](data), 0x7f800000, op)
	case compares && kind == reflect.Float64:
		return ordered(w, view[int64](data), 0x7ff0000000000000, op)
	case compares && kind >= reflect.Uint && kind <= reflect.Uint64:
		flipTopBits := func() {
			for i := int(t.Size()) - 1; i < len(data); i += int(t.Size()) {
				data[i] ^= 0x80
			}
		}
		flipTopBits()
		defer flipTopBits()
		kind -= reflect.Uint - reflect.Int
	}
	return w.allreduce(data, kind, t.Size(), op)
}

func (w *World) allreduce(data []byte, kind reflect.Kind, size uintptr, op Op) error {
	return w.start(iallreduce, [2][]byte{data}, w.inPlace, address(data), uintptr(len(data))/size, w.datatypes[kind], w.ops[op], w.world).Wait()
}

func widened[T int8 | int16](w *World, numbers []T, op Op) error {
	wide := make([]uint32, len(numbers))
	for i, n := range numbers {
		wide[i] = uint32(n)
	}
	err := w.allreduce(driver.Bytes(wide), reflect.Uint32, 4, op)
	for i, n := range wide {
		numbers[i] = T(n)
	}
	return err
}

// ordered compares the bits of floats as integers of the same order, in which a NaN wins.
func ordered[T int32 | int64](w *World, bits []T, infinity T, op Op) error {
	size := unsafe.Sizeof(infinity)
	magnitude := T(uint64(1)<<(8*size-1) - 1)
	key := func(b T) T { return b ^ b>>(8*size-1)&magnitude } // its own inverse
	nan := magnitude
	if op == Min {
		nan = ^nan
	}
	for i, b := range bits {
		if bits[i] = key(b); b&magnitude > infinity {
			bits[i] = nan
		}
	}
	err := w.allreduce(driver.Bytes(bits), reflect.TypeFor[T]().Kind(), size, op)
	for i, b := range bits {
		bits[i] = key(b)
	}
	return err
}
