package pool

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

// Regions of addresses lie between those where Linux puts a program and its libraries, and those where Go may put its heap.
// So they are free in every process. The first half is for the host's memory, and the second for devices'.
const (
	firstRegion = 0x4100_0000_0000
	regionSize  = 1 << 40
	regionsEach = 10
)

// DeviceRegion returns the addresses for the memory of the GPU with this index.
func DeviceRegion(index int) driver.Extent { return region(regionsEach + index%regionsEach) }

func region(number int) driver.Extent {
	return driver.Extent{Base: firstRegion + uintptr(number)*regionSize, Size: regionSize}
}

// Host is the Source of the host's own memory, which starts out zeroed.
type Host struct {
	Number int // each device that works in the host's memory has its own
}

// Granularity implements Source.
func (Host) Granularity() int { return 64 << 10 }

// Region implements Source.
func (h Host) Region() driver.Extent { return region(h.Number % regionsEach) }

// Create implements Source.
func (h Host) Create(at driver.Extent, export bool) (*Slab, *os.File, error) {
	if export {
		if file, err := MemoryFile(); err == nil {
			if file.Truncate(int64(at.Size)) == nil {
				if s, err := h.Import(at, file); err == nil {
					return s, file, nil
				}
			}
			_ = file.Close() // it is empty
		}
	}
	s, err := mapped(at, -1, unix.MAP_ANON|unix.MAP_PRIVATE)
	return s, nil, err
}

// Import implements Source.
func (Host) Import(at driver.Extent, file *os.File) (*Slab, error) {
	return mapped(at, int(file.Fd()), unix.MAP_SHARED)
}

func mapped(at driver.Extent, fd, flags int) (*Slab, error) {
	base, err := unix.MmapPtr(fd, 0, dl.Pointer(at.Base), uintptr(at.Size), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("%w (mmap: %w)", driver.ErrOutOfMemory, err)
	}
	return &Slab{Extent: driver.Extent{Base: uintptr(base), Size: at.Size}, Handle: uint64(flags)}, nil
}

// Destroy implements Source.
func (Host) Destroy(s *Slab) error { return unix.MunmapPtr(dl.Pointer(s.Base), uintptr(s.Size)) }

// Discard implements Discarder.
func (Host) Discard(s *Slab, part driver.Extent) {
	advice := unix.MADV_DONTNEED
	if s.Handle&unix.MAP_SHARED != 0 {
		advice = discardShared
	}
	_ = unix.Madvise(dl.Bytes(part.Base, part.Size), advice) // where the system cannot, the memory is only held for longer
}

// Bytes returns size bytes of a block of the host's memory, from an offset that may be in its first margin.
func (b *Block) Bytes(offset, size int) []byte {
	return unsafe.Slice((*byte)(dl.Pointer(b.Address()+uintptr(offset))), size)
}
