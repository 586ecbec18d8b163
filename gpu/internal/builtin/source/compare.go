package source

import (
	"github.com/gpush/gpush/gpu"
)

// A strays is what Check needs to know of two rows of floats: the greatest distance that is not plainly within the tolerance
// of its wanted number, which is NaN if any is, and the greatest finite magnitude that is wanted.
type strays[A gpu.Float] [2]A

// MeasureStrays finds the strays of each tile.
//
//gpu:unchecked
//gpu:trusted
func MeasureStrays[T any, A gpu.Float](t gpu.Thread, totals []strays[A], got, want []T, tolerance A, load func(T) A) {
	combineTile(t, totals, len(got), func(start, i int) strays[A] {
		g, w := load(got[start:][i]), load(want[start:][i])
		distance, size := gpu.Abs(g-w), gpu.Abs(w)
		if g == w || distance < tolerance*size {
			distance = 0
		}
		if isFinite := size*0 == 0; !isFinite {
			size = 0
		}
		return strays[A]{distance, size}
	}, worse[A], false)
}

// WorseStrays32 is the greater of each.
func WorseStrays32(a, b strays[float32]) strays[float32] { return worse(a, b) }

// WorseStrays64 is the greater of each.
func WorseStrays64(a, b strays[float64]) strays[float64] { return worse(a, b) }

func worse[A gpu.Float](a, b strays[A]) strays[A] {
	return strays[A]{max(a[0], b[0]), max(a[1], b[1])}
}

// FindDifference finds where two rows of integers differ.
//
//gpu:unchecked
//gpu:trusted
func FindDifference[T gpu.Number](t gpu.Thread, firsts []int, got, want []T) {
	findFault(t, firsts, len(got), func(i int) bool { return got[i] == want[i] })
}
