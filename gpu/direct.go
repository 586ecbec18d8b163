package gpu

import "github.com/gpush/gpush/gpu/internal/buffer"

// Handle returns what the driver knows b as: a cu.DevicePtr or a cl.Mem, or on the cpu device an address.
// It does not keep b alive.
func (b *Buffer[T]) Handle() uintptr { return b.Untyped().Handle() }

// Wrap returns a buffer over n elements of the current device's memory, such as a cu.DevicePtr or a cl.Mem.
// Memory that you allocated is still yours to release.
func Wrap[T any, H ~uintptr](handle H, n int) *Buffer[T] {
	return &Buffer[T]{buffer.Wrap(typeOf[T](), handle, n)}
}
