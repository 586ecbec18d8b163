package program

import "embed"

// This file is what generated files are written against. They have to compile with every later release,
// so fields may be added here but not removed, and a change of meaning raises Format.

// Format is the version of a Manifest and of the IR's text in it.
const Format = 1

// A Manifest is what gpush generate wrote for one package, or for its tests.
type Manifest struct {
	Format    int
	Package   string   // the import path of the folder
	Sources   embed.FS // the files that some Function needs, as they are now
	Functions []Function
}

// A Function is a function value, compiled as a kernel or as an argument for one.
type Function struct {
	Name      string
	Signature string // see Signature
	// A value is this function if it has the signature, and either this Symbol or code in one of these Places.
	Symbol string
	Places []Place
	Needs  []Need

	IsKernel  bool
	Params    []string   // of a kernel, after the thread
	IR        string     // its files are the numbers of Needs
	Variables []Variable // one for each Captured parameter
	Go        string     // the release, such as "go1.26", whose compiler gives the variables those offsets
	Refusal   string     // instead of the IR, why it cannot be compiled
}

// A Place is a range of lines, counted from the first of a declaration.
type Place struct{ Need, First, Last int }

// A Need is a declaration that a Function was compiled from.
type Need struct {
	Package, File, Name string
	// Sum is of the declaration's text, or only of the function's header.
	Sum      string
	IsHeader bool
	// A package that has a version cannot be edited. It has these fields instead of Sum.
	Module, Version string
	Line            int
}

// A Variable says where a function literal finds a variable from around it.
type Variable struct {
	Global      any // its address, if it is at the top level of a package
	Offset      int // otherwise, where it is in the closure
	ByReference bool
}
