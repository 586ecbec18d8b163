package gpu

import "github.com/gpush/gpush/gpu/core"

// The built-in kernels. Package core launches them by name, on any device, so nothing here calls them.
const (
	threads   = core.TileThreads
	perThread = core.PerThread
	tileSize  = core.TileSize
	few       = core.Few
)

// nth is the index of a thread's element k, of the few that it has.
func nth(t Thread, k int) int { return (t.BlockIdx.X*few+k)*threads + t.ThreadIdx.X }

//gpu:unchecked
func fillElements[T any](t Thread, dst []T, v T) {
	for k := range few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = v
		}
	}
}

//gpu:unchecked
func countUp[T Number](t Thread, dst []T) {
	for k := range few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = T(i)
		}
	}
}

// placeColumnMajor writes src, which is column-major data from index first on, where it belongs in row-major dst.
//
//gpu:unchecked
func placeColumnMajor[T any](t Thread, dst, src []T, first int, shape []int) {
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

//gpu:unchecked
func randomize[T Number](t Thread, dst []T, seed uint64, spareBits uint8, scale T) {
	const golden = 0x9e3779b97f4a7c15
	start := mix(seed + golden)
	for k := range few {
		if i := nth(t, k); i < len(dst) {
			dst[i] = T(mix(start+uint64(i)*golden)>>spareBits) * scale
		}
	}
}

// applyAt is f(sources[0][i], sources[1][i], ...). The kernel compiler writes it, for any number of sources.
func applyAt[T any](f, sources any, i int) T { panic(onDeviceOnly("Map")) }

//gpu:unchecked
func mapElements[T any](t Thread, dst []T, f, sources any) {
	if t.X < len(dst) {
		dst[t.X] = applyAt[T](f, sources, t.X)
	}
}

// mapBoth stores applyAt at i and at j. It reads the sources at both first, so that those loads are in flight together,
// and stores one result before it works out the other, or NVIDIA's assembler moves the later loads down to their use.
func mapBoth[T any](dst []T, f, sources any, i, j int) { panic(onDeviceOnly("Map")) }

//gpu:unchecked
func mapPairs[T any](t Thread, dst []T, f, sources any) {
	if i := t.X + t.BlockIdx.X*threads; i+threads < len(dst) {
		mapBoth(dst, f, sources, i, i+threads)
	} else if i < len(dst) {
		dst[i] = applyAt[T](f, sources, i)
	}
}

// combineTile leaves the result for the block's tile of src in totals. Neighbouring
// threads read neighbouring elements, which is fastest, unless op needs them in order.
func combineTile[T any](t Thread, totals, src []T, op func(a, b T) T, inOrder bool) {
	partial := Shared[[threads]T](t)
	tile, i := src[t.BlockIdx.X*tileSize:], t.ThreadIdx.X
	n := min(len(tile), tileSize)
	first, step, holders := i, threads, min(n, threads)
	if inOrder {
		first, step, holders = i*perThread, 1, (n+perThread-1)/perThread
	}
	if i < holders {
		total := tile[first]
		if n == tileSize {
			for k := 1; k < perThread; k++ {
				total = op(total, tile[first+k*step])
			}
		} else {
			for k := 1; k < perThread && first+k*step < n; k++ {
				total = op(total, tile[first+k*step])
			}
		}
		partial[i] = total
	}
	for gap := 1; gap < threads; gap *= 2 {
		t.Sync()
		if at := 2 * gap * i; at+gap < holders {
			partial[at] = op(partial[at], partial[at+gap])
		}
	}
	if i == 0 {
		totals[t.BlockIdx.X] = partial[0]
	}
}

//gpu:unchecked
func reduceTiles[T any](t Thread, totals, src []T, op func(a, b T) T) {
	combineTile(t, totals, src, op, true)
}

//gpu:unchecked
func sumTiles[T Number](t Thread, totals, src []T) {
	combineTile(t, totals, src, func(a, b T) T { return a + b }, false)
}

//gpu:unchecked
func minTiles[T Number](t Thread, totals, src []T) {
	combineTile(t, totals, src, func(a, b T) T { return min(a, b) }, false)
}

//gpu:unchecked
func maxTiles[T Number](t Thread, totals, src []T) {
	combineTile(t, totals, src, func(a, b T) T { return max(a, b) }, false)
}

// scanTiles scans each tile, starting from before[tile-1], the sum of all earlier tiles.
//
//gpu:unchecked
func scanTiles[T Number](t Thread, dst, src, before []T) {
	// Each thread scans one row. The extra column puts the rows' starts in different banks.
	const group = 16 // rows
	rows, rowSums, groupSums := Shared[[threads][perThread + 1]T](t), Shared[[threads]T](t), Shared[[threads / group]T](t)
	start, i := t.BlockIdx.X*tileSize, uint32(t.ThreadIdx.X)
	n := uint32(min(len(src)-start, tileSize))
	var base T
	if t.BlockIdx.X > 0 {
		base = before[t.BlockIdx.X-1]
	}
	for k := range uint32(perThread) {
		var value T
		if at := k*threads + i; at < n {
			value = src[start+int(i)+int(k*threads)]
		}
		rows[k*(threads/perThread)+i/perThread][i%perThread] = value
	}
	t.Sync()
	var sum, inGroup, inTile T
	for k := range perThread {
		sum += rows[i][k]
	}
	rowSums[i] = sum
	t.Sync()
	for k := range uint32(group - 1) {
		if k < i%group {
			inGroup += rowSums[i/group*group+k]
		}
	}
	if i%group == group-1 {
		groupSums[i/group] = inGroup + sum
	}
	t.Sync()
	for k := range uint32(threads/group - 1) {
		if k < i/group {
			inTile += groupSums[k]
		}
	}
	sum = 0
	for k := range perThread {
		sum += rows[i][k]
		rows[i][k] = base + (inTile + (inGroup + sum))
	}
	t.Sync()
	for k := range uint32(perThread) {
		if at := k*threads + i; at < n {
			dst[start+int(i)+int(k*threads)] = rows[k*(threads/perThread)+i/perThread][i%perThread]
		}
	}
}
