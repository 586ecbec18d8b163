package source

import (
	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/builtin"
)

// The kernels here see numbers as their bits.
type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

const (
	sortRow  = builtin.SortRowSize
	sortTile = builtin.SortTileSize
	digits   = builtin.Digits
	groups   = rows / group
)

// keyOf returns an integer that compares as slices.Sort compares the number: a NaN is 0, and so first, and -0 equals 0.
func keyOf[T unsigned](bits T, order builtin.Order) T {
	sign, infinity := T(order.Sign), T(order.Infinity)
	if infinity == 0 {
		return bits ^ sign
	}
	magnitude := bits & (sign - 1)
	key := sign + magnitude
	if bits != magnitude {
		key = sign - magnitude
	}
	if magnitude > infinity {
		key = 0
	}
	return key
}

// RankTiles finds the first of the least elements in each tile, or of the greatest. A NaN wins either way.
//
//gpu:unchecked
//gpu:trusted
func RankTiles[T unsigned](t gpu.Thread, best []builtin.Ranked, src []T, order builtin.Order, greatest bool) {
	combineTile(t, best, len(src), func(start, i int) builtin.Ranked {
		key := keyOf(src[start:][i], order)
		if greatest && order.Infinity != 0 {
			key = -key
		} else if greatest {
			key = -key - 1
		}
		return builtin.Ranked{Key: uint64(key), At: start + i}
	}, Foremost, false)
}

// Foremost is whichever comes first.
func Foremost(a, b builtin.Ranked) builtin.Ranked {
	if b.Key < a.Key || b.Key == a.Key && b.At < a.At {
		return b
	}
	return a
}

// SortByCounting puts each element after all that come before it, and its index too unless indexes is empty. One launch sorts a short buffer.
//
//gpu:unchecked
//gpu:trusted
func SortByCounting[T unsigned](t gpu.Thread, dst, src []T, indexes []int, order builtin.Order) {
	const counters = builtin.Counters
	before := gpu.Shared[[rows]int32](t)
	for row := range ownRows(t) {
		own := int32(min((t.BlockIdx.X*rows+int(row))/counters, len(src)-1))
		key, count := keyOf(src[own], order), int32(0)
		for i := int32(row % counters); i < int32(len(src)); i += counters {
			if other := keyOf(src[i], order); other < key || other == key && i < own {
				count++
			}
		}
		before[row] = count
	}
	t.Sync()
	for row := range ownRows(t) {
		if own := (t.BlockIdx.X*rows + int(row)) / counters; row%counters == 0 && own < len(src) {
			var place int32
			for k := range uint32(counters) {
				place += before[row+k]
			}
			dst[place] = src[own]
			if len(indexes) > 0 {
				indexes[place] = own
			}
		}
	}
}

// A tally counts each digit in a row, in 4 bits.
type tally uint64

func (c tally) of(digit uint32) uint32  { return uint32(c>>(digit*4&63)) & 15 }
func (c tally) plus(digit uint32) tally { return c + 1<<(digit*4&63) }

// digitAt returns a digit of element i. Past the end it is the greatest, so that those places sort last.
func digitAt[T unsigned](src []T, i int, order builtin.Order, shift uint32) uint32 {
	digit := uint32(uint64(keyOf(src[min(i, len(src)-1)], order))>>(shift&63)) % digits
	if i >= len(src) {
		digit = digits - 1
	}
	return digit
}

// CountDigits counts the keys of each tile by one digit. counts has a row of tiles for each digit.
//
//gpu:unchecked
//gpu:trusted
func CountDigits[T unsigned](t gpu.Thread, counts []int, src []T, order builtin.Order, shift uint32) {
	tallies, sums := gpu.Shared[[rows]tally](t), gpu.Shared[[groups][digits]uint32](t)
	for row := range ownRows(t) {
		var seen tally
		for k := range sortRow {
			seen = seen.plus(digitAt(src, t.BlockIdx.X*sortTile+k*rows+int(row), order, shift))
		}
		tallies[row] = seen
	}
	t.Sync()
	for row := range ownRows(t) {
		var sum uint32
		for k := range uint32(group) {
			sum += tallies[row/digits*group+k].of(row % digits)
		}
		sums[row/digits][row%digits] = sum
	}
	t.Sync()
	for digit := range ownRows(t) {
		if digit < digits {
			var sum uint32
			for g := range groups {
				sum += sums[g][digit]
			}
			counts[int(digit)*t.GridDim.X+t.BlockIdx.X] = int(sum)
		}
	}
}

// MoveByDigit is one pass of a stable radix sort. ends is the running sums of CountDigits. The indexes move with their elements
// unless dstIndexes is empty, and count up if srcIndexes is. A block first orders its tile, so that it writes long runs.
//
//gpu:unchecked
//gpu:trusted
func MoveByDigit[T unsigned, A, U gpu.Number](t gpu.Thread, dst, src []T, dstIndexes []U, srcIndexes []A, ends []int, order builtin.Order, shift uint32) {
	var (
		digitOf  = gpu.Shared[[sortTile]uint8](t)
		tallies  = gpu.Shared[[rows]tally](t)
		inGroup  = gpu.Shared[[rows][digits]uint8](t)    // how many the group's earlier rows have
		ofGroup  = gpu.Shared[[groups][digits]uint16](t) // how many a group has, and then how many the earlier ones have
		ofTile   = gpu.Shared[[digits]uint16](t)
		starts   = gpu.Shared[[digits]uint16](t) // in the ordered tile
		shifts   = gpu.Shared[[digits]int](t)    // from the ordered tile to dst
		ordered  = gpu.Shared[[sortTile]uint16](t)
		tileFrom = t.BlockIdx.X * sortTile
	)
	for row := range ownRows(t) {
		for k := range sortRow {
			digitOf[k*rows+int(row)] = uint8(digitAt(src, tileFrom+k*rows+int(row), order, shift))
		}
	}
	t.Sync()
	for row := range ownRows(t) {
		var seen tally
		for k := range uint32(sortRow) {
			seen = seen.plus(uint32(digitOf[row*sortRow+k]))
		}
		tallies[row] = seen
	}
	t.Sync()
	for row := range ownRows(t) {
		g, digit, sum := row/digits, row%digits, uint32(0)
		for k := range uint32(group) {
			inGroup[g*group+k][digit] = uint8(sum)
			sum += tallies[g*group+k].of(digit)
		}
		ofGroup[g][digit] = uint16(sum)
	}
	t.Sync()
	for digit := range ownRows(t) {
		if digit < digits {
			var sum uint16
			for g := range groups {
				ofGroup[g][digit], sum = sum, sum+ofGroup[g][digit]
			}
			ofTile[digit] = sum
		}
	}
	t.Sync()
	for digit := range ownRows(t) {
		if digit < digits {
			var start uint16
			for d := range uint32(digits) {
				if d < digit {
					start += ofTile[d]
				}
			}
			starts[digit] = start
			shifts[digit] = ends[int(digit)*t.GridDim.X+t.BlockIdx.X] - int(ofTile[digit]) - int(start)
		}
	}
	t.Sync()
	for row := range ownRows(t) {
		var seen tally
		for k := range uint32(sortRow) {
			i := row*sortRow + k
			digit := uint32(digitOf[i])
			place := uint32(starts[digit]) + uint32(ofGroup[row/group][digit]) + uint32(inGroup[row][digit]) + seen.of(digit)
			ordered[place], seen = uint16(i*digits+digit), seen.plus(digit)
		}
	}
	t.Sync()
	last := uint32(min(len(src)-tileFrom, sortTile) - 1)
	for row := range ownRows(t) {
		// scatter reads all of a thread's values before it writes any, so that those loads are in flight together.
		scatter := func(read func(k uint32, from int), write func(k uint32, to int)) {
			for k := range uint32(sortRow) {
				read(k, tileFrom+int(ordered[min(k*rows+row, last)]/digits))
			}
			for k := range uint32(sortRow) {
				if place := k*rows + row; place <= last {
					write(k, shifts[ordered[place]%digits]+int(place))
				}
			}
		}
		var values [sortRow]T
		scatter(func(k uint32, from int) { values[k] = src[from] }, func(k uint32, to int) { dst[to] = values[k] })
		var indexes [sortRow]U
		writeIndex := func(k uint32, to int) { dstIndexes[to] = indexes[k] }
		if len(srcIndexes) > 0 {
			scatter(func(k uint32, from int) { indexes[k] = U(srcIndexes[from]) }, writeIndex)
		} else if len(dstIndexes) > 0 {
			scatter(func(k uint32, from int) { indexes[k] = U(from) }, writeIndex)
		}
	}
}
