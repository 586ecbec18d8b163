package pool

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

// Host is the Source of the host's own memory, which starts out zeroed.
type Host struct{}

// Granularity implements Source.
func (Host) Granularity() int { return 64 << 10 }

// Create implements Source.
func (h Host) Create(size int, export bool) (*Slab, *os.File, error) {
	if export {
		if file, err := MemoryFile(); err == nil && file.Truncate(int64(size)) == nil {
			s, err := h.Import(file, size)
			return s, file, err
		}
	}
	s, err := mapped(-1, size, unix.MAP_ANON|unix.MAP_PRIVATE)
	return s, nil, err
}

// Import implements Source.
func (Host) Import(file *os.File, size int) (*Slab, error) {
	return mapped(int(file.Fd()), size, unix.MAP_SHARED)
}

func mapped(fd, size, flags int) (*Slab, error) {
	base, err := unix.MmapPtr(fd, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("%w (mmap: %w)", driver.ErrOutOfMemory, err)
	}
	return &Slab{Base: uintptr(base), Size: size}, nil
}

// Destroy implements Source.
func (Host) Destroy(s *Slab) error { return unix.MunmapPtr(dl.Pointer(s.Base), uintptr(s.Size)) }

// Bytes returns the first size bytes of a block of the host's memory.
func (b *Block) Bytes(size int) []byte { return unsafe.Slice((*byte)(dl.Pointer(b.Address())), size) }
