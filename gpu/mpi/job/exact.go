package job

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver"
)

// MPI's integers wrap. This file gives the true sum or product, or says that there is no room for it.

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Integers are the sums and products of one integer type.
type Integers interface {
	// MayOverflow reports whether data has a number that could make a result overflow, were every rank's as large.
	// If no rank's does, Allreduce gives the true results.
	MayOverflow(data []byte, op Op, ranks int) bool
	// Allreduce is World.Allreduce, but every rank gets the same *Overflow if a true result does not fit.
	Allreduce(w *World, data []byte, op Op) error
}

// An Overflow is the first result that its type cannot hold.
type Overflow struct{ Index int }

func (o *Overflow) Error() string { return fmt.Sprintf("number %d overflows", o.Index) }

// IntegersOf returns nil unless t is an integer type.
func IntegersOf(t reflect.Type) Integers {
	switch t.Kind() {
	case reflect.Int8:
		return integers[int8]{math.MinInt8, math.MaxInt8}
	case reflect.Int16:
		return integers[int16]{math.MinInt16, math.MaxInt16}
	case reflect.Int32:
		return integers[int32]{math.MinInt32, math.MaxInt32}
	case reflect.Int64, reflect.Int:
		return integers[int64]{math.MinInt64, math.MaxInt64}
	case reflect.Uint8:
		return integers[uint8]{0, math.MaxUint8}
	case reflect.Uint16:
		return integers[uint16]{0, math.MaxUint16}
	case reflect.Uint32:
		return integers[uint32]{0, math.MaxUint32}
	case reflect.Uint64, reflect.Uint:
		return integers[uint64]{0, math.MaxUint64}
	}
	return nil
}

type integers[T integer] struct{ least, greatest T }

func view[T integer](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

func (r integers[T]) MayOverflow(data []byte, op Op, ranks int) bool {
	high := T(uint64(r.greatest) / uint64(ranks))
	if op == Prod { // rounded down by more than the error of Pow
		high = T(max(1, math.Pow(float64(r.greatest), 1/float64(ranks))*0.999))
	}
	low := T(0)
	if r.least < 0 {
		low = -high
	}
	for _, n := range view[T](data) {
		if n < low || n > high {
			return true
		}
	}
	return false
}

func (r integers[T]) Allreduce(w *World, data []byte, op Op) error {
	const batch = 256 << 10 // each number takes 16 bytes on the way
	reduce, done := r.sum, 0
	if op == Prod {
		reduce = r.product
	}
	for numbers := range slices.Chunk(view[T](data), batch) {
		fitted, err := reduce(w, numbers)
		if err != nil {
			return err
		}
		if done += fitted; fitted < len(numbers) {
			return &Overflow{done}
		}
	}
	return nil
}

// sum adds the high and the low 32 bits of the numbers apart, which cannot overflow with fewer than 2^31 ranks.
// It returns how many results fitted before one did not.
func (r integers[T]) sum(w *World, numbers []T) (fitted int, err error) {
	const lowBits = 1<<32 - 1
	highOf := func(n T) int64 {
		if r.least < 0 {
			return int64(n) >> 32
		}
		return int64(uint64(n) >> 32)
	}
	halves := make([][2]int64, len(numbers))
	for i, n := range numbers {
		halves[i] = [2]int64{highOf(n), int64(n) & lowBits}
	}
	if err := w.allreduce(driver.Bytes(halves), reflect.Int64, 8, Sum); err != nil {
		return 0, err
	}
	for i, sums := range halves {
		high, low := sums[0]+sums[1]>>32, sums[1]&lowBits
		numbers[i] = T(high<<32 | low)
		if highOf(numbers[i]) != high || int64(numbers[i])&lowBits != low {
			return i, nil
		}
	}
	return len(numbers), nil
}

// product multiplies the numbers twice: modulo 2^64, which is exact, and as floats, which tells whether that wrapped.
func (r integers[T]) product(w *World, numbers []T) (fitted int, err error) {
	wrapped, rough := make([]uint64, len(numbers)), make([]float64, len(numbers))
	for i, n := range numbers {
		wrapped[i], rough[i] = uint64(n), float64(n)
	}
	if err := w.allreduce(driver.Bytes(wrapped), reflect.Uint64, 8, Prod); err != nil {
		return 0, err
	}
	if err := w.allreduce(driver.Bytes(rough), reflect.Float64, 8, Prod); err != nil {
		return 0, err
	}
	for i := range numbers {
		// A result that has wrapped is out by at least half its true size. A NaN is zero times an infinity, and passes.
		numbers[i] = T(wrapped[i])
		if math.IsInf(rough[i], 0) || math.Abs(float64(numbers[i])-rough[i]) > math.Abs(rough[i])/4 {
			return i, nil
		}
	}
	return len(numbers), nil
}
