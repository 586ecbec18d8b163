package cuda

import (
	"errors"
	"os"

	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/pool"
)

// slabSource prefers memory that can be exported, because that outlives a crashed process.
func (d *device) slabSource(id cu.Device, exportable bool) pool.Source {
	source := &exportableSlabs{device: d, prop: cu.MemAllocationProp{
		Type: cu.MemAllocationTypePinned, RequestedHandleTypes: cu.MemHandleTypePosixFileDescriptor,
		Location: cu.MemLocation{Type: cu.MemLocationTypeDevice, ID: int32(id)},
	}}
	if exportable {
		var err error
		if source.unit, err = cu.MemGetAllocationGranularity(&source.prop, cu.MemAllocGranularityRecommended); err == nil {
			return source
		}
	}
	return plainSlabs{d}
}

type exportableSlabs struct {
	device *device
	prop   cu.MemAllocationProp
	unit   int
}

func (e *exportableSlabs) Granularity() int { return e.unit }

func (e *exportableSlabs) Create(size int, export bool) (s *pool.Slab, file *os.File, err error) {
	err = e.device.do(func() error {
		handle, err := cu.MemCreate(size, &e.prop)
		if err == nil {
			s, err = e.mapped(handle, size)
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

func (e *exportableSlabs) Import(file *os.File, size int) (s *pool.Slab, err error) {
	err = e.device.do(func() error {
		handle, err := cu.MemImportFromShareableHandle(int(file.Fd()))
		if err == nil {
			s, err = e.mapped(handle, size)
		}
		return err
	})
	return s, err
}

// mapped gives handle addresses. If that fails, it releases handle.
func (e *exportableSlabs) mapped(handle cu.AllocationHandle, size int) (*pool.Slab, error) {
	base, err := cu.MemAddressReserve(size)
	if err != nil {
		return nil, errors.Join(err, cu.MemRelease(handle))
	}
	if err := cu.MemMap(base, size, handle); err != nil {
		return nil, errors.Join(err, cu.MemAddressFree(base, size), cu.MemRelease(handle))
	}
	s := &pool.Slab{Base: uintptr(base), Size: size, Handle: uint64(handle)}
	if err := cu.MemSetAccess(base, size, &cu.MemAccessDesc{Location: e.prop.Location, Flags: cu.MemAccessFlagsProtReadwrite}); err != nil {
		return nil, errors.Join(err, e.Destroy(s))
	}
	return s, nil
}

func (e *exportableSlabs) Destroy(s *pool.Slab) error {
	return e.device.do(func() error {
		if err := cu.CtxSynchronize(); err != nil { // unmapping does not wait for kernels
			return err
		}
		base := cu.DevicePtr(s.Base)
		return errors.Join(cu.MemUnmap(base, s.Size), cu.MemAddressFree(base, s.Size), cu.MemRelease(cu.AllocationHandle(s.Handle)))
	})
}

type plainSlabs struct{ device *device }

func (plainSlabs) Granularity() int { return 2 << 20 }

func (p plainSlabs) Create(size int, _ bool) (s *pool.Slab, _ *os.File, err error) {
	err = p.device.do(func() error {
		base, err := cu.MemAlloc(size)
		s = &pool.Slab{Base: uintptr(base), Size: size}
		return err
	})
	return s, nil, err
}

func (plainSlabs) Import(*os.File, int) (*pool.Slab, error) { return nil, errors.ErrUnsupported }

func (p plainSlabs) Destroy(s *pool.Slab) error {
	return p.device.do(func() error { return cu.MemFree(cu.DevicePtr(s.Base)) })
}
