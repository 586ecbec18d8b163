package cuda

import (
	"errors"
	"os"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/pool"
)

// newPool prefers memory that can be exported, because that outlives a crashed process.
func (d *device) newPool(info driver.Info, exportable bool) *pool.Pool {
	var source pool.Source = plainSlabs{d}
	if exportable && !driver.UnderChecker() {
		if mapped, err := d.newMappedSlabs(info); err == nil {
			source = mapped
		}
	}
	return pool.New(source, info.Memory).WithMargins()
}

// mappedSlabs are mapped into one range of addresses, which is reserved for good.
type mappedSlabs struct {
	device *device
	prop   cu.MemAllocationProp
	unit   int
	region driver.Extent
}

// newMappedSlabs tries one slab, since some drivers, such as WSL2's, advertise memory that they then refuse.
func (d *device) newMappedSlabs(info driver.Info) (m *mappedSlabs, err error) {
	m = &mappedSlabs{device: d, prop: cu.MemAllocationProp{
		Type: cu.MemAllocationTypePinned, RequestedHandleTypes: cu.MemHandleTypePosixFileDescriptor,
		Location: cu.MemLocation{Type: cu.MemLocationTypeDevice, ID: int32(d.id)},
	}}
	if m.unit, err = cu.MemGetAllocationGranularity(&m.prop, cu.MemAllocGranularityRecommended); err != nil {
		return nil, err
	}
	if m.region, err = reserveRegion(info); err != nil {
		return nil, err
	}
	trial, _, err := m.Create(driver.Extent{Base: m.region.Base, Size: m.unit}, false)
	if err == nil {
		err = m.Destroy(trial)
	}
	if err != nil && !errors.Is(err, driver.ErrOutOfMemory) {
		return nil, errors.Join(err, cu.MemAddressFree(cu.DevicePtr(m.region.Base), m.region.Size))
	}
	return m, nil
}

// reserveRegion asks for the same addresses in every process. The driver may give others.
func reserveRegion(info driver.Info) (region driver.Extent, err error) {
	const gib = 1 << 30
	// Maxwell and WSL2 have only 40 bits of addresses.
	low := driver.Extent{Size: (4*info.Memory/gib + 1) * gib}
	low.Base = uintptr(256*gib + info.Index*low.Size)
	for _, region = range []driver.Extent{pool.DeviceRegion(info.Index), low} {
		var base cu.DevicePtr
		if base, err = cu.MemAddressReserveAt(cu.DevicePtr(region.Base), region.Size); err == nil {
			return driver.Extent{Base: uintptr(base), Size: region.Size}, nil
		}
	}
	return region, err
}

func (m *mappedSlabs) Granularity() int      { return m.unit }
func (m *mappedSlabs) Region() driver.Extent { return m.region }

func (m *mappedSlabs) Create(at driver.Extent, export bool) (s *pool.Slab, file *os.File, err error) {
	err = m.device.do(func() error {
		handle, err := cu.MemCreate(at.Size, &m.prop)
		if err == nil {
			s, err = m.newSlab(at, handle)
		}
		if err == nil && export {
			// Out of descriptors, the slab still serves this process.
			if fd, err := cu.MemExportToShareableHandle(handle); err == nil {
				file = os.NewFile(uintptr(fd), "CUDA memory")
			}
		}
		return err
	})
	return s, file, err
}

func (m *mappedSlabs) Import(at driver.Extent, file *os.File) (s *pool.Slab, err error) {
	err = m.device.do(func() error {
		handle, err := cu.MemImportFromShareableHandle(int(file.Fd()))
		if err == nil {
			s, err = m.newSlab(at, handle)
		}
		return err
	})
	return s, err
}

// newSlab gives handle addresses. If that fails, it releases handle.
func (m *mappedSlabs) newSlab(at driver.Extent, handle cu.AllocationHandle) (*pool.Slab, error) {
	if err := m.mapAt(at, handle); err != nil {
		return nil, errors.Join(err, cu.MemRelease(handle))
	}
	return &pool.Slab{Extent: at, Handle: uint64(handle)}, nil
}

func (m *mappedSlabs) mapAt(at driver.Extent, handle cu.AllocationHandle) error {
	if !m.region.Contains(at) {
		return driver.Classified(errors.New("out of addresses"), driver.ErrOutOfMemory)
	}
	base := cu.DevicePtr(at.Base)
	if err := cu.MemMap(base, at.Size, handle); err != nil {
		return err
	}
	if err := cu.MemSetAccess(base, at.Size, &cu.MemAccessDesc{Location: m.prop.Location, Flags: cu.MemAccessFlagsProtReadwrite}); err != nil {
		return errors.Join(err, cu.MemUnmap(base, at.Size))
	}
	return nil
}

func (m *mappedSlabs) Destroy(s *pool.Slab) error {
	return m.device.do(func() error {
		if err := cu.CtxSynchronize(); err != nil { // unmapping does not wait for kernels
			return err
		}
		return errors.Join(cu.MemUnmap(cu.DevicePtr(s.Base), s.Size), cu.MemRelease(cu.AllocationHandle(s.Handle)))
	})
}

// Remap implements pool.Remapper.
func (m *mappedSlabs) Remap(s *pool.Slab, base uintptr) error {
	return m.device.do(func() error {
		if err := cu.MemUnmap(cu.DevicePtr(s.Base), s.Size); err != nil {
			return err
		}
		s.Base = base
		return m.mapAt(s.Extent, cu.AllocationHandle(s.Handle))
	})
}

// Copy implements pool.Remapper.
func (m *mappedSlabs) Copy(dst, src uintptr, size int) error {
	return m.device.do(func() error {
		if err := cu.CtxSynchronize(); err != nil {
			return err
		} else if err := cu.MemcpyAsync(cu.DevicePtr(dst), cu.DevicePtr(src), size, 0); err != nil {
			return err
		}
		return cu.CtxSynchronize()
	})
}

// plainSlabs lie wherever the driver puts them, and end with the process.
type plainSlabs struct{ device *device }

func (plainSlabs) Granularity() int      { return 2 << 20 }
func (plainSlabs) Region() driver.Extent { return driver.Extent{} }

func (p plainSlabs) Create(at driver.Extent, _ bool) (s *pool.Slab, _ *os.File, err error) {
	err = p.device.do(func() error {
		base, err := cu.MemAlloc(at.Size)
		s = &pool.Slab{Extent: driver.Extent{Base: uintptr(base), Size: at.Size}}
		return err
	})
	return s, nil, err
}

func (plainSlabs) Import(driver.Extent, *os.File) (*pool.Slab, error) {
	return nil, errors.ErrUnsupported
}

func (p plainSlabs) Destroy(s *pool.Slab) error {
	return p.device.do(func() error { return cu.MemFree(cu.DevicePtr(s.Base)) })
}
