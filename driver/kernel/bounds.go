package kernel

import "slices"

// This file finds index checks that cannot fail. The vendors' compilers keep most of them, not knowing that a length is never negative.

// A bound says that 0 <= index < limit. Neither can change.
type bound struct{ index, limit *Expr }

const maxBounds = 64 // remembered at a time

// noteBound holds for the rest of the statements being collected.
func (c *compiler) noteBound(index, limit *Expr) {
	if isStable(index) && isStable(limit) {
		c.bounds = append(slices.Clip(c.bounds[max(0, len(c.bounds)-maxBounds):]), bound{index, limit})
	}
}

// assume notes the bounds that follow from the value of cond.
func (c *compiler) assume(cond *Expr, holds bool) {
	var less, greater *Expr
	switch op := cond.Op; {
	case op == Not:
		c.assume(cond.Args[0], !holds)
	case op == Both && holds, op == Either && !holds:
		c.assume(cond.Args[0], holds)
		c.assume(cond.Args[1], holds)
	case op == Lt && holds, op == Ge && !holds:
		less, greater = cond.Args[0], cond.Args[1]
	case op == Gt && holds, op == Le && !holds:
		less, greater = cond.Args[1], cond.Args[0]
	}
	if less != nil && (less.Op == Coordinate || less.Op == Variable && less.Var.below != nil) { // these are never negative
		c.noteBound(less, greater)
	}
}

// isInBounds reports whether every path to here has shown that i is an index below length.
func (c *compiler) isInBounds(i, length *Expr) bool {
	fits := func(limit *Expr) bool {
		return isSame(limit, length) || limit.Op == Const && length.Op == Const && limit.Bits <= length.Bits
	}
	switch {
	case i.Op == Const && length.Op == Const:
		return i.Bits < length.Bits
	case i.Op == Variable && i.Var.below != nil && fits(i.Var.below):
		return true
	}
	return slices.ContainsFunc(c.bounds, func(b bound) bool { return isSame(b.index, i) && fits(b.limit) })
}

func isSame(a, b *Expr) bool {
	return a.Op == b.Op && a.Args == nil && a.Var == b.Var && a.Bits == b.Bits && a.Index == b.Index
}

func endsInExit(list []Stmt) bool {
	if len(list) == 0 {
		return false
	}
	_, exits := list[len(list)-1].(*Exit)
	return exits
}
