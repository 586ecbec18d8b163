package kernel

import "slices"

// narrow computes in 32 bits each 64-bit integer that is proved to fit them, since a GPU has no wider arithmetic.
// It also marks the arithmetic that cannot wrap, which lets a C compiler fold it into addresses, and divides
// without a sign where no operand is negative.
func narrow(l *lowering) {
	found, ok := analyze(l)
	if !ok {
		return
	}
	n := &narrower{findings: found, narrowed: map[*Var]*Var{}}
	n.chooseVariables(l.Func)
	for s := range Walk(l.Body) {
		if a, ok := s.(*Assign); ok && n.narrowed[a.Place.Var] != nil {
			a.Place, a.Value = Use(n.narrowed[a.Place.Var]), n.low(a.Value)
			continue
		}
		for _, operand := range s.Operands() {
			*operand = n.rewrite(*operand)
		}
	}
}

type narrower struct {
	findings
	narrowed map[*Var]*Var
}

func isWide(t *Type) bool { return t.IsInteger() && t.Size == 8 }

// isWithin reports whether every value that e has is in bounds. That is so if it is never evaluated.
func (f findings) isWithin(e *Expr, bounds Range) bool {
	r, isReached := f.ranges[e]
	return e.Type.IsInteger() && (!isReached || bounds.Holds(r))
}

func (f findings) allWithin(exprs []*Expr, bounds Range) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool { return !f.isWithin(e, bounds) })
}

func (n *narrower) fits(e *Expr) bool { return n.isWithin(e, int32Range) }

// chooseVariables finds the variables that are only ever given values that fit.
func (n *narrower) chooseVariables(f *Func) {
	staysWide := map[*Var]bool{}
	for _, p := range f.Params {
		staysWide[p.Var], staysWide[p.Len] = true, true
	}
	for s := range Walk(f.Body) {
		for _, v := range Assigned(s) {
			if a, ok := s.(*Assign); !ok || !isWide(v.Type) || v.InMemory() || !n.fits(a.Value) {
				staysWide[v] = true
			} else if n.narrowed[v] == nil {
				n.narrowed[v] = &Var{Name: v.Name, Type: Scalar(Int32)}
			}
		}
	}
	for v := range staysWide {
		delete(n.narrowed, v)
	}
}

// rewrite returns an expression with e's value and type.
func (n *narrower) rewrite(e *Expr) *Expr {
	if isWide(e.Type) && (n.narrowed[e.Var] != nil || n.fits(e) && n.hasNarrowForm(e)) {
		return Conversion(e.Type, n.low(e))
	}
	switch {
	case e.Op == Offset || e.Op == Element:
		return e.with(n.rewrite(e.Args[0]), n.smallest(e.Args[1]))
	case e.Op == Shl || e.Op == Shr:
		return n.marked(e, n.rewrite(e.Args[0]), n.smallest(e.Args[1]))
	case e.Op == Convert:
		return e.with(n.smallest(e.Args[0]))
	case e.Op >= Eq && e.Op <= Ge && isWide(e.Args[0].Type):
		if compared := n.compare(e); compared != nil {
			return compared
		}
	case e.Op == Div || e.Op == Rem:
		return n.divide(e, mapped(e.Args, n.rewrite))
	}
	return n.marked(e, mapped(e.Args, n.rewrite)...)
}

func (n *narrower) marked(e *Expr, args ...*Expr) *Expr {
	changed := e.with(args...)
	changed.Exact = n.exact[e] && e.Type.IsSigned() && e.Op != Shl // C does not shift negative numbers left
	return changed
}

// smallest is rewrite for where any type of integer will do.
func (n *narrower) smallest(e *Expr) *Expr {
	if isWide(e.Type) && n.fits(e) {
		return n.low(e)
	}
	return n.rewrite(e)
}

func (n *narrower) divide(e *Expr, args []*Expr) *Expr {
	t := args[0].Type
	if !t.IsSigned() || !n.allWithin(e.Args, Range{0, noHigh}) {
		return Operation(e.Op, t, args...)
	}
	unsigned := Unsigned(t.Size)
	return Conversion(t, Binary(e.Op, Conversion(unsigned, args[0]), Conversion(unsigned, args[1])))
}

// compare returns nil if the operands need all their bits.
func (n *narrower) compare(e *Expr) *Expr {
	if n.allWithin(e.Args, int32Range) {
		return e.with(mapped(e.Args, n.low)...)
	}
	// Small signed numbers keep their order whether they are converted to uint64 or to uint32.
	isSmall := func(x *Expr) bool { return n.fits(x) || x.Op == Convert && n.fits(x.Args[0]) }
	if e.Args[0].Type.Kind == Uint64 && isSmall(e.Args[0]) && isSmall(e.Args[1]) {
		return e.with(mapped(e.Args, func(x *Expr) *Expr { return Conversion(Scalar(Uint32), n.low(x)) })...)
	}
	return nil
}

// hasNarrowForm reports whether the low 32 bits of e can be worked out from those of its operands.
func (n *narrower) hasNarrowForm(e *Expr) bool {
	switch e.Op {
	case Add, Sub, Mul, Neg, And, Or, Xor, Select:
		return true
	case Coordinate:
		return n.fits(e)
	case Shl:
		return n.isWithin(e.Args[1], Range{0, 31})
	case Shr:
		return n.fits(e.Args[0]) && n.isWithin(e.Args[1], Range{0, 31})
	case Div, Rem, Min, Max:
		// The least int32 is left out, as it must not be divided by -1.
		return n.allWithin(e.Args, Range{int32Range.Lo + 1, int32Range.Hi})
	case Convert:
		return e.Args[0].Type.IsInteger()
	}
	return false
}

// low returns the low 32 bits of an integer, as an int32.
func (n *narrower) low(e *Expr) *Expr {
	t := Scalar(Int32)
	switch {
	case n.narrowed[e.Var] != nil:
		return Use(n.narrowed[e.Var])
	case !isWide(e.Type) || !n.hasNarrowForm(e):
		return Conversion(t, n.rewrite(e))
	case e.Op == Convert:
		return n.low(e.Args[0])
	case e.Op == Select:
		return Choice(n.rewrite(e.Args[0]), n.low(e.Args[1]), n.low(e.Args[2]))
	case e.Op == Div || e.Op == Rem:
		return n.divide(e, mapped(e.Args, n.low))
	}
	narrowed := e.with(mapped(e.Args, n.low)...)
	isArithmetic := e.Op == Add || e.Op == Sub || e.Op == Mul || e.Op == Neg
	narrowed.Type, narrowed.Exact = t, isArithmetic && n.fits(e) && n.allWithin(e.Args, int32Range)
	return narrowed
}
