package kernel

import (
	"math/bits"
	"slices"
)

// A value is what the analysis of ranges knows of an integer or a bool.
type value struct {
	form
	signed  *form   // set for a signed integer that was converted to uint64, and may have been negative
	yes, no outcome // of a bool
}

// An outcome is what follows from one value of a bool.
type outcome struct {
	impossible bool
	facts      []form
}

func (v *value) outcome(holds bool) outcome {
	if holds {
		return v.yes
	}
	return v.no
}

func truthValue(holds bool) *value {
	return &value{yes: outcome{impossible: !holds}, no: outcome{impossible: holds}}
}

func (v *value) not() *value { return &value{yes: v.no, no: v.yes} }

func (v *value) and(other *value) *value {
	both := &value{yes: outcome{v.yes.impossible || other.yes.impossible, slices.Concat(v.yes.facts, other.yes.facts)}}
	if v.no.impossible {
		both.no = other.no
	} else if other.no.impossible {
		both.no = v.no
	}
	return both
}

func (a *analysis) valueIn(bounds Range, t *Type) *value {
	switch {
	case t.Kind == Bool:
		return &value{yes: outcome{impossible: bounds.Hi == 0}, no: outcome{impossible: bounds.Lo == 1}}
	case bounds.IsPoint() && bounds.isBounded():
		return &value{form: form{constant: bounds.Lo}}
	}
	return &value{form: a.newAtom(bounds)}
}

// unknown returns any value of type t, or nil if it is neither an integer nor a bool.
func (a *analysis) unknown(t *Type) *value {
	if !t.IsInteger() && t.Kind != Bool {
		return nil
	}
	return a.valueIn(rangeOfType(t), t)
}

func (a *analysis) rangeIn(v *value, t *Type) Range {
	r := rangeOfType(t)
	if t.Kind != Bool {
		found := a.rangeOf(v.form)
		return Range{max(r.Lo, found.Lo), min(r.Hi, found.Hi)}
	}
	if v.yes.impossible {
		r.Hi = 0
	} else if v.no.impossible {
		r.Lo = 1
	}
	return r
}

// expr returns the value of e, and records its range and those of its parts.
func (a *analysis) expr(e *Expr) *value {
	a.work++
	v := a.evaluate(e)
	if v == nil {
		if v = a.unknown(e.Type); v == nil {
			return nil
		}
	}
	r := a.rangeIn(v, e.Type)
	if earlier, isShared := a.ranges[e]; isShared {
		r = r.Hull(earlier)
	}
	a.ranges[e] = r
	return v
}

// evaluate returns nil if it knows nothing.
func (a *analysis) evaluate(e *Expr) *value {
	if e.Op == Select {
		return a.choose(e)
	}
	var room [3]*value
	args := room[:len(e.Args)]
	for i, arg := range e.Args {
		args[i] = a.expr(arg)
	}
	if e.Op == Coordinate {
		return a.coordinates[e.Index]
	} else if input, ok := a.finder.inputOf(e); ok {
		return a.input(input, e.Type)
	} else if e.Op == Element || e.Op == Field {
		return a.fromTable(e)
	}
	switch x, y := room[0], room[1]; {
	case !e.Type.IsInteger() && e.Type.Kind != Bool, slices.Contains(args, nil):
	case e.Op == Const:
		return a.constant(e)
	case e.Op == Variable:
		return a.variable(e.Var)
	case e.Op == Not:
		return x.not()
	case e.Op == Both:
		return x.and(y)
	case e.Op == Either:
		return x.not().and(y.not()).not()
	case e.Args[0].Type.Kind == Bool:
	case e.Op >= Eq && e.Op <= Ge:
		return a.compare(e.Op, x, y)
	case e.Op == Convert:
		return a.convert(e, x)
	case e.Op == Call && (e.Math.Name == "popcount" || e.Math.Name == "clz"):
		return a.valueIn(Range{0, 64}, e.Type) // a count of bits
	case e.Op == Neg:
		return a.arithmetic(e, Sub, &value{}, x)
	case e.Op >= Add && e.Op <= Max:
		return a.arithmetic(e, e.Op, x, y)
	}
	return nil
}

func (a *analysis) constant(e *Expr) *value {
	if n := int64(e.Bits); e.Type.Kind != Uint64 || n >= 0 {
		return a.valueIn(Point(n), e.Type)
	}
	return a.valueIn(Point(noHigh), e.Type)
}

// choose evaluates each choice where its condition holds.
func (a *analysis) choose(e *Expr) *value {
	cond, before := a.expr(e.Args[0]), a.here()
	hull := Range{noHigh, noLow}
	var chosen []*value
	for i, o := range [...]outcome{cond.yes, cond.no} {
		if !o.impossible && a.assume(o.facts...) {
			if v := a.expr(e.Args[1+i]); v != nil {
				hull, chosen = hull.Hull(a.rangeIn(v, e.Type)), append(chosen, v)
			}
		}
		if cond.yes.impossible == cond.no.impossible { // otherwise the facts are true anyway, and they define the choice's atoms
			a.moveTo(before)
		}
	}
	switch len(chosen) {
	case 0:
		return nil
	case 1:
		return chosen[0]
	}
	return a.valueIn(hull, e.Type)
}

func (a *analysis) compare(op Op, x, y *value) *value {
	switch op {
	case Lt:
		return &value{yes: a.below(x, 1, y), no: a.below(y, 0, x)}
	case Gt:
		return a.compare(Lt, y, x)
	case Ge:
		return a.compare(Lt, x, y).not()
	case Le:
		return a.compare(Lt, y, x).not()
	case Ne:
		return a.compare(Eq, x, y).not()
	}
	return a.compare(Le, x, y).and(a.compare(Ge, x, y))
}

// below returns what follows from x + gap <= y.
func (a *analysis) below(x *value, gap int64, y *value) outcome {
	o := outcome{facts: atMost(x.form, gap, y.form)}
	o.impossible = len(o.facts) > 0 && a.upper(o.facts[0]) < 0
	// This is how an index is checked: a negative number, converted, is greater than any y that has a bound.
	if x.signed != nil && a.upper(y.form) != noHigh {
		o.facts = append(append(o.facts, *x.signed), atMost(*x.signed, gap, y.form)...)
	}
	return o
}

func (a *analysis) convert(e *Expr, x *value) *value {
	from := e.Args[0].Type
	r := a.rangeIn(x, from)
	keepsEveryValue := from.Kind == e.Type.Kind || e.Type.Kind == Uint64 && r.Lo >= 0
	if keepsEveryValue || r.fitsIn(e.Type) {
		return x
	}
	return a.remember(e, Convert, x, &value{}, func() *value {
		converted := a.unknown(e.Type)
		if e.Type.Kind == Uint64 {
			converted.signed = &x.form
		}
		return converted
	})
}

// An operationKey is equal for operations whose results are.
type operationKey struct {
	op   Op
	kind Kind
	x, y string
}

// A result is the value of an operation, which may be used again on any path that goes through point.
type result struct {
	*value
	point *fact
}

// remember gives an operation the atom that it had before, so that a fact about one x/2 is about the next too.
func (a *analysis) remember(e *Expr, op Op, x, y *value, compute func() *value) *value {
	key := operationKey{op, e.Type.Kind, x.key(), y.key()}
	if earlier, ok := a.results[key]; ok && a.knows(earlier.point) {
		return earlier.value
	}
	v := compute()
	a.results[key] = result{v, a.here()}
	return v
}

func (a *analysis) arithmetic(e *Expr, op Op, x, y *value) *value {
	xs, ys := a.ranges[e.Args[0]], a.ranges[e.Args[len(e.Args)-1]]
	linear, isLinear := linearResult(op, x.form, y.form, ys)
	var isExact bool
	switch {
	case isLinear:
		isExact = a.rangeOf(linear).fitsIn(e.Type)
	case op == Mul:
		isExact = xs.times(ys).fitsIn(e.Type)
	}
	if earlier, isShared := a.exact[e]; earlier || !isShared {
		a.exact[e] = isExact
	}
	if isLinear && isExact && len(linear.terms) <= maxTerms {
		return &value{form: linear}
	}
	return a.remember(e, op, x, y, func() *value {
		switch {
		case isLinear && isExact:
			return a.valueIn(a.rangeOf(linear), e.Type)
		case isExact:
			return a.valueIn(xs.times(ys), e.Type)
		}
		if v := a.nonlinear(op, e.Type, x, y, xs, ys); v != nil {
			return v
		}
		return a.unknown(e.Type)
	})
}

// linearResult returns the form that x op y has if it does not wrap.
func linearResult(op Op, x, y form, ys Range) (form, bool) {
	switch {
	case op == Add:
		return combine(1, x, 1, y)
	case op == Sub:
		return combine(1, x, -1, y)
	case op == Mul && y.isConstant():
		return combine(y.constant, x, 0, form{})
	case op == Mul && x.isConstant():
		return combine(x.constant, y, 0, form{})
	case op == Shl && ys.IsPoint() && Range{0, 62}.Holds(ys):
		return combine(1<<ys.Lo, x, 0, form{})
	}
	return form{}, false
}

// nonlinear returns a new atom for x op y with the facts that define it, or nil.
func (a *analysis) nonlinear(op Op, t *Type, x, y *value, xs, ys Range) *value {
	// natural is a number from 0 to high that is no greater than any of limits.
	natural := func(high int64, limits ...*value) *value {
		v := a.valueIn(Range{0, high}, t)
		for _, limit := range limits {
			a.noteAll(atMost(v.form, 0, limit.form))
		}
		return v
	}
	isShift := Range{0, 62}.Holds(ys)
	switch {
	case op == Min:
		v := a.valueIn(Range{min(xs.Lo, ys.Lo), min(xs.Hi, ys.Hi)}, t)
		a.noteAll(atMost(v.form, 0, x.form), atMost(v.form, 0, y.form))
		return v
	case op == Max:
		v := a.valueIn(Range{max(xs.Lo, ys.Lo), max(xs.Hi, ys.Hi)}, t)
		a.noteAll(atMost(x.form, 0, v.form), atMost(y.form, 0, v.form))
		return v
	case op == Div && ys.Lo > 0 && xs.Lo >= 0:
		return a.quotient(t, x, xs, ys)
	case op == Div && ys.Lo > 0 && xs.isBounded(): // it rounds towards zero
		return a.valueIn(Range{xs.Lo / ys.Lo, max(xs.Hi, 0) / ys.Lo}, t)
	case op == Shr && isShift && xs.Lo >= 0:
		return a.quotient(t, x, xs, Range{1 << ys.Lo, 1 << ys.Hi})
	case op == Shr && xs.Lo >= 0:
		return natural(xs.Hi, x)
	case op == Shr && isShift && xs.isBounded():
		return a.valueIn(Range{xs.Lo >> ys.Lo, max(xs.Hi, 0) >> ys.Lo}, t)
	case op == Shl && isShift:
		if shifted := xs.times(Range{1 << ys.Lo, 1 << ys.Hi}); shifted.fitsIn(t) {
			return a.valueIn(shifted, t)
		}
	case op == Rem && ys.Lo >= 0 && ys.Hi != noHigh: // y is never 0
		v := a.valueIn(Range{min(0, max(xs.Lo, 1-ys.Hi)), max(0, min(xs.Hi, ys.Hi-1))}, t)
		if a.noteAll(atMost(v.form, 1, y.form)); xs.Lo >= 0 {
			a.noteAll(atMost(v.form, 0, x.form))
		}
		return v
	case op == And && xs.Lo >= 0 && ys.Lo >= 0:
		return natural(min(xs.Hi, ys.Hi), x, y)
	case op == And && xs.Lo >= 0:
		return natural(xs.Hi, x)
	case op == And && ys.Lo >= 0:
		return natural(ys.Hi, y)
	case (op == Or || op == Xor) && xs.Lo >= 0 && ys.Lo >= 0:
		return natural(1<<bits.Len64(uint64(xs.Hi|ys.Hi)) - 1)
	}
	return nil
}

// quotient is x divided by a number in divisors, which are positive. x is not negative.
func (a *analysis) quotient(t *Type, x *value, xs, divisors Range) *value {
	bounds := Range{0, xs.Hi}
	if xs.Hi != noHigh {
		bounds.Hi /= divisors.Lo
	} else if divisors.Lo > 2 { // x is below 2^64
		bounds.Hi = int64((1<<64 - 1) / uint64(divisors.Lo))
	}
	if divisors.Hi != noHigh {
		bounds.Lo = xs.Lo / divisors.Hi
	}
	q := a.valueIn(bounds, t)
	if multiple, ok := combine(divisors.Lo, q.form, 0, form{}); ok {
		if a.noteAll(atMost(multiple, 0, x.form)); divisors.IsPoint() {
			a.noteAll(atMost(x.form, 1-divisors.Lo, multiple))
		}
	}
	return q
}
