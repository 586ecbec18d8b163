// Package builtin holds the IR of gpush's own kernels, whose source is in package source.
package builtin

//go:generate go run ./gen

import (
	"github.com/gpush/gpush/driver/kernel"
)

// A block of a reduction or a scan covers one tile.
const (
	TileRows = 256
	RowSize  = 16
	TileSize = TileRows * RowSize
)

// Few is how many elements a thread of an elementwise kernel has. With one, a GPU cannot start blocks as fast as its memory serves them.
const Few = 4

// Int128 is what integers are added up in when their sum may not fit 64 bits.
type Int128 struct {
	Low  uint64
	High int64
}

// A Template is a generic kernel, or a generic function to pass to one.
type Template struct{ text string }

// Instantiate returns the IR for the type T, and for the type A that a reduction adds up in.
func (t *Template) Instantiate(elem, accumulator *kernel.Type) (*kernel.Func, error) {
	return kernel.Parse(t.text, map[string]*kernel.Type{"T": elem, "A": accumulator})
}
