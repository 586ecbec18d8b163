package golang

import (
	"slices"

	"github.com/gpush/gpush/driver/kernel"
)

// A value is what a Go expression compiles to. Only plain data and pointers to
// it exist at run time; the rest is taken apart or known to the compiler.
type value struct {
	typ   *kernel.Type
	expr  *kernel.Expr // plain data or a pointer to it
	parts []value      // else fields; for a slice, its pointer, length and capacity
	fn    *closure     // or a function
	ref   *value       // or a pointer to a variable that has parts
	text  *string      // or a string
}

func scalar(e *kernel.Expr) value { return value{typ: e.Type, expr: e} }

func sliceValue(t *kernel.Type, data, length, capacity *kernel.Expr) value {
	return value{typ: t, parts: []value{scalar(data), scalar(length), scalar(capacity)}}
}

func (v value) data() *kernel.Expr     { return v.parts[0].expr }
func (v value) length() *kernel.Expr   { return v.parts[1].expr }
func (v value) capacity() *kernel.Expr { return v.parts[2].expr }

func (v value) field(i int) value {
	if v.expr == nil {
		return v.parts[i]
	}
	t := v.typ.Fields[i].Type
	if v.expr.Op == kernel.Const {
		return zero(t)
	}
	return scalar(kernel.FieldOf(v.expr, i))
}

func zero(t *kernel.Type) value {
	v := value{typ: t}
	switch {
	case t.Kind <= kernel.Pointer:
		v.expr = kernel.Constant(t, 0)
	case t.Key == stringKey:
		v.text = new(string)
	default:
		for _, f := range t.Fields {
			v.parts = append(v.parts, zero(f.Type))
		}
	}
	return v
}

func (c *compiler) newVar(name string, t *kernel.Type) *kernel.Var {
	if t.Size > maxPrivate {
		c.refuse("a variable of %d bytes: the limit is %d, so use a buffer", t.Size, maxPrivate)
	}
	v := &kernel.Var{Name: name, Type: t, Pos: c.place()}
	c.about(v).depth = c.depth
	return v
}

// A variable is what the compiler knows of a Var.
type variable struct {
	mutability
	nonNil bool
	depth  int // of the loops around it
	reach  int // the greatest depth of a variable that it may point to
}

func (c *compiler) about(v *kernel.Var) *variable {
	if c.variables[v] == nil {
		c.variables[v] = &variable{mutability: mutable}
	}
	return c.variables[v]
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
	if v.typ.Kind <= kernel.Pointer {
		holder := c.newVar(name, v.typ)
		c.about(holder).mutability = m
		return value{typ: v.typ, expr: kernel.Use(holder)}
	}
	return v.mapParts(name, func(name string, part value) value { return c.storage(name, part, m) })
}

// withParts returns a struct as its fields.
func (v value) withParts() value {
	parts := make([]value, len(v.typ.Fields))
	for i := range parts {
		parts[i] = v.field(i)
	}
	return value{typ: v.typ, parts: parts}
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
	if v.expr != nil && v.expr.Op == kernel.Address && v.expr.Args[0].Op == kernel.Variable {
		if target := v.expr.Args[0].Var; target.Shared && target.Name == "shared" {
			target.Name = name
		}
	}
	switch {
	case m == fixed && v.expr != nil && c.isStable(v.expr):
		return v
	case v.expr == nil && (m == fixed || !v.typ.IsPlain()):
		return v.mapParts(name, func(name string, part value) value { return c.hold(name, part, m) })
	}
	held := c.storage(name, v, m)
	c.assign(held, v)
	c.about(held.expr.Var).nonNil = m == fixed && v.expr != nil && c.isNonNil(v.expr)
	return held
}

// temp evaluates e once, now.
func (c *compiler) temp(e *kernel.Expr) *kernel.Expr { return c.hold("t", scalar(e), fixed).expr }

// simple returns e, or a copy if e is costly to repeat or could change between a check and its use.
func (c *compiler) simple(e *kernel.Expr) *kernel.Expr {
	if e.Op == kernel.Variable && c.about(e.Var).mutability != aliased && !e.Var.Shared {
		return e
	}
	return c.temp(e)
}

func (c *compiler) isStable(e *kernel.Expr) bool {
	switch e.Op {
	case kernel.Const, kernel.Coordinate:
		return true
	case kernel.Variable:
		return c.about(e.Var).mutability == fixed
	case kernel.Field:
		return c.isStable(e.Args[0])
	case kernel.Address:
		return e.Args[0].Op == kernel.Variable
	}
	return false
}

func (c *compiler) isNonNil(e *kernel.Expr) bool {
	return e.Op == kernel.Address || e.Op == kernel.Offset || e.Op == kernel.Variable && c.about(e.Var).nonNil
}

func (c *compiler) assign(place, v value) {
	switch {
	case place.expr != nil && v.expr != nil:
		if place.typ.Kind == kernel.Pointer {
			c.checkEscape(c.about(place.expr.Var), v.expr)
		}
		if place.typ.Size > 0 {
			c.emit(&kernel.Assign{Place: place.expr, Value: v.expr, Pos: c.place()})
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
func (c *compiler) checkEscape(holder *variable, pointer *kernel.Expr) {
	for pointer.Op != kernel.Variable && pointer.Op != kernel.Const {
		pointer = pointer.Args[0]
	}
	if v := pointer.Var; v != nil {
		reach := c.about(v).depth
		if v.Type.Kind == kernel.Pointer {
			reach = c.about(v).reach
		}
		if holder.reach = max(holder.reach, reach); reach > holder.depth {
			c.refuse("keeping a pointer to a loop's variable past its iteration: copy the value")
		}
	}
}
