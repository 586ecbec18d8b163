package source

import (
	"math/bits"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/builtin"
)

// Take reads src at some indexes, and finds those that are out of range.
//
//gpu:unchecked
//gpu:trusted
func Take[T any, A gpu.Number](t gpu.Thread, firsts []int, dst, src []T, indexes []A) {
	findFault(t, firsts, len(dst), func(i int) bool {
		at := uint64(indexes[i])
		inRange := at < uint64(len(src))
		if inRange {
			dst[i] = src[at]
		}
		return inRange
	})
}

// Mark calls keep once for each element, and counts those that each tile keeps.
// The marks of a row are a bit for each element that is kept, and above those, how many the earlier rows of its tile keep.
//
//gpu:unchecked
//gpu:trusted
func Mark[T any](t gpu.Thread, marks []uint32, counts []int, src []T, keep func(T) bool) {
	kept, masks := gpu.Shared[[rows][rowSize + 4]uint8](t), gpu.Shared[[rows]uint32](t)
	for row := range ownRows(t) {
		for k := range uint32(rowSize) {
			var flag uint8
			if i := t.BlockIdx.X*tileSize + int(k*rows+row); i < len(src) && keep(src[i]) {
				flag = 1
			}
			kept[k*(rows/rowSize)+row/rowSize][row%rowSize] = flag
		}
	}
	t.Sync()
	rowCounts, groupCounts := gpu.Shared[[rows]uint32](t), gpu.Shared[[groups]uint32](t)
	for row := range ownRows(t) {
		var mask uint32
		for k := range uint32(rowSize) {
			mask |= uint32(kept[row][k]) << k
		}
		masks[row], rowCounts[row] = mask, uint32(bits.OnesCount32(mask))
	}
	t.Sync()
	for g := range ownRows(t) {
		if g < groups {
			var sum uint32
			for k := range uint32(group) {
				rowCounts[g*group+k], sum = sum, sum+rowCounts[g*group+k]
			}
			groupCounts[g] = sum
		}
	}
	t.Sync()
	for row := range ownRows(t) {
		before := rowCounts[row]
		for g := range uint32(groups - 1) {
			if g < row/group {
				before += groupCounts[g]
			}
		}
		marks[t.BlockIdx.X*rows+int(row)] = before<<rowSize | masks[row]
		if row == rows-1 {
			counts[t.BlockIdx.X] = int(before) + bits.OnesCount32(masks[row])
		}
	}
}

// Compact copies the marked elements. ends is the running sums of Mark's counts.
//
//gpu:unchecked
func Compact[T any](t gpu.Thread, dst, src []T, marks []uint32, ends []int) {
	var values [builtin.Few]T
	var rowMarks [builtin.Few]uint32
	for k := range builtin.Few {
		i := min(nth(t, k), len(src)-1)
		values[k], rowMarks[k] = src[i], marks[uint(i)/rowSize]
	}
	start := 0
	if tile := uint(nth(t, 0)) / tileSize; tile > 0 { // a block stays within one
		start = ends[tile-1]
	}
	for k := range builtin.Few {
		i := nth(t, k)
		if mark, bit := rowMarks[k], uint32(1)<<(uint(i)%rowSize); i < len(src) && mark&bit != 0 {
			dst[start+int(mark>>rowSize)+bits.OnesCount32(mark&(bit-1))] = values[k]
		}
	}
}

// binOf returns the last bin whose lower edge v reaches. perUnit, the bins in a unit, gives a guess that is nearly always right.
func binOf[A gpu.Number](v A, edges []A, perUnit float32) int32 {
	last := int32(len(edges) - 2)
	bin := min(max(int32(float32(v-edges[0])*perUnit), 0), last)
	if v >= edges[bin] && v < edges[bin+1] {
		return bin
	}
	low, high := int32(0), last
	for low < high {
		if middle := (low + high + 1) / 2; v >= edges[middle] {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

// CountBins adds to counts, of which a bin has so many words. A thread has so many batches of elements.
//
//gpu:unchecked
func CountBins[T any, A gpu.Number, U gpu.Word](t gpu.Thread, counts []U, words int, src []T, edges []A, perUnit float32, steps int, load func(T) A) {
	own, bins := gpu.Shared[[builtin.SharedBins]uint32](t), len(edges)-1
	add := func(bin int, n uint32) { gpu.AtomicAdd(&counts[words*bin], U(n)) }
	low, high := edges[0], edges[bins]
	for step := range steps {
		var values [builtin.Batch]T
		first := (t.BlockIdx.X*steps+step)*builtin.Batch*t.BlockDim.X + t.ThreadIdx.X
		for k := range builtin.Batch {
			values[k] = src[min(first+k*t.BlockDim.X, len(src)-1)]
		}
		var found [builtin.Batch]int32
		for k := range builtin.Batch {
			found[k] = -1
			if v := load(values[k]); first+k*t.BlockDim.X < len(src) && v >= low && v <= high {
				found[k] = binOf(v, edges, perUnit)
			}
		}
		for k := range builtin.Batch {
			if found[k] >= 0 && bins <= builtin.SharedBins {
				gpu.AtomicAdd(&own[found[k]], 1)
			} else if found[k] >= 0 {
				add(int(found[k]), 1)
			}
		}
	}
	t.Sync()
	for bin := t.ThreadIdx.X; bin < min(bins, builtin.SharedBins); bin += t.BlockDim.X {
		if own[bin] > 0 {
			add(bin, own[bin])
		}
	}
}
