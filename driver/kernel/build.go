package kernel

import "math"

// Use returns v as an expression.
func Use(v *Var) *Expr { return &Expr{Op: Variable, Type: v.Type, Var: v} }

// Constant returns the value of type t that has these bits.
func Constant(t *Type, bits uint64) *Expr { return &Expr{Op: Const, Type: t, Bits: t.Wrap(bits)} }

// Int returns n as an int64.
func Int(n int) *Expr { return Constant(Scalar(Int64), uint64(n)) }

// Float returns f, rounded to t.
func Float(t *Type, f float64) *Expr {
	if t.Kind == Float32 {
		return Constant(t, uint64(math.Float32bits(float32(f))))
	}
	return Constant(t, math.Float64bits(f))
}

// Truth returns a constant bool.
func Truth(holds bool) *Expr {
	if holds {
		return Constant(Scalar(Bool), 1)
	}
	return Constant(Scalar(Bool), 0)
}

// Axis returns one of a thread's coordinates.
func Axis(group, axis int) *Expr {
	return &Expr{Op: Coordinate, Type: Scalar(Int64), Index: group + axis}
}

// Operation returns op of args, whose result has type t.
func Operation(op Op, t *Type, args ...*Expr) *Expr { return &Expr{Op: op, Type: t, Args: args} }

// Binary returns x op y.
func Binary(op Op, x, y *Expr) *Expr {
	switch {
	case op == Offset && x.Op == Const:
		return x // a nil slice has no elements to reach
	case op >= Eq && op <= Either:
		return Operation(op, Scalar(Bool), x, y)
	}
	return Operation(op, x.Type, x, y)
}

// Negation returns !x.
func Negation(x *Expr) *Expr {
	if x.Op == Not {
		return x.Args[0]
	}
	return Operation(Not, Scalar(Bool), x)
}

// Choice returns x if cond holds, or else y.
func Choice(cond, x, y *Expr) *Expr { return Operation(Select, x.Type, cond, x, y) }

// Conversion returns x as a number of type t.
func Conversion(t *Type, x *Expr) *Expr {
	switch {
	case t.Same(x.Type):
		return x
	case x.Op == Const && x.Type.IsInteger() && t.IsInteger():
		return Constant(t, x.Bits)
	}
	return Operation(Convert, t, x)
}

// Apply returns f of args.
func Apply(f *MathFunc, args ...*Expr) *Expr {
	return &Expr{Op: Call, Type: args[0].Type, Math: f, Args: args}
}

// FieldOf returns field i of a struct.
func FieldOf(x *Expr, i int) *Expr {
	return &Expr{Op: Field, Type: x.Type.Fields[i].Type, Args: []*Expr{x}, Index: i}
}

// AddressOf returns &place.
func AddressOf(place *Expr) *Expr {
	if place.Op == Deref {
		return place.Args[0]
	}
	root := place.Root()
	hasNoSize, isBehindNil := root.Op == Const, root.Op == Deref && root.Args[0].Op == Const
	if hasNoSize || isBehindNil {
		return Constant(PointerTo(place.Type), 0)
	}
	return Operation(Address, PointerTo(place.Type), place)
}

// Pointee returns *p.
func Pointee(p *Expr, pos Pos) *Expr {
	if p.Op == Address && p.Args[0].Op == Variable && !p.Args[0].Var.Shared {
		return p.Args[0]
	}
	return &Expr{Op: Deref, Type: p.Type.Elem, Args: []*Expr{p}, Pos: pos}
}

// At returns p[i].
func At(p, i *Expr) *Expr { return Pointee(Binary(Offset, p, i), Pos{}) }

// Set returns the statement v = value.
func Set(v *Var, value *Expr) *Assign { return &Assign{Place: Use(v), Value: value} }

// When returns an If that has no Else.
func When(cond *Expr, then ...Stmt) *If { return &If{Cond: cond, Then: then} }

// with returns a copy of e that has other arguments.
func (e *Expr) with(args ...*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}
