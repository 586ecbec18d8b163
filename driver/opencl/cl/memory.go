package cl

import "unsafe"

// Constants of buffers.
const (
	MemReadWrite           = 1
	MemUseHostPtr          = 1 << 3
	BufferCreateTypeRegion = 0x1220
)

var (
	createBuffer       = function{"clCreateBuffer", 14}
	releaseMemObject   = function{"clReleaseMemObject", 18}
	enqueueReadBuffer  = function{"clEnqueueReadBuffer", 48}
	enqueueWriteBuffer = function{"clEnqueueWriteBuffer", 49}
	enqueueCopyBuffer  = function{"clEnqueueCopyBuffer", 50}
	createSubBuffer    = function{"clCreateSubBuffer", 82}
	enqueueFillBuffer  = function{"clEnqueueFillBuffer", 102}
)

// CreateBuffer is clCreateBuffer. host is memory from outside Go's heap, or 0.
func CreateBuffer(c Context, flags uint64, size int, host uintptr) (Mem, error) {
	m, err := createBuffer.create(uintptr(c), uintptr(c), uintptr(flags), uintptr(size), host)
	return Mem(m), err
}

// CreateSubBuffer is clCreateSubBuffer.
func CreateSubBuffer(m Mem, offset, size int) (Mem, error) {
	sub, err := createSubBuffer.create(uintptr(m), uintptr(m), 0, BufferCreateTypeRegion, uintptr(unsafe.Pointer(&[2]int{offset, size})))
	return Mem(sub), err
}

// ReleaseMemObject is clReleaseMemObject.
func ReleaseMemObject(m Mem) error { return releaseMemObject.call(uintptr(m)) }

// EnqueueReadBuffer is clEnqueueReadBuffer, blocking.
func EnqueueReadBuffer(q CommandQueue, m Mem, offset int, dst []byte) error {
	return enqueueReadBuffer.call(uintptr(q), uintptr(m), 1, uintptr(offset), uintptr(len(dst)), uintptr(unsafe.Pointer(&dst[0])), 0, 0, 0)
}

// EnqueueWriteBuffer is clEnqueueWriteBuffer, blocking.
func EnqueueWriteBuffer(q CommandQueue, m Mem, offset int, src []byte) error {
	return enqueueWriteBuffer.call(uintptr(q), uintptr(m), 1, uintptr(offset), uintptr(len(src)), uintptr(unsafe.Pointer(&src[0])), 0, 0, 0)
}

// EnqueueCopyBuffer is clEnqueueCopyBuffer.
func EnqueueCopyBuffer(q CommandQueue, src, dst Mem, srcOffset, dstOffset, size int) error {
	return enqueueCopyBuffer.call(uintptr(q), uintptr(src), uintptr(dst), uintptr(srcOffset), uintptr(dstOffset), uintptr(size), 0, 0, 0)
}

// EnqueueFillBuffer is clEnqueueFillBuffer.
func EnqueueFillBuffer(q CommandQueue, m Mem, pattern []byte, offset, size int) error {
	return enqueueFillBuffer.call(uintptr(q), uintptr(m), uintptr(unsafe.Pointer(&pattern[0])), uintptr(len(pattern)), uintptr(offset), uintptr(size), 0, 0, 0)
}
