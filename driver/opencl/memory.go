package opencl

import (
	"errors"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/opencl/cl"
	"github.com/gpush/gpush/driver/pool"
)

type memory struct {
	device *device
	id     cl.Mem
	size   int
	block  *pool.Block    // if it is host memory
	views  map[int]cl.Mem // sub-buffers, by offset
}

// worksInHostMemory reports whether the device uses memory that it is given in place, as PoCL does. Such memory can outlive the process.
func (d *device) worksInHostMemory() bool {
	b, err := pool.New(pool.Host{}).Alloc(1)
	if err != nil {
		return false
	}
	id, err := cl.CreateBuffer(d.context, cl.MemReadWrite|cl.MemUseHostPtr, 1, b.Bytes(1))
	if err != nil {
		return false
	}
	err = errors.Join(cl.Untracked(cl.EnqueueFillBuffer(d.queue, id, byte(1), 0, 1)), cl.Finish(d.queue))
	inPlace := b.Bytes(1)[0] == 1
	return errors.Join(err, cl.ReleaseMemObject(id)) == nil && inPlace && d.alignment <= 256
}

func (d *device) Alloc(size int) (driver.Memory, error) {
	if size = max(size, 1); size > d.free {
		return nil, driver.ErrOutOfMemory
	} else if !d.onHost {
		return d.create(nil, size)
	}
	b, err := d.Pool.Alloc(size)
	if err != nil {
		return nil, err
	}
	return d.create(b, size)
}

func (d *device) Adopt(at driver.Location, size int) (driver.Memory, error) {
	b, err := d.Claim(at)
	if err != nil {
		return nil, err
	}
	return d.create(b, max(size, 1))
}

// create makes a buffer, in b if that is not nil.
func (d *device) create(b *pool.Block, size int) (driver.Memory, error) {
	m := &memory{device: d, size: size, block: b}
	var err error
	if b != nil {
		if m.id, err = cl.CreateBuffer(d.context, cl.MemReadWrite|cl.MemUseHostPtr, size, b.Bytes(size)); err != nil {
			err = errors.Join(err, d.Free(b))
		}
	} else if m.id, err = cl.CreateBuffer(d.context, cl.MemReadWrite, size, nil); err == nil {
		// A buffer gets its memory when it is first used.
		if err = cl.Untracked(cl.EnqueueFillBuffer(d.queue, m.id, byte(0), 0, 1)); err != nil {
			err = errors.Join(err, cl.ReleaseMemObject(m.id))
		}
	}
	short := []cl.Status{cl.MemObjectAllocationFailure, cl.OutOfResources, cl.OutOfHostMemory, cl.InvalidBufferSize}
	if failure, ok := errors.AsType[*cl.Error](err); ok && slices.Contains(short, failure.Status) {
		return nil, driver.Classified(err, driver.ErrOutOfMemory)
	} else if err != nil {
		return nil, err
	}
	d.free -= size
	return m, nil
}

func (m *memory) Location() (driver.Location, bool) {
	if m.block == nil {
		return driver.Location{}, false
	}
	return m.block.Location()
}

func (m *memory) Write(offset int, src []byte) error {
	return cl.EnqueueWriteBuffer(m.device.queue, m.id, offset, src)
}

func (m *memory) Read(offset int, dst []byte) error {
	return cl.EnqueueReadBuffer(m.device.queue, m.id, offset, dst)
}

func (m *memory) Copy(offset int, src driver.Memory, srcOffset, size int) error {
	return cl.Untracked(cl.EnqueueCopyBuffer(m.device.queue, src.(*memory).id, m.id, srcOffset, offset, size))
}

func (m *memory) Zero() error {
	if m.block != nil && m.block.Fresh {
		return nil
	}
	// A wide pattern is faster, and NVIDIA's driver fills only so many at a time.
	const piece = 1 << 30
	for offset := 0; offset < m.size; offset += piece {
		n := min(piece, m.size-offset)
		var zero any = uint32(0)
		if n%4 != 0 {
			zero = byte(0)
		}
		if err := cl.Untracked(cl.EnqueueFillBuffer(m.device.queue, m.id, zero, offset, n)); err != nil {
			return err
		}
	}
	return nil
}

// Free waits, because a buffer keeps its memory until the work queued on it is done.
func (m *memory) Free() (err error) {
	if m.device.free += m.size; m.size >= 1<<20 || m.block != nil {
		err = cl.Finish(m.device.queue)
	}
	for _, view := range m.views {
		err = errors.Join(err, cl.ReleaseMemObject(view))
	}
	if err = errors.Join(err, cl.ReleaseMemObject(m.id)); m.block != nil {
		err = errors.Join(err, m.device.Free(m.block))
	}
	return err
}
