package ops

import (
	"cmp"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
)

// Fewer elements are compared sooner on the host than a kernel is compiled.
const minComparedOnDevice = 1 << 16

// passesOnDevice reports whether two buffers plainly agree. If they may not, or their device cannot tell, the host decides.
func passesOnDevice(op string, got, want *buffer.Array, tolerance float64) bool {
	if got == nil || want == nil || got.On() != want.On() || got.N < minComparedOnDevice || !got.Element.Same(want.Element.Type) {
		return false
	}
	scalar, _ := got.Element.Scalars()
	if got.Element.IsComplex() {
		scalar = got.Element.Part()
	}
	info := &got.On().Info
	if scalar == nil || info.Backend == "cpu" || !info.Features.Subnormals || scalar.IsFloat() && scalar.Size == 8 && !info.Features.Float64 {
		return false
	}
	w := begin(op, got, want)
	defer w.end()
	got, want = got.As(scalar), want.As(scalar)
	switch compute := computedIn(scalar); {
	case compute.IsInteger():
		_, differs := w.findFault(builtin.FindDifference, types{read: scalar}, got.N, got, want)
		return !differs
	case compute.Size == 4:
		return isPlainlyNear[float32](w, got, want, tolerance, builtin.WorseStrays32)
	}
	return isPlainlyNear[float64](w, got, want, tolerance, builtin.WorseStrays64)
}

func isPlainlyNear[A float32 | float64](w *work, got, want *buffer.Array, tolerance float64, worse *builtin.Template) bool {
	const margin = 1 - 1e-6 // for what the device rounds
	tolerance = min(tolerance, 1) * margin
	t := types{read: got.Element, compute: buffer.For[A]()}
	var strays [2]A
	w.reduceTiles(builtin.MeasureStrays, t, got.N, buffer.For[[2]A](), worse, unsafe.Pointer(&strays), got, want, A(tolerance), loader(t.read, t.compute))
	distance, scale := float64(strays[0]), cmp.Or(min(float64(strays[1]), 1), 1)
	return distance <= tolerance*scale
}
