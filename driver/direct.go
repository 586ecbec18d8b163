package driver

import (
	"errors"
	"sync/atomic"
)

// A Session is what cells' direct calls of a vendor's API act on.
type Session interface {
	// Expose returns the current device if it is the back end's, or else that back end's best.
	// From then on the device may have work that it was not given through Device.
	Expose(backend string) (Device, error)
	// InCell reports whether the calling goroutine is running a cell's own statements.
	InCell() bool
}

var session atomic.Pointer[Session]

// SetSession makes s the session of this process.
func SetSession(s Session) { session.Store(&s) }

// Expose is Session.Expose.
func Expose(backend string) (Device, error) {
	if s := session.Load(); s != nil {
		return (*s).Expose(backend)
	}
	return nil, errors.New("there is no session to take a context from")
}

// InCell is Session.InCell.
func InCell() bool {
	s := session.Load()
	return s != nil && (*s).InCell()
}

// A Wrapper is a Device that can use memory which was allocated through its vendor's API.
type Wrapper interface {
	// Wrap checks that handle is this device's and has that many bytes. The memory's Free leaves it allocated.
	Wrap(handle uintptr, bytes int) (Memory, error)
	Origin(handle uintptr) (Origin, error)
}

// An Origin is where memory starts: at an offset in an object of the vendor's, or if there is none, at an address.
type Origin struct {
	Object uintptr
	Offset int
}

// An ObjectTaker is a Device whose kernels take objects of its vendor's API, such as images.
type ObjectTaker interface {
	// Object checks object as an argument for p, and returns its handle.
	Object(p *Param, object any) (uintptr, error)
}

// A MemoryHandle is the type that a vendor's API has for device memory.
type MemoryHandle interface{ Backend() string }
