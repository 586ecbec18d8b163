package driver

import "os"

// A Keeper holds files open outside this process, so that the memory they stand for outlives it.
type Keeper interface {
	// Keep returns the number under which it holds a copy of file, or 0 if it could not.
	Keep(file *os.File) uint64
	// Drop returns once the copy is closed.
	Drop(id uint64)
	// Inherit returns, once, a file that an earlier process had it keep, or nil.
	Inherit(id uint64) *os.File
}

// A Location is where an allocation lies in a kept file.
type Location struct {
	Slab                   uint64
	SlabSize, Offset, Size int
}

// Located is a Memory that may outlive its process.
type Located interface {
	Location() (at Location, kept bool)
}

// Durable is a Device whose memory may outlive its process.
type Durable interface {
	SetKeeper(Keeper)
	// Adopt takes over bytes of memory from an earlier process. Unseal follows the last call.
	Adopt(at Location, bytes int) (Memory, error)
	Unseal()
}
