// Package program is how a launch gets from a function value to its IR: through a session
// that has the source, or through the code that gpush generate wrote into a compiled program.
package program

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// A Program knows the code of function values.
type Program interface {
	// Identify returns a comparable value that is the same for all closures of fn's code.
	Identify(fn reflect.Value) (any, error)
	// Version changes whenever a function may have come to mean something else.
	Version() int64
	// KernelNames returns the name of a kernel, and those of its parameters after the thread.
	KernelNames(fn reflect.Value) (name string, params []string, err error)
	// Kernel returns a kernel, linked with the functions that are its arguments.
	// Its captures come from fn, which is function 0, and from those, which count from 1.
	Kernel(fn reflect.Value, functions []reflect.Value) (*Code, error)
	// Function returns fn in the form that Link takes.
	Function(fn reflect.Value) (*Code, error)
}

// Editable is a Program whose declarations can change as it runs.
type Editable interface {
	Program
	// Watch returns a function that names a declaration which these reach and which has changed since, or "".
	Watch(functions []reflect.Value) (changed func() string)
	// Variable returns the top-level variable of that name, or an invalid value.
	Variable(name string) reflect.Value
	// Locate returns the file and the line of a position in its code.
	Locate(kernel.Pos) (file string, line int)
}

// Code is IR that its holder may change, with one Capture for each of its Captured parameters.
type Code struct {
	*kernel.Func
	Captures []Capture
}

// A Capture is a variable that a function literal reads from around it.
type Capture struct {
	From    int // which of a launch's functions has it
	Size    int
	Address func(closure reflect.Value) unsafe.Pointer
}

// As returns the code of a function that has number n among a launch's functions.
func (c *Code) As(n int) *Code {
	captures := slices.Clone(c.Captures)
	for i := range captures {
		captures[i].From = n
	}
	return &Code{c.Func, captures}
}

// Link is kernel.Link.
func (c *Code) Link(functions []*Code) (*Code, error) {
	captures, callees := slices.Clone(c.Captures), make([]*kernel.Func, len(functions))
	for i, f := range functions {
		captures, callees[i] = append(captures, f.Captures...), f.Func
	}
	linked, err := kernel.Link(c.Func, callees)
	return &Code{linked, captures}, err
}
