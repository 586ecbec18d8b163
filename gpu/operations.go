package gpu

import (
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/ops"
)

// Number is the types that have all of Go's arithmetic and comparisons on a device.
type Number interface{ Integer | Float }

// Integer is the integer types.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Float is the floating-point types.
type Float interface{ ~float32 | ~float64 }

// Half is the floats of 16 bits.
type Half interface{ Float16 | BFloat16 }

// Complex is the complex types.
type Complex interface{ ~complex64 | ~complex128 }

// Real is the numbers that have an order.
type Real interface{ Number | Half }

// Numeric is every type of number.
type Numeric interface{ Real | Complex }

// Map sets each dst[i] to f(srcs[0][i], srcs[1][i], ...), in one kernel.
// A function literal may read plain variables around it, at their current values.
func Map(dst AnyBuffer, f any, srcs ...AnyBuffer) { ops.Map(dst, f, srcs) }

// Sum adds the elements in a fixed tree, so a sum of floats is accurate, and the same on every run and device.
// A sum of integers is exact, and it is an error if T cannot hold it: see [SumAs]. Floats of 16 bits add up in float32.
func Sum[T Numeric](b *Buffer[T]) (sum T) {
	ops.Sum("gpu.Sum", b.Untyped(), typeOf[T](), unsafe.Pointer(&sum))
	return sum
}

// SumAs is [Sum] with a result of another type, as in SumAs[int64](pixels) or SumAs[float64](weights).
func SumAs[U, T Numeric](b *Buffer[T]) (sum U) {
	ops.Sum("gpu.SumAs", b.Untyped(), typeOf[U](), unsafe.Pointer(&sum))
	return sum
}

// Min returns the least element, or NaN if there is one.
func Min[T Real](b *Buffer[T]) (least T) {
	ops.Min(b.Untyped(), unsafe.Pointer(&least))
	return least
}

// Max returns the greatest element, or NaN if there is one.
func Max[T Real](b *Buffer[T]) (greatest T) {
	ops.Max(b.Untyped(), unsafe.Pointer(&greatest))
	return greatest
}

// Reduce combines the elements in order with op, which must be associative. For an empty buffer it returns identity.
func Reduce[T any](b *Buffer[T], op func(a, b T) T, identity T) T {
	ops.Reduce(b.Untyped(), op, unsafe.Pointer(&identity))
	return identity
}

// Scan sets each dst[i] to the sum of src[0] to src[i]. They may be the same buffer.
// If one of those sums is an integer that T cannot hold, that is a [Fault].
func Scan[T Numeric](dst, src *Buffer[T]) { ops.Scan(dst.Untyped(), src.Untyped()) }

// Check panics, with the count and the first mismatches, unless each number in got is near the one in want. Each is a buffer or a slice.
//
// The distance may be tolerance*max(1, |want|). If the wanted numbers are all below 1 in
// magnitude, but not all zero, the greatest of them takes the place of that 1. A NaN always fails.
func Check(got, want any, tolerance float64) { ops.Check(got, want, tolerance) }
