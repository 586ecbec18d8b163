package rtype

import (
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

// A descriptor finds its methods at an unsigned 32-bit offset, so a table made later
// must lie above it and near it. Both therefore come from one mapping, in order.
const descriptorSpace = 256 << 20

var space struct {
	sync.Mutex
	free []byte
}

// allocate returns zeroed memory that is never freed, and that the collector does not look into.
func allocate(size uintptr) unsafe.Pointer {
	space.Lock()
	defer space.Unlock()
	if space.free == nil {
		var err error
		space.free, err = syscall.Mmap(-1, 0, descriptorSpace, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
		if err != nil {
			panic(fmt.Errorf("no memory for a new type: %w", err))
		}
	}
	size = (size + word - 1) / word * word
	if size >= uintptr(len(space.free)) {
		panic(Unsupported(fmt.Sprintf("more than %d MiB of types in one session", descriptorSpace>>20)))
	}
	start := unsafe.Pointer(&space.free[0])
	space.free = space.free[size:]
	return start
}
