package ops

import (
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/launch"
)

// Scan is gpu.Scan.
func Scan(dst, src *buffer.Array) {
	const op = "gpu.Scan"
	w := beginRecordable(op, dst)
	defer w.end()
	src.Exists(op)
	dst.SameLength(op, "its source", src.N)
	safe, release := dst.Apart(op, src)
	defer release()
	if dst.N > 0 {
		w.scanAny(dst, safe)
	}
}

func (w *work) scanAny(dst, src *buffer.Array) {
	switch elem := dst.Element; {
	case elem.Half() != nil:
		wide := w.temporary(computedIn(elem), dst.N)
		w.convert(wide, src)
		w.runningSums(wide)
		w.convert(dst, wide)
	case elem.IsComplex(): // the real parts and the imaginary ones, each by themselves
		parts, n := w.temporary(elem.Part(), 2*dst.N), dst.N
		w.permute(parts, src.As(parts.Element), stridesOf([]int{n, 2}, []int{1, 0}))
		w.runningSums(parts.View(0, n))
		w.runningSums(parts.View(n, 2*n))
		w.permute(dst.As(parts.Element), parts, stridesOf([]int{2, n}, []int{1, 0}))
	case elem.IsFloat():
		scan(w.op, dst, src, workspace(w.op, dst, elem), builtin.MayWrap)
	default:
		scan(w.op, dst, src, workspace(w.op, dst, elem), builtin.MustFit)
	}
}

func scan(op string, dst, src, room *buffer.Array, check *builtin.Template) {
	d, tiles := dst.On(), launch.Extent{Count: buffer.Pieces(dst.N, builtin.TileSize)}
	totals := room.View(0, tiles.Count)
	if tiles.Count > 1 {
		launch.BuiltIn{Kernel: builtin.Reduce, Elem: dst.Element, Total: dst.Element}.Launch(op, d, tiles, totals, src, builtin.Same, builtin.Add)
		scan(op, totals, totals, room.View(tiles.Count, room.N), builtin.MayWrap)
	}
	k := launch.BuiltIn{Kernel: builtin.Scan, Lean: builtin.ScanInPlace, Elem: dst.Element}
	k.Launch(op, d, tiles, dst, src, totals, check)
}
