package pool

import (
	"os"

	"golang.org/x/sys/unix"
)

// discardShared is the advice that frees a part of a memory file.
const discardShared = unix.MADV_REMOVE

// MemoryFile returns an empty file that has no name and lives in memory.
func MemoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("gpush", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "gpush"), nil
}
