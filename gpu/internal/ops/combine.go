package ops

import (
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/launch"
)

// Combine sets each element of dst to how(a, b). The arrays have one length, type and device, and a may be dst.
func Combine(op string, dst, a, b *buffer.Array, how *builtin.Template) {
	defer dst.Lock(op).Unlock()
	k := launch.BuiltIn{Kernel: builtin.Combine, Elem: dst.Element, Total: dst.Element}
	k.Launch(op, dst.On(), launch.Extent{Count: dst.N, PerThread: builtin.Few}, dst, a, b, how)
}
