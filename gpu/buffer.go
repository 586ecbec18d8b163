package gpu

import (
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/files"
	"github.com/gpush/gpush/gpu/internal/ops"
)

// A Buffer is elements on a device, contiguous and row-major. T is a number, a
// bool, or an array or struct of those. Its memory is released once nothing can reach it.
type Buffer[T any] struct{ array *buffer.Array }

// AnyBuffer is a [*Buffer] of any element type.
type AnyBuffer = buffer.Holder

func typeOf[T any]() reflect.Type { return reflect.TypeOf((*T)(nil)).Elem() } //nolint:modernize // TypeFor would be one more function to interpret

// Upload copies s to a new buffer.
func Upload[T any](s []T) *Buffer[T] {
	return &Buffer[T]{buffer.Upload(typeOf[T](), unsafe.Pointer(unsafe.SliceData(s)), len(s))}
}

// Zeros returns a buffer of zeros.
func Zeros[T any](shape ...int) *Buffer[T] { return &Buffer[T]{buffer.Zeros(typeOf[T](), shape)} }

// Full returns a buffer whose elements are all v.
func Full[T any](v T, shape ...int) *Buffer[T] { return &Buffer[T]{ops.Full(typeOf[T](), v, shape)} }

// Arange returns 0, 1, ..., n-1.
func Arange[T Numeric](n int) *Buffer[T] { return &Buffer[T]{ops.Arange(typeOf[T](), n)} }

// Rand returns uniform random numbers: floats in [0, 1), or integers from 0 to T's greatest.
// A seed gives the same values on every device.
func Rand[T Numeric](seed int, shape ...int) *Buffer[T] {
	return &Buffer[T]{ops.Rand(typeOf[T](), seed, shape)}
}

// Load reads a .npy file, or the array with the given name in a .npz or .safetensors file, whose element type must be T.
// It reads a .csv or .tsv file as rows x columns, or the column with the given name. An empty cell is NaN.
// It reads a PNG or a JPEG as height x width, or height x width x 3 or 4, of uint8, uint16 or floats from 0 to 1.
func Load[T any](path string, name ...string) *Buffer[T] {
	return &Buffer[T]{files.Load(typeOf[T](), path, name)}
}

// SaveAll writes buffers under their names to a .npz or .safetensors file. A failed write leaves the old file whole.
func SaveAll(path string, buffers map[string]AnyBuffer) { files.SaveAll(path, buffers) }

// Copy copies src to dst, which has the same length. They may overlap, or be on different devices.
func Copy[T any](dst, src *Buffer[T]) { buffer.Copy(dst.Untyped(), src.Untyped()) }

// Untyped is for gpush's own packages. It makes a buffer an [AnyBuffer].
func (b *Buffer[T]) Untyped() *buffer.Array {
	if b == nil {
		return nil
	}
	return b.array
}

// Len is the number of elements, over all dimensions.
func (b *Buffer[T]) Len() int { return b.Untyped().Len() }

// Shape is the size of each dimension.
func (b *Buffer[T]) Shape() []int { return b.Untyped().Shape() }

// Device is the name of the buffer's device.
func (b *Buffer[T]) Device() string { return b.Untyped().Device() }

// Host waits for the device and returns a copy of the elements.
func (b *Buffer[T]) Host() []T { return unsafe.Slice((*T)(b.Untyped().Host()), b.Len()) }

// CopyTo waits for the device and copies the elements to dst, which has the same length.
func (b *Buffer[T]) CopyTo(dst []T) {
	b.Untyped().Read("CopyTo", unsafe.Pointer(unsafe.SliceData(dst)), len(dst))
}

// CopyFrom sets the elements from src, which has the same length.
func (b *Buffer[T]) CopyFrom(src []T) {
	b.Untyped().Write("CopyFrom", unsafe.Pointer(unsafe.SliceData(src)), len(src))
}

// At waits for the device and returns an element: by an index for each dimension, or by i alone, counted over all of them.
func (b *Buffer[T]) At(i int, more ...int) (v T) {
	b.Untyped().Locate("At", i, more).Read("At", unsafe.Pointer(&v), 1)
	return v
}

// Set sets element i.
func (b *Buffer[T]) Set(i int, v T) {
	b.Untyped().At("Set", i).Write("Set", unsafe.Pointer(&v), 1)
}

// Fill sets every element to v.
func (b *Buffer[T]) Fill(v T) { ops.Fill(b.Untyped(), v) }

// Reshape returns a view of the same elements with another shape. One size may be -1, for whatever the others leave.
func (b *Buffer[T]) Reshape(shape ...int) *Buffer[T] { return &Buffer[T]{b.Untyped().Reshape(shape)} }

// Row returns a view of entry i along the first dimension, which its shape lacks.
func (b *Buffer[T]) Row(i int) *Buffer[T] { return &Buffer[T]{b.Untyped().Row(i)} }

// Slice returns a one-dimensional view of elements low to high-1.
func (b *Buffer[T]) Slice(low, high int) *Buffer[T] { return &Buffer[T]{b.Untyped().Slice(low, high)} }

// Clone returns a copy on the same device.
func (b *Buffer[T]) Clone() *Buffer[T] { return &Buffer[T]{b.Untyped().Clone()} }

// To returns a copy on the device with the given name.
func (b *Buffer[T]) To(device string) *Buffer[T] { return &Buffer[T]{b.Untyped().To(device)} }

// Save writes a .npy, .npz, .safetensors, .png or .jpg file. A failed write leaves the old file whole.
func (b *Buffer[T]) Save(path string) { files.Save(b.Untyped(), path) }

// Free releases the memory now. Any later use of the buffer, or of one that shares its memory, is an error.
func (b *Buffer[T]) Free() { b.Untyped().Free() }

// String shows the type, shape, device and edge values.
func (b *Buffer[T]) String() string { return b.Untyped().String() }
