package device

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// An Error is a call that failed.
type Error struct {
	Op  string // such as "gpu.Run"
	Err error
}

func (e *Error) Error() string {
	if _, ok := errors.AsType[*kernel.Fault](e.Err); ok || e.Op == "" {
		return e.Err.Error() // whichever call noticed it, the kernel is the cause
	}
	return e.Op + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// ErrOutOfMemory is a device's memory running out.
var ErrOutOfMemory = driver.ErrOutOfMemory

// Fail panics with an *Error.
func Fail(op, format string, args ...any) { panic(&Error{op, fmt.Errorf(format, args...)}) }

// Must panics with an *Error unless err is nil.
func Must(op string, err error) {
	if err != nil {
		panic(&Error{op, err})
	}
}

// Size writes a number of bytes for people.
func Size(bytes int) string { return humanize.IBytes(uint64(bytes)) }
