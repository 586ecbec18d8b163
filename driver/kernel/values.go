package kernel

import "slices"

// A value is what a Go expression compiles to. Only plain data and pointers to
// it exist at run time; the rest is taken apart or known to the compiler.
type value struct {
	typ   *Type
	expr  *Expr    // plain data or a pointer to it
	parts []value  // else fields; for a slice, its pointer, length and capacity
	fn    *closure // or a function
	ref   *value   // or a pointer to a variable that has parts
	text  *string  // or a string
}

func scalar(e *Expr) value { return value{typ: e.Type, expr: e} }

func sliceValue(t *Type, data, length, capacity *Expr) value {
	return value{typ: t, parts: []value{scalar(data), scalar(length), scalar(capacity)}}
}

func (v value) data() *Expr     { return v.parts[0].expr }
func (v value) length() *Expr   { return v.parts[1].expr }
func (v value) capacity() *Expr { return v.parts[2].expr }

func (v value) field(i int) value {
	if v.expr == nil {
		return v.parts[i]
	}
	t := v.typ.Fields[i].Type
	if v.expr.Op == Const {
		return zero(t)
	}
	return scalar(&Expr{Op: Field, Type: t, Args: []*Expr{v.expr}, Index: i})
}

func zero(t *Type) value {
	v := value{typ: t}
	switch {
	case t.Kind <= Pointer:
		v.expr = constant(t, 0)
	case t.key == "string":
		v.text = new(string)
	default:
		for _, f := range t.Fields {
			v.parts = append(v.parts, zero(f.Type))
		}
	}
	return v
}

func (c *compiler) newVar(name string, t *Type) *Var {
	if t.Size > MaxPrivate {
		c.refuse("a variable of %d bytes: the limit is %d, so use a buffer", t.Size, MaxPrivate)
	}
	return &Var{Name: name, Type: t, Pos: c.pos, depth: c.depth}
}

// A mutability says how a new variable will be used.
type mutability int

const (
	fixed   mutability = iota // never assigned again
	mutable                   // assigned by its own function
	aliased                   // and by others, through a pointer or a closure
)

// storage returns new variables that can hold a value like v.
func (c *compiler) storage(name string, v value, m mutability) value {
	if v.typ.Kind <= Pointer {
		holder := c.newVar(name, v.typ)
		holder.fixed, holder.aliased = m == fixed, m == aliased
		return value{typ: v.typ, expr: variable(holder)}
	}
	return v.mapParts(name, func(name string, part value) value { return c.storage(name, part, m) })
}

func (v value) mapParts(name string, f func(name string, part value) value) value {
	v.parts = slices.Clone(v.parts)
	for i, part := range v.parts {
		partName := name
		if i < len(v.typ.Fields) && v.typ.Fields[i].Name != "" {
			partName += "_" + v.typ.Fields[i].Name
		}
		v.parts[i] = f(partName, part)
	}
	return v
}

// hold returns a copy of v as it is now. A fixed copy shares whatever cannot change.
func (c *compiler) hold(name string, v value, m mutability) value {
	if v.expr != nil && v.expr.Op == Address && v.expr.Args[0].Op == Variable {
		if target := v.expr.Args[0].Var; target.Shared && target.Name == "shared" {
			target.Name = name
		}
	}
	switch {
	case m == fixed && v.expr != nil && isStable(v.expr):
		return v
	case v.expr == nil && (m == fixed || !v.typ.isPlain()):
		return v.mapParts(name, func(name string, part value) value { return c.hold(name, part, m) })
	}
	held := c.storage(name, v, m)
	c.assign(held, v)
	held.expr.Var.nonNil = m == fixed && v.expr != nil && isNonNil(v.expr)
	if m == fixed && v.expr != nil && v.expr.Op == Variable {
		held.expr.Var.below = v.expr.Var.below
	}
	return held
}

// temp evaluates e once, now.
func (c *compiler) temp(e *Expr) *Expr { return c.hold("t", scalar(e), fixed).expr }

// simple returns e, or a copy if e is costly to repeat or could change between a check and its use.
func (c *compiler) simple(e *Expr) *Expr {
	if e.Op == Variable && !e.Var.aliased && !e.Var.Shared {
		return e
	}
	return c.temp(e)
}

func isStable(e *Expr) bool {
	switch e.Op {
	case Const, Coordinate:
		return true
	case Variable:
		return e.Var.fixed
	case Field:
		return isStable(e.Args[0])
	case Address:
		return e.Args[0].Op == Variable
	}
	return false
}

func isNonNil(e *Expr) bool {
	return e.Op == Address || e.Op == Offset || e.Op == Variable && e.Var.nonNil
}

func (c *compiler) assign(place, v value) {
	switch {
	case place.expr != nil && v.expr != nil:
		if place.typ.Kind == Pointer {
			c.checkEscape(place.expr.Var, v.expr)
		}
		if place.typ.Size > 0 {
			c.emit(&Assign{place.expr, v.expr})
		}
	case place.typ.Kind == staticKind:
		if place.fn != v.fn || place.ref != v.ref || place.text != nil && *place.text != *v.text {
			c.refuse("choosing a value of type %s at run time: choose with an if or a switch where it is used", place.typ.Name)
		}
	default:
		for i := range place.typ.Fields {
			c.assign(place.field(i), v.field(i))
		}
	}
}

// checkEscape refuses a pointer that would outlive an iteration's variable, which Go would make anew each time.
func (c *compiler) checkEscape(holder *Var, pointer *Expr) {
	for pointer.Op != Variable && pointer.Op != Const {
		pointer = pointer.Args[0]
	}
	if v := pointer.Var; v != nil {
		reach := v.depth
		if v.Type.Kind == Pointer {
			reach = v.reach
		}
		if holder.reach = max(holder.reach, reach); reach > holder.depth {
			c.refuse("keeping a pointer to a loop's variable past its iteration: copy the value")
		}
	}
}
