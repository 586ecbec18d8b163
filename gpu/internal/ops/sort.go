package ops

import (
	"math"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/launch"
)

// Up to this many elements are sorted by comparing every pair, which takes one launch.
const fewKeys = 1024

func counters(keys int) launch.Extent {
	return blocks(buffer.Pieces(keys*builtin.Counters, builtin.TileRows))
}

// keysOf returns real numbers as their bits, and how those compare.
func keysOf(a *buffer.Array) (*buffer.Array, builtin.Order) {
	elem, order := a.Element, builtin.Order{Sign: 1 << (8*a.Element.Size - 1)}
	switch {
	case elem.Half() != nil:
		order.Infinity = uint64(elem.Half().Infinity())
	case elem.IsFloat() && elem.Size == 4:
		order.Infinity = uint64(math.Float32bits(float32(math.Inf(1))))
	case elem.IsFloat():
		order.Infinity = math.Float64bits(math.Inf(1))
	case !elem.IsSigned():
		order.Sign = 0
	}
	return a.As(buffer.Unsigned(elem.Size)), order
}

// ArgMin is gpu.ArgMin.
func ArgMin(a *buffer.Array) int { return foremost("gpu.ArgMin", a, false) }

// ArgMax is gpu.ArgMax.
func ArgMax(a *buffer.Array) int { return foremost("gpu.ArgMax", a, true) }

func foremost(op string, a *buffer.Array, greatest bool) int {
	w := begin(op, a)
	defer w.end()
	if a.N == 0 {
		w.fail("the buffer is empty")
	}
	keys, order := keysOf(a)
	var best builtin.Ranked
	w.reduceTiles(builtin.RankTiles, types{read: keys.Element}, a.N, buffer.For[builtin.Ranked](), builtin.Foremost, unsafe.Pointer(&best), keys, order, greatest)
	return best.At
}

// Sort is gpu.Sort.
func Sort(a *buffer.Array) {
	w := begin("gpu.Sort", a)
	defer w.end()
	keys, order := keysOf(a)
	spare := w.temporary(keys.Element, a.N)
	noIndexes := spare.View(0, 0).As(buffer.For[int]())
	if a.N <= fewKeys {
		w.launch(builtin.SortByCounting, types{read: keys.Element}, counters(a.N), spare, keys, noIndexes, order)
		keys.CopyLocked(w.op, w.d.Own, spare)
		return
	}
	s := w.radixSort(keys, order)
	for pass := 0; pass < s.passes; pass += 2 {
		s.move(pass, spare, keys, noIndexes, noIndexes)
		s.move(pass+1, keys, spare, noIndexes, noIndexes)
	}
}

// Argsort is gpu.Argsort.
func Argsort(a *buffer.Array) *buffer.Array {
	w := begin("gpu.Argsort", a)
	defer w.end()
	keys, order := keysOf(a)
	result := w.result(buffer.For[int](), a.N)
	if a.N <= fewKeys {
		w.launch(builtin.SortByCounting, types{read: keys.Element}, counters(a.N), w.temporary(keys.Element, a.N), keys, result, order)
		return result
	}
	index := buffer.For[int]()
	if a.N <= math.MaxUint32 { // there is less to move until the last pass
		index = buffer.For[uint32]()
	}
	// The last pass is an odd one, so the other odd ones can use the result's memory.
	spareKeys := [2]*buffer.Array{w.temporary(keys.Element, a.N), w.temporary(keys.Element, a.N)}
	spareIndexes := [2]*buffer.Array{w.temporary(index, a.N), result.As(index).View(0, a.N)}
	s, indexes := w.radixSort(keys, order), spareIndexes[0].View(0, 0)
	for pass := range s.passes {
		if pass == s.passes-1 {
			spareIndexes[1] = result
		}
		s.move(pass, spareKeys[pass%2], keys, spareIndexes[pass%2], indexes)
		keys, indexes = spareKeys[pass%2], spareIndexes[pass%2]
	}
	return result
}

// A radixSort orders keys by one digit after another, from the lowest.
type radixSort struct {
	*work
	order  builtin.Order
	passes int // an even number
	tiles  int
	counts *buffer.Array
}

func (w *work) radixSort(keys *buffer.Array, order builtin.Order) radixSort {
	tiles := buffer.Pieces(keys.N, builtin.SortTileSize)
	return radixSort{w, order, 8 * keys.Element.Size / builtin.DigitBits, tiles, w.temporary(buffer.For[int](), builtin.Digits*tiles)}
}

func (s radixSort) move(pass int, dst, src, dstIndexes, srcIndexes *buffer.Array) {
	shift := uint32(pass * builtin.DigitBits)
	s.launch(builtin.CountDigits, types{read: src.Element}, blocks(s.tiles), s.counts, src, s.order, shift)
	s.runningSums(s.counts)
	t := types{src.Element, srcIndexes.Element, dstIndexes.Element}
	s.launch(builtin.MoveByDigit, t, blocks(s.tiles), dst, src, dstIndexes, srcIndexes, s.counts, s.order, shift)
}
