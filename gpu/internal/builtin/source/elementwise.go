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

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// random is number i of a seed's sequence.
func random(seed uint64, i int) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return mix(mix(seed+golden) + uint64(i)*golden)
}

// Normals sets the elements to normal random numbers, two at a time, by the method of Box and Muller.
//
//gpu:unchecked
func Normals[A gpu.Float, U any](t gpu.Thread, dst []U, seed uint64, store func(A) U) {
	const steps = 1 << 53
	i := 2 * t.X
	if i >= len(dst) {
		return
	}
	radius := gpu.Sqrt(-2 * gpu.Log(A(random(seed, i)>>11+1)/A(int64(steps))))
	angle := A(int64(random(seed, i+1))>>11) / A(int64(steps/4)) * quarterTurn[A]()
	dst[i] = store(radius * gpu.Cos(angle))
	if i+1 < len(dst) {
		dst[i+1] = store(radius * gpu.Sin(angle))
	}
}

// Randomize sets each element to a random integer that leaves some of 64 bits spare, times scale.
//
//gpu:unchecked
func Randomize[T gpu.Number](t gpu.Thread, dst []T, seed uint64, spareBits uint8, scale T) {
	for k := range builtin.Few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = T(random(seed, i)>>spareBits) * scale
		}
	}
}
