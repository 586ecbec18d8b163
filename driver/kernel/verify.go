package kernel

import (
	"errors"
	"fmt"
	"slices"
)

// Verify returns an error if f breaks a rule of the IR.
func Verify(f *Func) error {
	v := &verifier{f: f, open: map[*Block]bool{}, seen: map[Stmt]bool{}, assigned: map[*Var]bool{}}
	for _, p := range f.Params {
		v.param(p)
	}
	for _, shared := range f.Shared {
		v.assigned[shared] = true
		v.require(shared.Shared && shared.Type.IsPlain(), "shared variable %s is not shared plain data", shared.Name)
	}
	v.statement(f.Body)
	if v.err != nil {
		return fmt.Errorf("the IR of %s is broken: %w", f.Name, v.err)
	}
	return nil
}

type verifier struct {
	f        *Func
	open     map[*Block]bool
	seen     map[Stmt]bool
	assigned map[*Var]bool // somewhere above
	err      error         // the first
}

func (v *verifier) require(holds bool, format string, args ...any) {
	if !holds && v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

func (v *verifier) param(p Param) {
	v.assigned[p.Var], v.assigned[p.Len] = true, true
	if p.Kind == Buffer || p.Kind == SharedMemory {
		v.require(p.Var.Type.Kind == Pointer && p.Var.Type.Elem.Size > 0 && p.Len != nil, "parameter %s is not a pointer with a length", p.Var.Name)
	}
}

func (v *verifier) list(list []Stmt) {
	for _, s := range list {
		v.statement(s)
	}
}

func (v *verifier) statement(s Stmt) {
	v.require(!v.seen[s], "a %T stands in two places", s)
	v.seen[s] = true
	for _, assigned := range Assigned(s) {
		v.assigned[assigned] = true
		v.require(assigned.Type != nil, "function %s is assigned", assigned.Name)
	}
	for _, operand := range s.Operands() {
		v.expr(*operand)
	}
	if v.err != nil {
		return
	}
	switch s := s.(type) {
	case *Assign:
		v.require(s.Place.IsPlace(), "an assignment to what is not a place")
		v.require(s.Place.Type.Same(s.Value.Type), "a %s is assigned to a %s", s.Value.Type.Key, s.Place.Type.Key)
	case *If:
		v.require(s.Cond.Type.Kind == Bool, "a condition is not a bool")
		v.list(s.Then)
		v.list(s.Else)
	case *Block:
		v.open[s] = true
		v.list(s.Body)
		v.open[s] = false
	case *Exit:
		v.require(v.open[s.From], "an exit from a block that is not around it")
	case *Fence:
		v.require(s.Scope == Shared || s.Scope == Global, "a fence has no scope")
	case *Report:
		v.report(s)
	case *Atomic:
		v.atomic(s)
	case *Warp:
		v.warp(s)
	case *Invoke:
		v.require(slices.Contains(v.f.Params, Param{Kind: Function, Var: s.Callee}), "%s is not a function parameter", s.Callee.Name)
	}
}

func (v *verifier) report(r *Report) {
	v.require(r.When.Type.Kind == Bool, "the condition of a report is not a bool")
	v.require(len(r.Values) == r.Message.Values() && len(r.Values) <= MaxValues, "a report has %d values", len(r.Values))
	v.require(r.Message.Style != "Printf" || len(r.Message.Operands) > 0, "a Printf has no format")
	for _, value := range r.Values {
		v.require(value.Type.IsScalar(), "a report of a %s", value.Type.Key)
	}
}

func isWord(t *Type) bool { return t.IsScalar() && t.Size >= 4 }

func (v *verifier) atomic(a *Atomic) {
	arity := map[AtomicOp]int{AtomicLoad: 1, AtomicAdd: 2, AtomicMin: 2, AtomicMax: 2, AtomicAnd: 2, AtomicOr: 2, AtomicXor: 2, AtomicSwap: 2, AtomicCAS: 3}[a.Op]
	t := a.Result.Type
	isSound := arity > 0 && len(a.Args) == arity && isWord(t) && a.Args[0].Type.Same(PointerTo(t)) && allOfType(a.Args[1:], t)
	if isOnBits := a.Op == AtomicAnd || a.Op == AtomicOr || a.Op == AtomicXor; isOnBits && t.IsFloat() {
		isSound = false
	}
	v.require(isSound, "atomic %s of a %s has the wrong arguments", a.Op, t.Key)
}

func (v *verifier) warp(w *Warp) {
	t := w.Result.Type
	isBallot := w.Op == Ballot && len(w.Args) == 1 && w.Args[0].Type.Kind == Bool && t.Kind == Uint32
	isShuffle := (w.Op == ShuffleDown || w.Op == ShuffleXor) && len(w.Args) == 2 && isWord(t) && w.Args[0].Type.Same(t) && w.Args[1].Type.IsInteger()
	v.require(isBallot || isShuffle, "warp operation %s has the wrong arguments", w.Op)
}

func (v *verifier) expr(root *Expr) {
	for e := range root.Parts() {
		t, err := resultType(e)
		switch {
		case err != nil:
			v.require(false, "%s: %w", opNames[e.Op], err)
		case !t.Same(e.Type):
			v.require(false, "%s gives a %s, not a %s", opNames[e.Op], t.Key, e.Type.Key)
		case e.Op == Variable:
			// A variable in memory may be filled in a part at a time.
			v.require(v.assigned[e.Var] || e.Type.IsAggregate(), "variable %s is read before it is assigned", e.Var.Name)
			v.require(!e.Var.Shared || slices.Contains(v.f.Shared, e.Var), "shared variable %s is not declared", e.Var.Name)
		}
	}
}

func allOfType(exprs []*Expr, t *Type) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool { return !e.Type.Same(t) })
}

func arityOf(e *Expr) int {
	switch e.Op {
	case Const, Variable, Coordinate, SharedBase:
		return 0
	case Deref, Field, Address, Convert, Bitcast, Neg, Not, Truncate, Opaque:
		return 1
	case Select:
		return 3
	case Call:
		return e.Math.Arity
	}
	return 2
}

var errOperands = errors.New("the operands do not fit the operation")

// resultType returns the type that e must have, given the types of its arguments.
func resultType(e *Expr) (*Type, error) {
	if e.Op < 0 || len(e.Args) != arityOf(e) {
		return nil, errOperands
	}
	if t := typeFromOperands(e); t != nil && t.Kind < FrontEndKinds {
		return t, nil
	}
	return nil, errOperands
}

func typeFromOperands(e *Expr) *Type {
	only := func(holds bool, t *Type) *Type {
		if holds {
			return t
		}
		return nil
	}
	switch e.Op {
	case Const:
		return e.Type
	case Variable:
		return e.Var.Type
	case Coordinate:
		return only(e.Type.Kind == Int64 || e.Type.Kind == Int32, e.Type)
	case SharedBase:
		return PointerTo(Scalar(Uint8))
	}
	x, last := e.Args[0].Type, e.Args[len(e.Args)-1].Type
	isNumber, isUniform := x.IsScalar() && x.Kind != Bool, allOfType(e.Args, x)
	switch e.Op {
	case Deref:
		return only(x.Kind == Pointer, x.Elem)
	case Field:
		if e.Index < 0 || e.Index >= len(x.Fields) {
			return nil
		}
		return x.Fields[e.Index].Type
	case Element:
		return only(x.Kind == Array && last.IsInteger(), x.Elem)
	case Address:
		return only(e.Args[0].IsPlace() && x.IsPlain(), PointerTo(x))
	case Offset:
		return only(x.Kind == Pointer && last.IsInteger(), x)
	case Convert:
		return only(x.IsScalar() && e.Type.IsScalar(), e.Type)
	case Truncate:
		return only(x.IsFloat() && e.Type.IsInteger(), e.Type)
	case Bitcast:
		bothPointers := x.Kind == Pointer && e.Type.Kind == Pointer
		return only(bothPointers || isWord(x) && isWord(e.Type) && x.Size == e.Type.Size && x.IsFloat() != e.Type.IsFloat(), e.Type)
	case Not, Both, Either:
		return only(isUniform && x.Kind == Bool, x)
	case Neg, Add, Sub, Mul, Div, Min, Max:
		return only(isUniform && isNumber, x)
	case Rem, And, Or, Xor, Opaque:
		return only(isUniform && x.IsInteger(), x)
	case Shl, Shr:
		return only(x.IsInteger() && last.IsInteger(), x)
	case Eq, Ne, Lt, Le, Gt, Ge:
		return only(isUniform && !x.IsAggregate(), Scalar(Bool))
	case Select:
		return only(x.Kind == Bool && last.IsScalar() && e.Args[1].Type.Same(last), last)
	}
	if e.Math.Bits != nil {
		return only(isUniform && x.Kind == Uint64, x)
	}
	return only(isUniform && (x.IsFloat() || x.Kind == Generic), x)
}
