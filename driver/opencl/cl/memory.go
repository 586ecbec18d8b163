package cl

import (
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gpush/gpush/driver/dl"
)

var (
	createBuffer                   = function{"clCreateBuffer", 14}
	retainMemObject                = function{"clRetainMemObject", 17}
	releaseMemObject               = function{"clReleaseMemObject", 18}
	getMemObjectInfo               = function{"clGetMemObjectInfo", 20}
	enqueueReadBuffer              = function{"clEnqueueReadBuffer", 48}
	enqueueWriteBuffer             = function{"clEnqueueWriteBuffer", 49}
	enqueueCopyBuffer              = function{"clEnqueueCopyBuffer", 50}
	enqueueMapBuffer               = function{"clEnqueueMapBuffer", 56}
	enqueueUnmapMemObject          = function{"clEnqueueUnmapMemObject", 58}
	createSubBuffer                = function{"clCreateSubBuffer", 82}
	setMemObjectDestructorCallback = function{"clSetMemObjectDestructorCallback", 83}
	enqueueFillBuffer              = function{"clEnqueueFillBuffer", 102}
	createPipe                     = function{"clCreatePipe", 124}
	createBufferWithProperties     = function{"clCreateBufferWithProperties", 146}
)

// host returns host memory that has at least size bytes, or nil for nil.
func (f function) host(memory any, size int) ([]byte, error) {
	if memory == nil {
		return nil, nil
	}
	bytes, err := dl.Memory(memory)
	if err != nil {
		return nil, f.refuse("%w", err)
	} else if len(bytes) < size || size < 0 {
		return nil, f.refuse("%d bytes are needed, and the host memory has %d", size, len(bytes))
	}
	return bytes, nil
}

// The host memory that objects use in place is kept from the collector until the driver destroys them.
var (
	inUse   sync.Map // by Mem
	release = sync.OnceValue(func() uintptr { return purego.NewCallback(func(m, _ uintptr) { inUse.Delete(Mem(m)) }) })
)

// createOver checks host, calls create with its start, and keeps it alive if the new object uses it.
func (f function) createOver(memory any, size int, flags uint64, create func(host unsafe.Pointer) (uintptr, error)) (Mem, error) {
	host, err := f.host(memory, size)
	if err != nil {
		return 0, err
	}
	m, err := as[Mem](create(first(host)))
	if err == nil && flags&MemUseHostPtr != 0 {
		inUse.Store(m, host)
		err = setMemObjectDestructorCallback.call(uintptr(m), release(), 0)
	}
	return m, err
}

// CreateBuffer is clCreateBuffer. host is nil unless flags has MemCopyHostPtr or MemUseHostPtr.
func CreateBuffer(c Context, flags uint64, size int, host any) (Mem, error) {
	return createBuffer.createOver(host, size, flags, func(host unsafe.Pointer) (uintptr, error) {
		return createBuffer.create(uintptr(c), uintptr(flags), uintptr(size), uintptr(host))
	})
}

// CreateBufferWithProperties is clCreateBufferWithProperties.
func CreateBufferWithProperties(c Context, properties []int, flags uint64, size int, host any) (Mem, error) {
	return createBufferWithProperties.createOver(host, size, flags, func(host unsafe.Pointer) (uintptr, error) {
		return createBufferWithProperties.create(uintptr(c), uintptr(terminated(properties)), uintptr(flags), uintptr(size), uintptr(host))
	})
}

// CreateSubBuffer is clCreateSubBuffer, of a region. m may itself be a sub-buffer, as a gpu.Buffer's handle often is.
func CreateSubBuffer(m Mem, flags uint64, offset, size int) (Mem, error) {
	if start, err := GetMemObjectInfo(m, MemOffset); err == nil && start.Int() > 0 {
		parent, _ := GetMemObjectInfo(m, MemAssociatedMemobject) // m has just answered
		whole, _ := GetMemObjectInfo(m, MemSize)
		if offset < 0 || size > whole.Int()-offset {
			return 0, &Error{createSubBuffer.name, InvalidValue}
		}
		m, offset = Mem(parent.Int()), start.Int()+offset
	}
	return as[Mem](createSubBuffer.create(uintptr(m), uintptr(flags), BufferCreateTypeRegion, uintptr(unsafe.Pointer(&[2]int{offset, size}))))
}

// CreatePipe is clCreatePipe.
func CreatePipe(c Context, flags uint64, packetSize, maxPackets int) (Mem, error) {
	return as[Mem](createPipe.create(uintptr(c), uintptr(flags), uintptr(packetSize), uintptr(maxPackets), 0))
}

// GetMemObjectInfo is clGetMemObjectInfo.
func GetMemObjectInfo(m Mem, query int) (Info, error) {
	return getMemObjectInfo.info(uintptr(m), uintptr(query))
}

// RetainMemObject is clRetainMemObject.
func RetainMemObject(m Mem) error { return retainMemObject.call(uintptr(m)) }

// ReleaseMemObject is clReleaseMemObject.
func ReleaseMemObject(m Mem) error { return releaseMemObject.call(uintptr(m)) }

func (f function) transfer(q CommandQueue, m Mem, offset int, memory any, wait []Event) error {
	host, err := f.host(memory, 0)
	if err != nil || len(host) == 0 {
		return err
	}
	return f.call(uintptr(q), uintptr(m), True, uintptr(offset), uintptr(len(host)), uintptr(first(host)), uintptr(len(wait)), uintptr(first(wait)), 0)
}

// EnqueueReadBuffer is clEnqueueReadBuffer, blocking. It fills the host memory dst.
func EnqueueReadBuffer(q CommandQueue, m Mem, offset int, dst any, wait ...Event) error {
	return enqueueReadBuffer.transfer(q, m, offset, dst, wait)
}

// EnqueueWriteBuffer is clEnqueueWriteBuffer, blocking, of all the host memory src.
func EnqueueWriteBuffer(q CommandQueue, m Mem, offset int, src any, wait ...Event) error {
	return enqueueWriteBuffer.transfer(q, m, offset, src, wait)
}

// EnqueueCopyBuffer is clEnqueueCopyBuffer.
func EnqueueCopyBuffer(q CommandQueue, src, dst Mem, srcOffset, dstOffset, size int, wait ...Event) (Event, error) {
	return enqueueCopyBuffer.enqueue(wait, uintptr(q), uintptr(src), uintptr(dst), uintptr(srcOffset), uintptr(dstOffset), uintptr(size))
}

// EnqueueFillBuffer is clEnqueueFillBuffer, with a sized number or an array of them as the pattern.
func EnqueueFillBuffer(q CommandQueue, m Mem, pattern any, offset, size int, wait ...Event) (Event, error) {
	value, err := dl.Value(pattern)
	if err != nil {
		return 0, enqueueFillBuffer.refuse("%w", err)
	}
	return enqueueFillBuffer.enqueue(wait, uintptr(q), uintptr(m), uintptr(first(value)), uintptr(len(value)), uintptr(offset), uintptr(size))
}

// EnqueueMapBuffer is clEnqueueMapBuffer, blocking, with flags such as MapRead. The bytes are valid until they are unmapped.
func EnqueueMapBuffer(q CommandQueue, m Mem, flags uint64, offset, size int, wait ...Event) ([]byte, error) {
	address, err := enqueueMapBuffer.create(uintptr(q), uintptr(m), True, uintptr(flags), uintptr(offset), uintptr(size), uintptr(len(wait)), uintptr(first(wait)), 0)
	if err != nil {
		return nil, err
	}
	return dl.Bytes(address, size), nil
}

// EnqueueUnmapMemObject is clEnqueueUnmapMemObject.
func EnqueueUnmapMemObject(q CommandQueue, m Mem, mapped []byte, wait ...Event) (Event, error) {
	return enqueueUnmapMemObject.enqueue(wait, uintptr(q), uintptr(m), uintptr(first(mapped)))
}

// Backend names the kind of device that gpu.Wrap takes a Mem for.
func (Mem) Backend() string { return "opencl" }
