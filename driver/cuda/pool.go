package cuda

import (
	"errors"
	"slices"

	"github.com/gpush/gpush/driver/cuda/cu"
)

const (
	alignment = 256       // of every allocation, as cuMemAlloc gives
	maxSlab   = 256 << 20 // unless one allocation needs more
	maxIdle   = 256 << 20 // of empty slabs, kept for reuse
)

// A pool carves allocations out of large slabs, because the driver takes a
// fraction of a millisecond for each, and an exported one costs a file descriptor.
// All work is on one stream, so freed memory can be reused without waiting.
type pool struct {
	source slabSource
	slabs  []*slab
	total  int
}

// A slabSource gets memory from the driver.
type slabSource interface {
	granularity() int
	create(size int) (*slab, error)
	destroy(*slab) error
}

type slab struct {
	base   cu.DevicePtr
	size   int
	handle cu.AllocationHandle
	free   []span // in order, none adjacent
}

type span struct{ offset, size int }

func newPool(source slabSource) *pool { return &pool{source: source} }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (s *slab) isEmpty() bool { return len(s.free) == 1 && s.free[0].size == s.size }

func (p *pool) alloc(size int) (*slab, span, error) {
	size = roundUp(max(size, 1), alignment)
	var best *slab
	at := 0
	for _, s := range p.slabs {
		for i, free := range s.free {
			if free.size >= size && (best == nil || free.size < best.free[at].size) {
				best, at = s, i
			}
		}
	}
	if best == nil {
		var err error
		if best, err = p.grow(size); err != nil {
			return nil, span{}, err
		}
	}
	taken := span{best.free[at].offset, size}
	if best.free[at] = (span{taken.offset + size, best.free[at].size - size}); best.free[at].size == 0 {
		best.free = slices.Delete(best.free, at, at+1)
	}
	return best, taken, nil
}

// grow adds a slab. They get larger as the pool does, and when memory is short, only as large as is needed.
func (p *pool) grow(size int) (*slab, error) {
	unit := p.source.granularity()
	s, err := p.source.create(roundUp(max(size, min(max(p.total/2, 16<<20), maxSlab)), unit))
	if failure, ok := errors.AsType[*cu.Error](err); ok && failure.Result == cu.ErrorOutOfMemory {
		if err = p.trim(0); err == nil {
			s, err = p.source.create(roundUp(size, unit))
		}
	}
	if err != nil {
		return nil, err
	}
	s.free = []span{{0, s.size}}
	p.slabs, p.total = append(p.slabs, s), p.total+s.size
	return s, nil
}

func (p *pool) release(s *slab, freed span) error {
	i, _ := slices.BinarySearchFunc(s.free, freed.offset, func(free span, offset int) int { return free.offset - offset })
	if i < len(s.free) && freed.offset+freed.size == s.free[i].offset {
		freed.size += s.free[i].size
		s.free = slices.Delete(s.free, i, i+1)
	}
	if i > 0 && s.free[i-1].offset+s.free[i-1].size == freed.offset {
		s.free[i-1].size += freed.size
	} else {
		s.free = slices.Insert(s.free, i, freed)
	}
	if s.isEmpty() {
		return p.trim(maxIdle)
	}
	return nil
}

// trim gives empty slabs back to the driver, but for keep bytes of them.
func (p *pool) trim(keep int) (err error) {
	p.slabs = slices.DeleteFunc(p.slabs, func(s *slab) bool {
		if !s.isEmpty() {
			return false
		} else if s.size <= keep {
			keep -= s.size
			return false
		}
		err, p.total = errors.Join(err, p.source.destroy(s)), p.total-s.size
		return true
	})
	return err
}

// chooseSlabs prefers memory that can be exported, because that outlives a crashed process.
func chooseSlabs(device cu.Device, exportable bool) slabSource {
	source := &exportableSlabs{prop: cu.MemAllocationProp{
		Type: cu.MemAllocationTypePinned, RequestedHandleTypes: cu.MemHandleTypePosixFileDescriptor,
		Location: cu.MemLocation{Type: cu.MemLocationTypeDevice, ID: int32(device)},
	}}
	if exportable {
		var err error
		if source.unit, err = cu.MemGetAllocationGranularity(&source.prop, cu.MemAllocGranularityRecommended); err == nil {
			return source
		}
	}
	return plainSlabs{}
}

type exportableSlabs struct {
	prop cu.MemAllocationProp
	unit int
}

func (e *exportableSlabs) granularity() int { return e.unit }

func (e *exportableSlabs) create(size int) (*slab, error) {
	handle, err := cu.MemCreate(size, &e.prop)
	if err != nil {
		return nil, err
	}
	base, err := cu.MemAddressReserve(size)
	if err != nil {
		return nil, errors.Join(err, cu.MemRelease(handle))
	}
	if err := cu.MemMap(base, size, handle); err != nil {
		return nil, errors.Join(err, cu.MemAddressFree(base, size), cu.MemRelease(handle))
	}
	s := &slab{base: base, size: size, handle: handle}
	if err := cu.MemSetAccess(base, size, &cu.MemAccessDesc{Location: e.prop.Location, Flags: cu.MemAccessFlagsProtReadwrite}); err != nil {
		return nil, errors.Join(err, e.destroy(s))
	}
	return s, nil
}

func (*exportableSlabs) destroy(s *slab) error {
	if err := cu.CtxSynchronize(); err != nil { // unmapping does not wait for kernels
		return err
	}
	return errors.Join(cu.MemUnmap(s.base, s.size), cu.MemAddressFree(s.base, s.size), cu.MemRelease(s.handle))
}

type plainSlabs struct{}

func (plainSlabs) granularity() int { return 2 << 20 }

func (plainSlabs) create(size int) (*slab, error) {
	base, err := cu.MemAlloc(size)
	return &slab{base: base, size: size}, err
}

func (plainSlabs) destroy(s *slab) error { return cu.MemFree(s.base) }
