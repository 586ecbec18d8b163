package buffer

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages spares a large new slice most of the page faults of its first use.
func adviseHugePages(memory []byte) {
	const page = 2 << 20
	if len(memory) >= 4*page {
		skip := int(-uintptr(unsafe.Pointer(&memory[0])) % page)
		_ = unix.Madvise(memory[skip:skip+(len(memory)-skip)/page*page], unix.MADV_HUGEPAGE) // only advice
	}
}
