package kernel

import (
	"go/ast"
	"go/token"
	"slices"
)

var binaryOps = map[token.Token]Op{
	token.ADD: Add, token.SUB: Sub, token.MUL: Mul, token.QUO: Div, token.REM: Rem, token.AND: And, token.OR: Or, token.XOR: Xor,
	token.SHL: Shl, token.SHR: Shr, token.LSS: Lt, token.LEQ: Le, token.GTR: Gt, token.GEQ: Ge, token.LAND: Both, token.LOR: Either,
}

func (c *compiler) binaryExpr(e *ast.BinaryExpr) value {
	x := c.expr(e.X)
	if e.Op != token.LAND && e.Op != token.LOR {
		y := c.expr(e.Y)
		c.pos = e.OpPos
		return c.operate(e.Op, x, y)
	}
	var y value
	before := c.collect(func() { y = c.expr(e.Y) })
	if before == nil && !readsMemory(y.expr) {
		return scalar(binary(binaryOps[e.Op], x.expr, y.expr))
	}
	result := c.hold("t", x, mutable)
	needed := result.expr
	if e.Op == token.LOR {
		needed = not(needed)
	}
	c.emit(&If{Cond: needed, Then: append(before, &Assign{result.expr, y.expr})})
	return result
}

func readsMemory(e *Expr) bool { return e.Op == Deref || slices.ContainsFunc(e.Args, readsMemory) }

func (c *compiler) operate(op token.Token, x, y value) value {
	switch {
	case op == token.EQL:
		return scalar(c.equal(x, y))
	case op == token.NEQ && x.typ.Kind < Array:
		return scalar(binary(Ne, x.expr, y.expr))
	case op == token.NEQ:
		return scalar(not(c.equal(x, y)))
	case x.expr == nil:
		c.refuse("computing with strings: they can only be printed")
	}
	var result *Expr
	switch {
	case op == token.AND_NOT:
		result = binary(And, x.expr, complement(y.expr))
	case op == token.SHL || op == token.SHR:
		result = c.shift(binaryOps[op], x.expr, y.expr)
	case (op == token.QUO || op == token.REM) && x.typ.IsInteger():
		result = c.divide(binaryOps[op], x.expr, y.expr)
	default:
		result = binary(binaryOps[op], x.expr, y.expr)
	}
	if result.Type.Kind == Bool {
		return scalar(result)
	}
	return value{typ: x.typ, expr: result}
}

func (c *compiler) divide(op Op, x, y *Expr) *Expr {
	if y.Op == Const && y.Bits != 0 && int64(y.Bits) != -1 {
		return binary(op, x, y)
	}
	y = c.simple(y)
	c.check(binary(Eq, y, constant(y.Type, 0)), "runtime error: integer divide by zero")
	if !x.Type.IsSigned() {
		return binary(op, x, y)
	}
	x = c.simple(x)
	byMinusOne := constant(x.Type, 0)
	if op == Div {
		byMinusOne = operation(Neg, x.Type, x)
	}
	return choose(binary(Eq, y, constant(y.Type, 1<<64-1)), byMinusOne, binary(op, x, y))
}

func (c *compiler) shift(op Op, x, count *Expr) *Expr {
	width := uint64(8 * x.Type.Size)
	if count.Type.IsFloat() { // a constant such as 2.0
		count = convert(uintType, count)
	}
	if count.Op == Const && count.Bits < width {
		return binary(op, x, convert(uintType, count))
	}
	count = c.simple(count)
	if count.Type.IsSigned() {
		c.check(binary(Lt, count, constant(count.Type, 0)), "runtime error: negative shift amount")
	}
	count = convert(uintType, count)
	fits := binary(Lt, count, constant(uintType, width))
	if op == Shr && x.Type.IsSigned() {
		return binary(Shr, x, choose(fits, count, constant(uintType, width-1)))
	}
	return choose(fits, binary(op, x, count), constant(x.Type, 0))
}

func (c *compiler) equal(x, y value) *Expr {
	if x.typ.key == "untyped nil" {
		x, y = y, x
	}
	y = c.as(y, x.typ)
	all := constant(boolType, 1)
	switch x.typ.Kind {
	case sliceKind: // with nil
		return binary(Eq, x.data(), y.data())
	case staticKind:
		if x.text != nil && *x.text != *y.text || x.fn != y.fn || (x.ref == nil) != (y.ref == nil) {
			return constant(boolType, 0)
		} else if x.ref != nil {
			c.refuse("comparing pointers to %s: compare what they point to", x.typ.Elem.Name)
		}
	case Struct, groupKind:
		for i, f := range x.typ.Fields {
			if f.Name != "_" {
				all = binary(Both, all, c.equal(x.field(i), y.field(i)))
			}
		}
	case Array:
		same := c.hold("same", scalar(all), mutable)
		c.count(integer(x.typ.Len), func(i *Expr) {
			c.assign(same, scalar(binary(Both, same.expr, c.equal(c.element(x, i), c.element(y, i)))))
		})
		return same.expr
	default:
		return binary(Eq, x.expr, y.expr)
	}
	return all
}

// count emits a loop from 0 to n.
func (c *compiler) count(n *Expr, body func(i *Expr)) {
	i, end := c.hold("i", scalar(integer(0)), mutable), &Block{Loop: true}
	c.block(end, func() {
		c.exitUnless(binary(Lt, i.expr, n), end)
		body(i.expr)
		c.assign(i, scalar(binary(Add, i.expr, integer(1))))
	})
}

// extreme is the built-in min or max: a NaN wins, and -0 is less than 0.
func (c *compiler) extreme(least bool, x, y *Expr) *Expr {
	x, y = c.simple(x), c.simple(y)
	better, tie := Gt, And
	if least {
		better, tie = Lt, Or
	}
	if !x.Type.IsFloat() {
		return choose(binary(better, x, y), x, y)
	}
	bits := binary(tie, operation(Bitcast, x.Type.unsigned(), x), operation(Bitcast, x.Type.unsigned(), y))
	unordered := choose(binary(Eq, x, y), operation(Bitcast, x.Type, bits), binary(Add, x, y))
	return choose(binary(better, x, y), x, choose(binary(better, y, x), y, unordered))
}

func (c *compiler) conversion(t *Type, arg ast.Expr) value {
	if known := c.frame.fn.Info.Types[arg].Value; known != nil && t.Kind < Array {
		return c.constant(known, t)
	}
	x := c.expr(arg)
	switch {
	case x.typ.IsFloat() && t.IsInteger() && t.Kind != Int32 && t.Size < 8:
		// As on the host, a value that does not fit is cut down from a wider integer.
		return value{typ: t, expr: convert(t, convert(map[bool]*Type{true: intType, false: scalars[Int32]}[t.Size == 4], x.expr))}
	case x.typ.Kind < Array && t.Kind < Array:
		return value{typ: t, expr: convert(t, x.expr)}
	case x.typ.Kind == sliceKind && t.Kind == Array:
		x = c.hold("t", x, fixed)
		c.checkBounds(binary(Lt, x.length(), integer(t.Len)),
			"runtime error: cannot convert slice with length %d to array or pointer to array with length %d", x.length(), integer(t.Len))
		array := c.storage("t", zero(t), mutable)
		c.count(integer(t.Len), func(i *Expr) { c.assign(c.element(array, i), c.element(x, i)) })
		return array
	case !x.typ.Same(t) && x.typ.key != "untyped nil":
		c.refuse("converting %s to %s: copy the elements", x.typ.Name, t.Name)
	}
	return c.as(x, t)
}
