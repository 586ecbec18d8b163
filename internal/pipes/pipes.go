// Package pipes tells a writer whether its reader has caught up.
package pipes

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// HasUnread reports whether a pipe holds anything.
func HasUnread(fd int) bool {
	fionread := uint(0x541b)
	if runtime.GOOS == "darwin" {
		fionread = 0x4004667f
	}
	n, err := unix.IoctlGetInt(fd, fionread)
	return err == nil && n > 0
}
