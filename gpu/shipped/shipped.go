// Package shipped is for the files that gpush generate writes. Other code has no need of it.
package shipped

import (
	"path"
	"runtime"

	"github.com/gpush/gpush/gpu/internal/program"
)

type (
	// A Manifest is what was generated for one package, or for its tests.
	Manifest = program.Manifest
	// A Function is a function value, compiled as a kernel or as an argument for one.
	Function = program.Function
	// A Place is where a Function is in the source.
	Place = program.Place
	// A Need is a declaration that a Function was compiled from.
	Need = program.Need
	// A Variable says where a function literal finds a variable from around it.
	Variable = program.Variable
)

// Register makes the functions of the calling package ready to launch. It has a result so that it can be a variable's value, and run before any init function.
func Register(m Manifest) struct{} {
	_, file, _, _ := runtime.Caller(1)
	program.Shipped.Register(m, path.Dir(file))
	return struct{}{}
}
