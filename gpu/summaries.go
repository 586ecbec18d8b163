//nolint:unused // package core launches these by name
package gpu

import "math"

// The kernels with which package show boils a large buffer down to what a picture can hold.

func isFinite(v float64) bool { return Abs(v) <= math.MaxFloat64 }

// findExtremes leaves in each pair of at the indexes of the least and the greatest finite
// number in a run of src. A run that has none gives its first index.
//
//gpu:unchecked
func findExtremes[T Number](t Thread, at []int, src []T, run int) {
	start := t.X * run
	if start >= len(src) {
		return
	}
	var least, greatest T
	low, high, found := start, start, false
	for i := start; i < min(start+run, len(src)); i++ {
		if v := src[i]; isFinite(float64(v)) {
			if !found || v < least {
				low, least = i, v
			}
			if !found || v > greatest {
				high, greatest = i, v
			}
			found = true
		}
	}
	at[2*t.X], at[2*t.X+1] = low, high
}

//gpu:unchecked
func gatherNumbers[T Number](t Thread, dst []float64, src []T, at []int) {
	if t.X < len(dst) {
		dst[t.X] = float64(src[at[t.X]])
	}
}

// averageBoxes shrinks an image to rows by columns, leaving out what is not finite.
//
//gpu:unchecked
func averageBoxes[T Number](t Thread, dst []float64, src []T, height, width, channels, rows, columns int) {
	if t.X >= len(dst) {
		return
	}
	row, column, channel := t.X/channels/columns, t.X/channels%columns, t.X%channels
	top, bottom, left, right := row*height/rows, (row+1)*height/rows, column*width/columns, (column+1)*width/columns
	area := float64((bottom - top) * (right - left))
	share := 1 / area // so that the sum cannot overflow
	var sum, count float64
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			if v := float64(src[(y*width+x)*channels+channel]); isFinite(v) {
				sum, count = sum+v*share, count+1
			}
		}
	}
	dst[t.X] = sum / (count / area) // NaN if there were none
}

// placeInBins adds one more axis to each element's place in a grid. A negative place is off the grid.
//
//gpu:unchecked
func placeInBins[T Number](t Thread, places []int32, src []T, low, high float64, bins int32) {
	if t.X >= len(src) {
		return
	}
	if v := float64(src[t.X]); places[t.X] >= 0 && v >= low && v <= high {
		// Scaling down keeps the differences finite. It is exact, so a value on an edge stays there.
		const scale = 1.0 / (1 << 32)
		bin := int32((v*scale - low*scale) * float64(bins) / (high*scale - low*scale))
		places[t.X] = places[t.X]*bins + min(max(bin, 0), bins-1)
	} else {
		places[t.X] = -1
	}
}

//gpu:unchecked
func countPlaces[T Word](t Thread, counts []T, places []int32) {
	if t.X < len(places) && places[t.X] >= 0 {
		AtomicAdd(&counts[places[t.X]], 1)
	}
}
