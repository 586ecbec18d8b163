// Package source is gpush's own kernels, and the functions that are passed to them.
//
// No program links this package. go generate turns each exported function into IR in package builtin,
// where it stays generic, so it serves every element type without a compiler.
package source

import (
	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/builtin"
)

// nth is the index of a thread's element k, of the few that it has.
func nth(t gpu.Thread, k int) int { return (t.BlockIdx.X*builtin.Few+k)*t.BlockDim.X + t.ThreadIdx.X }

// Fill sets every element to v.
//
//gpu:unchecked
func Fill[T any](t gpu.Thread, dst []T, v T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = v
		}
	}
}

// CountUp sets each element to its index.
//
//gpu:unchecked
func CountUp[T gpu.Number](t gpu.Thread, dst []T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = T(i)
		}
	}
}

// Scale multiplies every element.
//
//gpu:unchecked
func Scale[T gpu.Float](t gpu.Thread, data []T, by T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(data) {
			data[i] *= by
		}
	}
}

// Combine sets each element to op of those of a and b.
//
//gpu:unchecked
func Combine[T any](t gpu.Thread, dst, a, b []T, op func(a, b T) T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = op(a[i], b[i])
		}
	}
}

// PlaceColumnMajor writes src, which is column-major data from index first on, where it belongs in row-major dst.
//
//gpu:unchecked
func PlaceColumnMajor[T any](t gpu.Thread, dst, src []T, first int, shape []int) {
	if t.X < len(src) {
		at, rest := 0, first+t.X
		for _, extent := range shape {
			at, rest = at*extent+rest%extent, rest/extent
		}
		dst[at] = src[t.X]
	}
}

// Normals sets the elements to normal random numbers, two at a time, by the method of Box and Muller.
//
//gpu:unchecked
func Normals[A gpu.Float, U any](t gpu.Thread, dst []U, seed int, store func(A) U) {
	const steps = 1 << 53
	for k := range builtin.Few {
		i := 2 * nth(t, k)
		if i >= len(dst) {
			return
		}
		radius := gpu.Sqrt(-2 * gpu.Log(A(gpu.Random(seed, i)>>11+1)/A(int64(steps))))
		angle := A(int64(gpu.Random(seed, i+1))>>11) / A(int64(steps/4)) * quarterTurn[A]()
		re, im := gpu.Cos(angle), gpu.Sin(angle)
		dst[i] = store(radius * re)
		if i+1 < len(dst) {
			dst[i+1] = store(radius * im)
		}
	}
}

// Randomize sets each element to a random integer that leaves some of 64 bits spare, times scale.
//
//gpu:unchecked
func Randomize[T gpu.Number](t gpu.Thread, dst []T, seed int, spareBits uint8, scale T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = T(gpu.Random(seed, i)>>spareBits) * scale
		}
	}
}
