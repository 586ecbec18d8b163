package ops

import (
	"math"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/launch"
)

// Take is gpu.Take.
func Take(a, indexes *buffer.Array) *buffer.Array {
	w := begin("gpu.Take", a, indexes)
	defer w.end()
	dst := w.result(a.Element, indexes.Shape()...)
	if i, found := w.findFault(builtin.Take, types{read: a.Element, compute: indexes.Element}, dst.N, dst, a, indexes); found {
		w.fail("index out of range [%v] with length %d, at element %d of the indexes", w.element(indexes, i), a.N, i)
	}
	return dst
}

// Filter is gpu.Filter.
func Filter(a *buffer.Array, keep any) *buffer.Array {
	w := begin("gpu.Filter", a)
	defer w.end()
	if a.N == 0 {
		return w.result(a.Element, 0)
	}
	t, tiles := types{read: a.Element}, buffer.Pieces(a.N, builtin.TileSize)
	marks, counts := w.temporary(buffer.For[uint32](), tiles*builtin.TileRows), w.temporary(buffer.For[int](), tiles)
	if tiles == 1 {
		counts = nearHost(w.op, counts)
	}
	w.launch(builtin.Mark, t, blocks(tiles), marks, counts, a, keep)
	if tiles > 1 {
		w.runningSums(counts)
	}
	var kept int
	counts.View(tiles-1, tiles).ReadLocked(w.op, unsafe.Pointer(&kept))
	dst := w.result(a.Element, kept)
	if kept > 0 {
		w.launch(builtin.Compact, t, fewEach(a.N), dst, a, marks, counts)
	}
	return dst
}

const maxBins = 1 << 24

// Histogram is gpu.Histogram.
func Histogram(a *buffer.Array, bins int, low, high float64) *buffer.Array {
	w := begin("gpu.Histogram", a)
	defer w.end()
	if bins < 1 || bins > maxBins {
		w.fail("there must be from 1 to %d bins, not %d", maxBins, bins)
	} else if width := high - low; !(width > 0 && width <= math.MaxFloat64) {
		w.fail("the range is from %v to %v: it must be finite, and the first must be less", low, high)
	}
	var edges *buffer.Array
	compute, reach := computedIn(a.Element), max(-low, high)
	switch {
	case compute.IsFloat() && compute.Size == 4 && reach <= math.MaxFloat32:
		edges = edgesOf(w, bins, low, high, func(edge float64, _ bool) float32 { return float32(edge) })
	case (compute.IsSigned() || holdsAll(buffer.For[int64](), compute)) && reach < 1<<62:
		edges = edgesOf(w, bins, low, high, wholeEdge)
	default:
		edges = edgesOf(w, bins, low, high, func(edge float64, _ bool) float64 { return edge })
	}
	counts := w.result(buffer.For[int](), bins)
	counts.ZeroLocked(w.op)
	// A block's last additions are shared out over as many elements as still leaves a GPU enough blocks.
	steps := min(1+a.N>>22, 16)
	words := counts
	if a.N <= math.MaxUint32 { // the low words are enough, and not every device has atomics of 64 bits
		words = counts.As(buffer.For[uint32]())
	}
	t, extent := types{a.Element, edges.Element, words.Element}, launch.Extent{Count: a.N, PerThread: steps * builtin.Batch}
	perUnit := float32(min(float64(bins)/(high-low), math.MaxFloat32))
	w.launch(builtin.CountBins, t, extent, words, words.N/bins, a, edges, perUnit, steps, loader(t.read, t.compute))
	return counts
}

// wholeEdge returns the first integer of a bin, or the last one of them all.
func wholeEdge(edge float64, isLast bool) int64 {
	if isLast {
		return int64(math.Floor(edge))
	}
	return int64(math.Ceil(edge))
}

// edgesOf uploads the edges of equal bins, which it works out as NumPy does, in the type that the elements are compared in.
func edgesOf[T any](w *work, bins int, low, high float64, as func(edge float64, isLast bool) T) *buffer.Array {
	edges, step := make([]T, bins+1), (high-low)/float64(bins)
	for i := range bins {
		edges[i] = as(low+float64(float64(i)*step), false)
	}
	edges[bins] = as(high, true)
	uploaded := w.temporary(buffer.For[T](), len(edges))
	uploaded.WriteLocked(w.op, unsafe.Pointer(&edges[0]))
	return uploaded
}
