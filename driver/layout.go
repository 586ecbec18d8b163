package driver

// A Layout is how a C compiler has laid out a type.
type Layout struct {
	Shape  Shape
	C      string // the type's name, if it is a number
	Size   int
	Elem   *Layout // of an array
	Fields []Field // of a struct or a union
}

// A Field is a member of a struct or a union.
type Field struct {
	Name   string // "" for a base class, or if it is not known
	Offset int
	*Layout
}

// Shape is the sort of type that a Layout is of.
type Shape int

// The shapes.
const (
	RawBytes Shape = iota // whose meaning is not known, such as those of bit fields
	Whole                 // an integer, a bool or an enum
	Address
	Float    // of 4 or 8 bytes
	Half     // IEEE 754's binary16
	BFloat16 // the upper half of a float
	Array
	Struct
	Union
)
