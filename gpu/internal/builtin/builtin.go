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

// A block of a sort covers this many rows of keys, and a pass sorts by a digit of so many bits.
const (
	SortRowSize  = 11 // odd, so that the rows start in different banks; and a count of them fits a digit
	SortTileSize = TileRows * SortRowSize
	DigitBits    = 4
	Digits       = 1 << DigitBits
)

// An Order says how the bits of numbers compare. Sign is their sign bit, and Infinity the bits of +Inf; each is 0 if they have none.
type Order struct{ Sign, Infinity uint64 }

// Ranked is the place of an element in an Order, and its index.
type Ranked struct {
	Key uint64
	At  int
}

// RunSize is how many elements along an axis one thread combines.
const RunSize = 64

// MaxAxes is how many axes a transposition can move apart from their neighbours.
const MaxAxes = 8

// Strides are the axes that an index counts over, from the last on: the extent of each, and its step in the source and the result.
type Strides struct {
	Axes             int
	Extent, From, To [MaxAxes]int
}

// TransposeSide is the side of the square that a block transposes.
const TransposeSide = 32

// SharedBins is how many bins a block of a histogram can count by itself.
const SharedBins = 2048

// Batch is how many elements a thread reads before it uses any, so that those loads are in flight together.
const Batch = 8

// Counters is how many threads work out the place of one element in a short sort.
const Counters = 32

// A Product is the sizes of matrix products: M by K times K by N. StepA and StepB lead to an operand's next matrix, and are 0 if it has one.
type Product struct{ M, K, N, StepA, StepB int }

// ProductSide is the side of the square of a matrix product that a block works out.
const ProductSide = 128

// A Template is a generic kernel, or a generic function to pass to one.
type Template struct{ text string }

// Instantiate returns the IR for the type T that is read, the type A that is computed in, and the type U that is written.
func (t *Template) Instantiate(elem, accumulator, result *kernel.Type) (*kernel.Func, error) {
	return kernel.Parse(t.text, map[string]*kernel.Type{"T": elem, "A": accumulator, "U": result})
}
