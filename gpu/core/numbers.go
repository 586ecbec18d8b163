package core

import (
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// Numbers is a buffer or a slice as plain numbers on a device, which sums them up for package show.
type Numbers struct {
	Shape []int        // in elements
	Parts int          // the numbers in an element
	Kind  reflect.Kind // of one number

	op    string
	array *Array
	copy  bool
}

// Up to this many elements go to the cpu device, which has no compiler to wait for.
const fewElements = 1 << 18

var scalarTypes = map[kernel.Kind]reflect.Type{
	kernel.Bool: reflect.TypeFor[uint8](), kernel.Float32: reflect.TypeFor[float32](), kernel.Float64: reflect.TypeFor[float64](),
	kernel.Int8: reflect.TypeFor[int8](), kernel.Int16: reflect.TypeFor[int16](), kernel.Int32: reflect.TypeFor[int32](), kernel.Int64: reflect.TypeFor[int64](),
	kernel.Uint8: reflect.TypeFor[uint8](), kernel.Uint16: reflect.TypeFor[uint16](), kernel.Uint32: reflect.TypeFor[uint32](), kernel.Uint64: reflect.TypeFor[uint64](),
}

// scalars returns the one type of number that e is made of, and how many it has. Otherwise it returns nil.
func (e *element) scalars() (scalar *element, n int) {
	leaves := leavesOf(e.Type, "", 0)
	first := leaves[0].typ
	if kind := e.host.Kind(); kind == reflect.Complex64 || kind == reflect.Complex128 || scalarTypes[first.Kind] == nil ||
		slices.ContainsFunc(leaves, func(l leaf) bool { return l.typ.Kind != first.Kind }) || len(leaves)*first.Size != e.Size {
		return nil, 0
	}
	return plainType(scalarTypes[first.Kind]), len(leaves)
}

// NumbersOf takes a buffer or a slice. what names it in errors. The caller calls Release.
func NumbersOf(op, what string, x any) *Numbers {
	refuseRecording(op)
	s := seriesOf(op, what, x)
	scalar, parts := s.elem.scalars()
	if scalar == nil {
		fail(op, "%s holds %s, not real numbers of one type: use gpu.Map to pick what to show", what, typeName(s.elem.host))
	}
	n := &Numbers{Shape: []int{s.n}, Parts: parts, Kind: scalar.host.Kind(), op: op, array: s.array}
	if s.leaves[0].typ.Kind == kernel.Bool { // which kernels read as uint8
		n.Kind = reflect.Bool
	}
	switch {
	case s.array != nil:
		s.array.lock(op).Unlock() // refuses one that was freed
		if n.Shape = s.array.Shape(); s.n <= fewElements {
			n.moveTo("cpu")
		}
	case s.n <= fewElements:
		d, err := active.Load().Open("cpu")
		must(op, err)
		n.array, n.copy = d.upload(op, s.elem, s.host, s.n), true
	default:
		n.array, n.copy = current(op).upload(op, s.elem, s.host, s.n), true
	}
	n.array = n.array.as(scalar)
	return n
}

func (d *Device) upload(op string, elem *element, data unsafe.Pointer, n int) *Array {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.newArray(op, elem, n)
	if n > 0 {
		a.write(op, data)
	}
	return a
}

func (n *Numbers) moveTo(device string) {
	if n.array.Device() != device {
		moved := n.array.To(device)
		n.Release()
		n.array, n.copy = moved, true
	}
}

// Release frees the copy that NumbersOf may have made.
func (n *Numbers) Release() {
	if n.copy {
		n.array.Free()
	}
}

// Len is the count of numbers.
func (n *Numbers) Len() int { return n.array.n }

// temporary returns room for count values on n's device, whose lock is held.
func temporary[T any](n *Numbers, count int) *Array {
	return n.array.device().newArray(n.op, plainType(reflect.TypeFor[T]()), count)
}

// collect returns the values of a temporary, and frees it.
func collect[T any](op string, a *Array) []T {
	values := make([]T, a.n)
	a.read(op, unsafe.Pointer(&values[0]))
	must(op, a.allocation.free())
	return values
}

// Extremes cuts the numbers into at most that many runs, and returns the indexes of the
// least and the greatest finite number of each. A run that has none gives its first index.
func (n *Numbers) Extremes(runs int) []int {
	a := n.array
	if a.n == 0 {
		return nil
	}
	defer a.lock(n.op).Unlock()
	run := pieces(a.n, runs)
	at := temporary[int](n, 2*pieces(a.n, run))
	a.builtin(n.op, "findExtremes", pieces(at.n/2, blockThreads), -1, at, a, run)
	return collect[int](n.op, at)
}

// At returns the numbers at the given indexes, which are in range.
func (n *Numbers) At(indexes []int) []float64 {
	a := n.array
	if len(indexes) == 0 {
		return nil
	}
	defer a.lock(n.op).Unlock()
	at, values := temporary[int](n, len(indexes)), temporary[float64](n, len(indexes))
	at.write(n.op, unsafe.Pointer(&indexes[0]))
	a.builtin(n.op, "gatherNumbers", pieces(at.n, blockThreads), -1, values, a, at)
	result := collect[float64](n.op, values)
	must(n.op, at.allocation.free())
	return result
}

// Range returns the least and the greatest finite number. If there is none, low > high.
func (n *Numbers) Range() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range n.At(n.Extremes(1 << 14)) {
		if math.Abs(v) <= math.MaxFloat64 {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, high
}

// Shrink takes the numbers as an image of height by width pixels, which is not empty, and returns one of
// rows by columns, which is no larger. Each number is the mean of the finite ones that it covers, or NaN.
func (n *Numbers) Shrink(height, width, rows, columns int) []float64 {
	a := n.array
	defer a.lock(n.op).Unlock()
	channels := a.n / height / width
	means := temporary[float64](n, rows*columns*channels)
	a.builtin(n.op, "averageBoxes", pieces(means.n, blockThreads), -1, means, a, height, width, channels, rows, columns)
	return collect[float64](n.op, means)
}

// An Axis cuts the range from Low to High, both included, into equal bins.
type Axis struct {
	Of        *Numbers
	Low, High float64
	Bins      int
}

// Count returns how many indexes fall in each cell of a row-major grid. The axes have equally many numbers.
func Count(axes ...Axis) []int {
	const piece = 1 << 24
	n, cells := axes[0].Of, 1
	for _, axis := range axes {
		axis.Of.moveTo(n.array.Device())
		cells *= axis.Bins
	}
	defer n.array.lock(n.op).Unlock()
	totals := make([]int, cells)
	for low := 0; low < n.Len(); low += piece {
		high := min(low+piece, n.Len())
		places, counts, blocks := temporary[int32](n, high-low), temporary[uint32](n, cells), pieces(high-low, blockThreads)
		places.zero(n.op)
		counts.zero(n.op)
		for _, axis := range axes {
			src := axis.Of.array.view(low, high)
			src.builtin(n.op, "placeInBins", blocks, -1, places, src, axis.Low, axis.High, int32(axis.Bins))
		}
		counts.builtin(n.op, "countPlaces", blocks, -1, counts, places)
		for cell, count := range collect[uint32](n.op, counts) {
			totals[cell] += int(count)
		}
		must(n.op, places.allocation.free())
	}
	return totals
}
