//go:build !linux

package pool

import "os"

// MemoryFile returns an empty file that has no name.
func MemoryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "gpush")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
