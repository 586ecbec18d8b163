// Package kernel compiles type-checked Go to a small structured IR, and prints that as C.
//
// Every call is inlined, generics are instantiated and slices are taken apart,
// so the IR has only numbers, arrays, structs and pointers. Expressions are pure
// and cannot fail: each check that Go makes is a statement of its own before them.
// The cpu device runs the IR directly; CUDA and OpenCL are two dialects of one printer.
package kernel

import (
	"go/token"
	"iter"
)

// A Kernel is one entry point, ready to run or print.
type Kernel struct {
	Name     string
	Params   []Param
	Shared   []*Var // one of each for a block, zeroed
	Trusted  bool   // its threads write shared memory before they read it, and do not race
	Body     *Block // leaving it ends the thread
	Messages []*Message
}

// ParamKind says what the host passes for a parameter.
type ParamKind int

// The kinds of parameter.
const (
	ByValue      ParamKind = iota
	Buffer                 // Var points to its first element
	SharedMemory           // likewise, zeroed
)

// A Param is something that the host passes.
type Param struct {
	Kind    ParamKind
	Var     *Var
	Len     *Var     // unless ByValue
	Capture *Capture // set for a variable that a function literal reads
}

// Space is a set of places that memory can be in.
type Space uint8

// The address spaces.
const (
	Private Space = 1 << iota
	Shared
	Global
)

// A Var is a variable of one thread, or a shared one of a block.
type Var struct {
	Name      string // not unique
	Type      *Type
	Pos       token.Pos
	Shared    bool
	Addressed bool  // its address is taken
	Points    Space // where a pointer may point

	fixed   bool // assigned once
	aliased bool // an inlined call may change it
	nonNil  bool
	below   *Expr // set if it counts a range: it is from 0 to less than this
	depth   int   // of the loops around it
	reach   int   // the greatest depth of a variable that it may point to
}

// Op is the operation of an expression.
type Op int

// The operations. Integers wrap.
const (
	Const      Op = iota // Bits; for an array, a struct or a pointer, zero
	Variable             // Var
	Coordinate           // Index is a Coordinates plus an axis
	Deref                // *Args[0]
	Field                // Args[0].Fields[Index]
	Element              // Args[0][Args[1]], of an array
	Address              // &Args[0]
	Offset               // Args[0] + Args[1] elements
	Convert
	Bitcast
	Neg
	Not
	Add
	Sub
	Mul
	Div // never by zero, and never the least integer by -1
	Rem
	And
	Or
	Xor
	Shl // by less than the width
	Shr
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	Both   // &&, though either may be evaluated first
	Either // ||
	Select // Args[0] ? Args[1] : Args[2]
	Call   // Function
)

// The groups of coordinates, each with three axes.
const (
	GlobalIdx = 3 * iota
	ThreadIdx
	BlockIdx
	BlockDim
	GridDim
)

// An Expr is a value, or a place that holds one.
type Expr struct {
	Op       Op
	Type     *Type
	Args     []*Expr
	Var      *Var
	Bits     uint64 // sign-extended; a float's IEEE bits
	Index    int
	Function *Function
	Pos      token.Pos // of a Deref
}

// A Stmt is one of the types below.
type Stmt interface{ stmt() }

type (
	// Assign stores Value in Place.
	Assign struct{ Place, Value *Expr }

	// If runs one of two lists.
	If struct {
		Cond       *Expr
		Then, Else []Stmt
	}

	// A Block runs its body once, or if it is a loop, until an Exit.
	Block struct {
		Body  []Stmt
		Loop  bool
		Note  string // what was inlined here
		exits int
	}

	// Exit goes to the end of a Block around it.
	Exit struct{ From *Block }

	// Barrier waits for the block's threads that have not ended.
	Barrier struct{ Pos token.Pos }

	// Report prints a message or, if it is fatal, records it and ends the thread.
	Report struct {
		When      *Expr // nil for always
		Message   int
		Values    []*Expr
		Unchecked bool   // a GPU may leave it out
		instead   []Stmt // of a return, to end the thread
	}

	// Atomic updates *Args[0] and stores its old value in Result.
	Atomic struct {
		Op     string // Add, Min, Max, Swap or CAS
		Result *Var
		Args   []*Expr
		Pos    token.Pos
	}

	// Warp exchanges values among 32 neighbouring threads.
	Warp struct {
		Op     string // ShuffleDown, ShuffleXor or Ballot
		Result *Var
		Args   []*Expr
		Pos    token.Pos
	}
)

func (*Assign) stmt()  {}
func (*If) stmt()      {}
func (*Block) stmt()   {}
func (*Exit) stmt()    {}
func (*Barrier) stmt() {}
func (*Report) stmt()  {}
func (*Atomic) stmt()  {}
func (*Warp) stmt()    {}

// Walk visits the statements of list and all those inside them.
func Walk(list ...Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) { walk(list, yield) }
}

func walk(list []Stmt, yield func(Stmt) bool) bool {
	for _, s := range list {
		more := yield(s)
		switch s := s.(type) {
		case *If:
			more = more && walk(s.Then, yield) && walk(s.Else, yield)
		case *Block:
			more = more && walk(s.Body, yield)
		}
		if !more {
			return false
		}
	}
	return true
}

// Space returns where a pointer may point, or where a place may be.
func (e *Expr) Space() Space {
	switch e.Op {
	case Variable:
		if e.Type.Kind == Pointer {
			return e.Var.Points
		} else if e.Var.Shared {
			return Shared
		}
		return Private
	case Deref, Field, Element, Address, Offset:
		return e.Args[0].Space()
	}
	return 0
}

// inferSpaces follows pointers through assignments until nothing changes.
func inferSpaces(body *Block) {
	for changed := true; changed; {
		changed = false
		for s := range Walk(body) {
			if a, ok := s.(*Assign); ok && a.Place.Type.Kind == Pointer {
				if v, space := a.Place.Var, a.Value.Space(); v.Points|space != v.Points {
					v.Points, changed = v.Points|space, true
				}
			}
		}
	}
}

func variable(v *Var) *Expr { return &Expr{Op: Variable, Type: v.Type, Var: v} }

func constant(t *Type, bits uint64) *Expr { return &Expr{Op: Const, Type: t, Bits: t.Wrap(bits)} }

func integer(n int) *Expr { return constant(intType, uint64(n)) }

func operation(op Op, t *Type, args ...*Expr) *Expr { return &Expr{Op: op, Type: t, Args: args} }

func binary(op Op, x, y *Expr) *Expr {
	if op == Offset && x.Op == Const {
		return x // a nil slice has no elements to reach
	}
	if op >= Eq && op <= Either {
		return operation(op, boolType, x, y)
	}
	return operation(op, x.Type, x, y)
}

func not(x *Expr) *Expr {
	if x.Op == Not {
		return x.Args[0]
	}
	return operation(Not, boolType, x)
}

func choose(cond, x, y *Expr) *Expr { return operation(Select, x.Type, cond, x, y) }

func convert(t *Type, x *Expr) *Expr {
	switch {
	case t.Kind == x.Type.Kind:
		return x
	case x.Op == Const && x.Type.IsInteger() && t.IsInteger():
		return constant(t, x.Bits)
	}
	return operation(Convert, t, x)
}

func addressOf(place *Expr) *Expr {
	if place.Op == Deref {
		return place.Args[0]
	}
	root := place
	for root.Op == Field || root.Op == Element {
		root = root.Args[0]
	}
	if root.Op == Variable {
		root.Var.Addressed = true
	} else if root.Op == Const || root.Args[0].Op == Const { // it has no size, or is behind a nil pointer whose check has failed
		return constant(pointerTo(place.Type), 0)
	}
	return operation(Address, pointerTo(place.Type), place)
}

func deref(p *Expr, pos token.Pos) *Expr {
	if p.Op == Address && p.Space() == Private && p.Args[0].Op == Variable {
		return p.Args[0]
	}
	return &Expr{Op: Deref, Type: p.Type.Elem, Args: []*Expr{p}, Pos: pos}
}
