package cu

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	memcpy          = bind("cuMemcpy")
	memcpyAsync     = bind("cuMemcpyAsync")
	memcpyHtoD      = bind("cuMemcpyHtoD_v2")
	memcpyDtoH      = bind("cuMemcpyDtoH_v2")
	memcpyHtoDAsync = bind("cuMemcpyHtoDAsync_v2")
	memcpyDtoHAsync = bind("cuMemcpyDtoHAsync_v2")
	memcpyPeer      = bind("cuMemcpyPeer")
	memcpy3D        = bind("cuMemcpy3D_v2")
)

// addressOf returns where size bytes start, in a DevicePtr or in host memory. The caller keeps side alive.
func addressOf(side any, size int) (uintptr, error) {
	if p, ok := side.(DevicePtr); ok {
		return uintptr(p), nil
	}
	host, err := dl.Memory(side)
	if err == nil && len(host) < size {
		err = fmt.Errorf("the copy reaches %d bytes into host memory of %d", size, len(host))
	}
	return uintptr(HostPtr(host)), err
}

// copy calls a function that takes two addresses, a size, and perhaps a stream, which the others ignore.
func (f *function) copy(dst, src any, size int, s Stream) error {
	defer runtime.KeepAlive(dst)
	defer runtime.KeepAlive(src)
	to, err := addressOf(dst, size)
	from, failure := addressOf(src, size)
	if err = errors.Join(err, failure); err != nil {
		return f.refuse("%w", err)
	} else if size < 0 {
		return f.refuse("the size %d is negative", size)
	}
	return f.call(to, from, uintptr(size), uintptr(s))
}

// copyAll is copy for the whole of host, which is one of its sides.
func (f *function) copyAll(dst, src, host any, s Stream) error {
	bytes, err := dl.Memory(host)
	if err != nil {
		return f.refuse("%w", err)
	}
	return f.copy(dst, src, len(bytes), s)
}

// Memcpy is cuMemcpy. Each side is a DevicePtr or host memory.
func Memcpy(dst, src any, size int) error { return memcpy.copy(dst, src, size, 0) }

// MemcpyAsync is cuMemcpyAsync. Each side is a DevicePtr or host memory.
func MemcpyAsync(dst, src any, size int, s Stream) error { return memcpyAsync.copy(dst, src, size, s) }

// MemcpyHtoD is cuMemcpyHtoD, of all the host memory src.
func MemcpyHtoD(dst DevicePtr, src any) error { return memcpyHtoD.copyAll(dst, src, src, 0) }

// MemcpyDtoH is cuMemcpyDtoH, which fills the host memory dst.
func MemcpyDtoH(dst any, src DevicePtr) error { return memcpyDtoH.copyAll(dst, src, dst, 0) }

// MemcpyHtoDAsync is cuMemcpyHtoDAsync. Unless src is pinned, it is done with when this returns.
func MemcpyHtoDAsync(dst DevicePtr, src any, s Stream) error {
	return memcpyHtoDAsync.copyAll(dst, src, src, s)
}

// MemcpyDtoHAsync is cuMemcpyDtoHAsync. Unless dst is pinned, it is filled when this returns.
func MemcpyDtoHAsync(dst any, src DevicePtr, s Stream) error {
	return memcpyDtoHAsync.copyAll(dst, src, dst, s)
}

// MemcpyPeer is cuMemcpyPeer.
func MemcpyPeer(dst DevicePtr, dstContext Context, src DevicePtr, srcContext Context, size int) error {
	return memcpyPeer.call(uintptr(dst), uintptr(dstContext), uintptr(src), uintptr(srcContext), uintptr(size))
}

// A Volume is one side of a Memcpy3D: rows of Pitch bytes, in layers of Height rows, and the corner where the copy starts.
type Volume struct {
	Memory         any // a DevicePtr or host memory
	Pitch, Height  int
	XInBytes, Y, Z int
}

// A side3D is half of a CUDA_MEMCPY3D.
type side3D struct {
	xInBytes, y, z, lod int
	memoryType          int32
	host, device, array uintptr
	reserved            uintptr
	pitch, height       int
}

type params3D struct {
	src, dst                    side3D
	widthInBytes, height, depth int
}

// Memcpy3D is cuMemcpy3D, of a box with the given size.
func Memcpy3D(dst, src Volume, widthInBytes, height, depth int) error {
	defer runtime.KeepAlive(dst.Memory)
	defer runtime.KeepAlive(src.Memory)
	to, err := dst.side(widthInBytes, height, depth)
	from, failure := src.side(widthInBytes, height, depth)
	if err = errors.Join(err, failure); err != nil {
		return memcpy3D.refuse("%w", err)
	}
	return memcpy3D.call(uintptr(unsafe.Pointer(&params3D{from, to, widthInBytes, height, depth})))
}

func (v Volume) side(width, height, depth int) (s side3D, err error) {
	if min(v.XInBytes, v.Y, v.Z, width, height, depth) < 0 || v.XInBytes+width > v.Pitch || v.Y+height > v.Height {
		return s, fmt.Errorf("a box of %dx%dx%d at (%d, %d, %d) does not fit in layers of %d rows of %d bytes", width, height, depth, v.XInBytes, v.Y, v.Z, v.Height, v.Pitch)
	}
	s = side3D{xInBytes: v.XInBytes, y: v.Y, z: v.Z, pitch: v.Pitch, height: v.Height, memoryType: MemorytypeHost}
	if p, ok := v.Memory.(DevicePtr); ok {
		s.memoryType, s.device = MemorytypeDevice, uintptr(p)
	} else {
		s.host, err = addressOf(v.Memory, ((v.Z+depth-1)*v.Height+v.Y+height-1)*v.Pitch+v.XInBytes+width)
	}
	return s, err
}
