package cuda

import (
	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/pool"
)

type memory struct {
	*pool.Block
	device *device
}

func (d *device) Alloc(size int) (driver.Memory, error) { return d.wrap(d.Pool.Alloc(size)) }

func (d *device) Adopt(at driver.Location, _ int) (driver.Memory, error) { return d.wrap(d.Claim(at)) }

func (d *device) wrap(b *pool.Block, err error) (driver.Memory, error) {
	if err != nil {
		return nil, err
	}
	return &memory{b, d}, nil
}

func (m *memory) at(offset int) cu.DevicePtr { return cu.DevicePtr(m.Address() + uintptr(offset)) }

func (m *memory) Write(offset int, src []byte) error {
	return m.device.do(func() error {
		if lanes := m.device.lanesFor(src); lanes != nil {
			return m.device.staged(lanes, src, m.at(offset), (*lane).upload)
		}
		return cu.MemcpyHtoD(m.at(offset), src)
	})
}

func (m *memory) Read(offset int, dst []byte) error {
	return m.device.do(func() error {
		if lanes := m.device.lanesFor(dst); lanes != nil {
			return m.device.staged(lanes, dst, m.at(offset), (*lane).download)
		}
		return cu.MemcpyDtoH(dst, m.at(offset))
	})
}

func (m *memory) Copy(offset int, src driver.Memory, srcOffset, size int) error {
	return (&stream{device: m.device}).Copy(m, offset, src, srcOffset, size) // the default stream
}

func (m *memory) Zero() error {
	return m.device.do(func() error { return cu.MemsetD8Async(m.at(0), 0, m.Size(), 0) })
}

func (m *memory) Free() error { return m.device.Free(m.Block) }
