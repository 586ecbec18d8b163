package cuda

import (
	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

type memory struct {
	device *device
	slab   *slab
	span   span
}

func (d *device) Alloc(size int) (driver.Memory, error) {
	m := &memory{device: d}
	err := d.do(func() (err error) {
		m.slab, m.span, err = d.pool.alloc(size)
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (m *memory) at(offset int) cu.DevicePtr { return m.slab.base + cu.DevicePtr(m.span.offset+offset) }

func (m *memory) Write(offset int, src []byte) error {
	return m.device.do(func() error {
		if lanes := m.device.lanesFor(len(src)); lanes != nil {
			return m.device.staged(lanes, src, m.at(offset), (*lane).upload)
		}
		return cu.MemcpyHtoD(m.at(offset), src)
	})
}

func (m *memory) Read(offset int, dst []byte) error {
	return m.device.do(func() error {
		if lanes := m.device.lanesFor(len(dst)); lanes != nil {
			return m.device.staged(lanes, dst, m.at(offset), (*lane).download)
		}
		return cu.MemcpyDtoH(dst, m.at(offset))
	})
}

func (m *memory) Copy(offset int, src driver.Memory, srcOffset, size int) error {
	return m.device.do(func() error { return cu.MemcpyAsync(m.at(offset), src.(*memory).at(srcOffset), size, 0) })
}

func (m *memory) Zero(offset, size int) error {
	return m.device.do(func() error { return cu.MemsetD8Async(m.at(offset), 0, size, 0) })
}

func (m *memory) Free() error {
	return m.device.do(func() error { return m.device.pool.release(m.slab, m.span) })
}
