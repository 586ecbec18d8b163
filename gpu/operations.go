package gpu

import (
	"errors"
	"unsafe"

	"github.com/gpush/gpush/gpu/core"
)

// Number is the types that a device can do arithmetic on.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | Float
}

// Float is the floating-point types.
type Float interface{ ~float32 | ~float64 }

// Map sets each dst[i] to f(srcs[0][i], srcs[1][i], ...), in one kernel.
// A function literal may read plain variables around it, at their current values.
func Map(dst AnyBuffer, f any, srcs ...AnyBuffer) { core.Map(dst, f, srcs) }

// Sum adds the elements in a fixed tree, so a sum of floats is accurate, and the same on every run and device.
func Sum[T Number](b *Buffer[T]) (sum T) {
	b.Untyped().Reduce("gpu.Sum", "sumTiles", unsafe.Pointer(&sum))
	return sum
}

// Min returns the least element, or NaN if there is one.
func Min[T Number](b *Buffer[T]) T { return extreme(b, "gpu.Min", "minTiles") }

// Max returns the greatest element, or NaN if there is one.
func Max[T Number](b *Buffer[T]) T { return extreme(b, "gpu.Max", "maxTiles") }

func extreme[T Number](b *Buffer[T], op, kernel string) (result T) {
	if !b.Untyped().Reduce(op, kernel, unsafe.Pointer(&result)) {
		panic(&Error{Op: op, Err: errors.New("the buffer is empty")})
	}
	return result
}

// Reduce combines the elements in order with op, which must be associative. For an empty buffer it returns identity.
func Reduce[T any](b *Buffer[T], op func(a, b T) T, identity T) T {
	b.Untyped().Reduce("gpu.Reduce", "reduceTiles", unsafe.Pointer(&identity), op)
	return identity
}

// Scan sets each dst[i] to the sum of src[0] to src[i]. They may be the same buffer.
func Scan[T Number](dst, src *Buffer[T]) { core.Scan(dst.Untyped(), src.Untyped()) }

// Check panics, with the count and the first mismatches, unless each number in got is within
// tolerance*max(1, |want|) of the one in want. Each is a buffer or a slice. A NaN always fails.
func Check(got, want any, tolerance float64) { core.Check(got, want, tolerance) }
