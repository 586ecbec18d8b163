package source

import (
	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/builtin"
)

// ReduceRuns shortens the middle axis of src, whose shape is [_, n, inner], to so many parts. Each part is a run of elements
// that are spread apart by so much, and a spread of 1 keeps their order.
//
//gpu:unchecked
func ReduceRuns[T, A, U any](t gpu.Thread, dst []U, src []T, n, inner, parts, spread int, load func(T) A, op func(a, b A) A, store func(A) U) {
	if t.X >= len(dst) {
		return
	}
	outer, part := t.X/inner/parts, t.X/inner%parts
	first := part/spread*spread*builtin.RunSize + part%spread
	run, step := src[(outer*n+first)*inner+t.X%inner:], spread*inner
	total := load(run[0])
	if first+(builtin.RunSize-1)*spread < n {
		for k := 1; k < builtin.RunSize; k++ {
			total = op(total, load(run[k*step]))
		}
	} else {
		last := (n - 1 - first) / spread
		for from := 1; from <= last; from += builtin.Batch {
			var values [builtin.Batch]A
			for k := range builtin.Batch {
				values[k] = load(run[min(from+k, last)*step])
			}
			for k := range builtin.Batch {
				if from+k <= last {
					total = op(total, values[k])
				}
			}
		}
	}
	dst[t.X] = store(total)
}

// AddComplex64 is a + b.
func AddComplex64(a, b complex64) complex64 { return a + b }

// AddComplex128 is a + b.
func AddComplex128(a, b complex128) complex128 { return a + b }

// locate returns where an index over some axes leads in the source and in the result.
func locate(s builtin.Strides, i int) (from, to int) {
	step := func(axis int) {
		if axis < s.Axes {
			at := i % s.Extent[axis]
			from, to, i = from+at*s.From[axis], to+at*s.To[axis], i/s.Extent[axis]
		}
	}
	// This is no loop, since Mesa's compiler crashes at a variable index into a kernel's argument.
	step(0)
	step(1)
	step(2)
	step(3)
	step(4)
	step(5)
	step(6)
	step(builtin.MaxAxes - 1)
	return from, to
}

// Permute moves each element by itself.
//
//gpu:unchecked
func Permute[T any](t gpu.Thread, dst, src []T, axes builtin.Strides) {
	if t.X < len(dst) {
		from, _ := locate(axes, t.X)
		dst[t.X] = src[from]
	}
}

// TransposeSquares swaps the source's last axis, of that width, with the result's, of that height. It goes through shared memory,
// so that neighbouring threads both read and write neighbouring elements. The first two of the axes count the squares.
//
//gpu:unchecked
//gpu:trusted
func TransposeSquares[T any](t gpu.Thread, dst, src []T, axes builtin.Strides, width, height, srcStep, dstStep int) {
	const side = builtin.TransposeSide
	square := gpu.Shared[[side][side + 1]T](t)
	corner := gpu.Shared[[4]int](t)
	if t.ThreadIdx.X == 0 { // the divisions would cost each thread more than its elements do
		corner[0], corner[1] = locate(axes, t.BlockIdx.X)
		corner[2], corner[3] = width-t.BlockIdx.X%axes.Extent[0]*side, height-t.BlockIdx.X/axes.Extent[0]%axes.Extent[1]*side
	}
	t.Sync()
	from, to, columns, lines := corner[0], corner[1], corner[2], corner[3]
	for row := range ownRows(t) {
		var values [side * side / rows]T
		for k := range len(values) {
			y, x := int(row/side)+k*(rows/side), int(row%side)
			values[k] = src[from+min(y, lines-1)*srcStep+min(x, columns-1)]
		}
		for k := range len(values) {
			square[int(row/side)+k*(rows/side)][row%side] = values[k]
		}
	}
	t.Sync()
	for row := range ownRows(t) {
		for k := range side * side / rows {
			if x, y := int(row/side)+k*(rows/side), int(row%side); x < columns && y < lines {
				dst[to+x*dstStep+y] = square[y][x]
			}
		}
	}
}
