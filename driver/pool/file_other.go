//go:build !linux

package pool

import (
	"os"

	"golang.org/x/sys/unix"
)

// The file is on a disk, so its pages only need to leave memory.
const discardShared = unix.MADV_DONTNEED

// MemoryFile returns an empty file that has no name.
func MemoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "gpush")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
