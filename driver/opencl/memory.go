package opencl

import (
	"errors"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/opencl/cl"
	"github.com/gpush/gpush/driver/pool"
)

// A memory's margins are the host's memory around its block, or else the rest of a larger buffer.
type memory struct {
	device  *device
	id      cl.Mem
	size    int
	margins driver.Margins
	block   *pool.Block    // if it is host memory
	whole   cl.Mem         // if id is a sub-buffer of this
	views   map[int]cl.Mem // sub-buffers, by offset
}

// prepareMemory decides where buffers go.
func (d *device) prepareMemory() {
	d.Pool, d.free = pool.New(pool.Host{Number: 1 + d.info.Index}, d.info.Memory).WithMargins(), d.info.Memory
	d.margins.Capacity = d.info.Memory
	d.onHost = !d.info.GPU && !driver.UnderChecker() && d.worksInHostMemory()
}

// worksInHostMemory reports whether the device uses memory that it is given in place, as PoCL does. Such memory can outlive the process.
func (d *device) worksInHostMemory() bool {
	b, err := pool.New(pool.Host{Number: 1 + d.info.Index}, 1).Alloc(1)
	if err != nil {
		return false
	}
	id, err := cl.CreateBuffer(d.context, cl.MemReadWrite|cl.MemUseHostPtr, 1, b.Bytes(0, 1))
	if err != nil {
		return false
	}
	err = errors.Join(cl.Untracked(cl.EnqueueFillBuffer(d.queue, id, byte(1), 0, 1)), cl.Finish(d.queue))
	inPlace := b.Bytes(0, 1)[0] == 1
	return errors.Join(err, cl.ReleaseMemObject(id)) == nil && inPlace && d.alignment <= 256
}

func (d *device) Alloc(size int) (driver.Memory, error) {
	if size > d.free {
		return nil, driver.ErrOutOfMemory
	}
	if d.onHost {
		b, err := d.Pool.Alloc(size)
		if err != nil {
			return nil, err
		}
		return d.overBlock(b, size)
	}
	if !driver.UnderChecker() {
		margins := d.margins.Choose(size)
		margins.Before = (margins.Before + d.alignment - 1) / d.alignment * d.alignment
		// The margins may be all that takes it past the largest buffer that the device allows.
		if m, err := d.withMargins(size, margins); !errors.Is(err, cl.InvalidBufferSize) {
			return m, err
		}
	}
	id, err := d.createBuffer(max(size, 1))
	if err != nil {
		return nil, err
	}
	return d.count(&memory{device: d, id: id, size: size}), nil
}

func (d *device) Adopt(at driver.Location, size int) (driver.Memory, error) {
	b, err := d.Claim(at, size)
	if err != nil {
		return nil, err
	}
	return d.overBlock(b, size)
}

func (d *device) overBlock(b *pool.Block, size int) (driver.Memory, error) {
	id, err := cl.CreateBuffer(d.context, cl.MemReadWrite|cl.MemUseHostPtr, max(size, 1), b.Bytes(0, max(size, 1)))
	if err != nil {
		return nil, errors.Join(classify(err), d.Free(b))
	}
	return d.count(&memory{device: d, id: id, size: size, margins: b.Margins, block: b}), nil
}

func (d *device) withMargins(size int, margins driver.Margins) (driver.Memory, error) {
	whole, err := d.createBuffer(size + margins.Total())
	if err != nil {
		return nil, err
	}
	id, err := cl.CreateSubBuffer(whole, 0, margins.Before, max(size, 1))
	if err != nil {
		return nil, errors.Join(classify(err), cl.ReleaseMemObject(whole))
	}
	return d.count(&memory{device: d, id: id, size: size, margins: margins, whole: whole}), nil
}

// createBuffer also uses the buffer, since that is when it gets its memory.
func (d *device) createBuffer(size int) (cl.Mem, error) {
	id, err := cl.CreateBuffer(d.context, cl.MemReadWrite, size, nil)
	if err != nil {
		return 0, classify(err)
	}
	if err := cl.Untracked(cl.EnqueueFillBuffer(d.queue, id, byte(0), 0, 1)); err != nil {
		return 0, errors.Join(classify(err), cl.ReleaseMemObject(id))
	}
	return id, nil
}

func classify(err error) error {
	short := []cl.Status{cl.MemObjectAllocationFailure, cl.OutOfResources, cl.OutOfHostMemory, cl.InvalidBufferSize}
	if failure, ok := errors.AsType[*cl.Error](err); ok && slices.Contains(short, failure.Status) {
		return driver.Classified(err, driver.ErrOutOfMemory)
	}
	return err
}

// count takes m from what the device has free.
func (d *device) count(m *memory) *memory {
	d.free -= m.size
	d.margins.Spend(m.margins)
	return m
}

func (m *memory) Location() driver.Location {
	if m.block == nil {
		return driver.Location{}
	}
	return m.block.Location()
}

func (m *memory) isMargin(offset int) bool {
	return m.margins.After > 0 && (offset < 0 || offset >= m.size)
}

func (m *memory) Write(offset int, src []byte) error {
	switch {
	case !m.isMargin(offset):
		return cl.EnqueueWriteBuffer(m.device.queue, m.id, offset, src)
	case m.block != nil:
		copy(m.block.Bytes(offset, len(src)), src)
		return nil
	}
	return cl.EnqueueWriteBuffer(m.device.queue, m.whole, m.margins.Before+offset, src)
}

func (m *memory) Read(offset int, dst []byte) error {
	switch {
	case !m.isMargin(offset):
		return cl.EnqueueReadBuffer(m.device.queue, m.id, offset, dst)
	case m.block != nil:
		copy(dst, m.block.Bytes(offset, len(dst)))
		return nil
	}
	return cl.EnqueueReadBuffer(m.device.queue, m.whole, m.margins.Before+offset, dst)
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
	d := m.device
	d.free += m.size
	d.margins.Refund(m.margins)
	if m.size >= 1<<20 || m.block != nil {
		err = cl.Finish(d.queue)
	}
	for _, view := range m.views {
		err = errors.Join(err, cl.ReleaseMemObject(view))
	}
	err = errors.Join(err, cl.ReleaseMemObject(m.id))
	if m.whole != 0 {
		err = errors.Join(err, cl.ReleaseMemObject(m.whole))
	}
	if m.block != nil {
		err = errors.Join(err, d.Free(m.block))
	}
	return err
}
