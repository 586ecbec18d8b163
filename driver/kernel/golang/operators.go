package golang

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
)

var binaryOps = map[token.Token]kernel.Op{
	token.ADD: kernel.Add, token.SUB: kernel.Sub, token.MUL: kernel.Mul, token.QUO: kernel.Div, token.REM: kernel.Rem, token.AND: kernel.And, token.OR: kernel.Or, token.XOR: kernel.Xor,
	token.SHL: kernel.Shl, token.SHR: kernel.Shr, token.LSS: kernel.Lt, token.LEQ: kernel.Le, token.GTR: kernel.Gt, token.GEQ: kernel.Ge, token.LAND: kernel.Both, token.LOR: kernel.Either,
}

func (c *compiler) binaryExpr(e *ast.BinaryExpr) value {
	if e.Op != token.LAND && e.Op != token.LOR {
		x, y := c.expr(e.X), c.expr(e.Y)
		c.pos = e.OpPos
		return c.operate(e.Op, x, y)
	}
	x := c.whole(e.X)
	var y value
	before := c.collect(func() { y = c.whole(e.Y) })
	if before == nil && !readsMemory(y.expr) {
		return scalar(kernel.Binary(binaryOps[e.Op], x.expr, y.expr))
	}
	result := c.hold("t", x, mutable)
	needed := result.expr
	if e.Op == token.LOR {
		needed = kernel.Negation(needed)
	}
	c.emit(&kernel.If{Cond: needed, Then: append(before, kernel.Set(result.expr.Var, y.expr))})
	return result
}

func readsMemory(e *kernel.Expr) bool {
	return e.Op == kernel.Deref || slices.ContainsFunc(e.Args, readsMemory)
}

func (c *compiler) operate(op token.Token, x, y value) value {
	switch {
	case op == token.EQL:
		return scalar(c.equal(x, y))
	case op == token.NEQ && x.typ.IsScalar():
		return scalar(kernel.Binary(kernel.Ne, x.expr, y.expr))
	case op == token.NEQ:
		return scalar(kernel.Negation(c.equal(x, y)))
	case x.typ.Kind == kernel.Struct:
		return c.operateOnComplex(op, x, y)
	case x.expr == nil:
		c.refuse("computing with strings: they can only be printed")
	}
	var result *kernel.Expr
	switch {
	case op == token.AND_NOT:
		result = kernel.Binary(kernel.And, x.expr, complement(y.expr))
	case op == token.SHL || op == token.SHR:
		result = c.shift(binaryOps[op], x.expr, y.expr)
	case (op == token.QUO || op == token.REM) && x.typ.IsInteger():
		result = c.divide(binaryOps[op], x.expr, y.expr)
	default:
		result = kernel.Binary(binaryOps[op], x.expr, y.expr)
	}
	if result.Type.Kind == kernel.Bool {
		return scalar(result)
	}
	return value{typ: x.typ, expr: result}
}

func (c *compiler) divide(op kernel.Op, x, y *kernel.Expr) *kernel.Expr {
	if y.Op == kernel.Const && y.Bits != 0 && int64(y.Bits) != -1 {
		return kernel.Binary(op, x, y)
	}
	y = c.simple(y)
	c.check(kernel.Binary(kernel.Eq, y, kernel.Constant(y.Type, 0)), "runtime error: integer divide by zero")
	if !x.Type.IsSigned() {
		return kernel.Binary(op, x, y)
	}
	x = c.simple(x)
	byMinusOne := kernel.Constant(x.Type, 0)
	if op == kernel.Div {
		byMinusOne = kernel.Operation(kernel.Neg, x.Type, x)
	}
	return kernel.Choice(kernel.Binary(kernel.Eq, y, kernel.Constant(y.Type, 1<<64-1)), byMinusOne, kernel.Binary(op, x, y))
}

func (c *compiler) shift(op kernel.Op, x, count *kernel.Expr) *kernel.Expr {
	width := uint64(8 * x.Type.Size)
	if count.Type.IsFloat() { // a constant such as 2.0
		count = kernel.Conversion(uintType, count)
	}
	if count.Op == kernel.Const && count.Bits < width {
		return kernel.Binary(op, x, kernel.Conversion(uintType, count))
	}
	count = c.simple(count)
	if count.Type.IsSigned() {
		c.check(kernel.Binary(kernel.Lt, count, kernel.Constant(count.Type, 0)), "runtime error: negative shift amount")
	}
	count = kernel.Conversion(uintType, count)
	fits := kernel.Binary(kernel.Lt, count, kernel.Constant(uintType, width))
	if op == kernel.Shr && x.Type.IsSigned() {
		return kernel.Binary(kernel.Shr, x, kernel.Choice(fits, count, kernel.Constant(uintType, width-1)))
	}
	return kernel.Choice(fits, kernel.Binary(op, x, count), kernel.Constant(x.Type, 0))
}

func (c *compiler) equal(x, y value) *kernel.Expr {
	if x.typ.Key == nilKey {
		x, y = y, x
	}
	y = c.as(y, x.typ)
	all := kernel.Constant(boolType, 1)
	switch x.typ.Kind {
	case sliceKind: // with nil
		return kernel.Binary(kernel.Eq, x.data(), y.data())
	case staticKind:
		if x.text != nil && *x.text != *y.text || x.fn != y.fn || (x.ref == nil) != (y.ref == nil) {
			return kernel.Constant(boolType, 0)
		} else if x.ref != nil {
			c.refuse("comparing pointers to %s: compare what they point to", x.typ.Elem.Name)
		}
	case kernel.Struct, groupKind:
		for i, f := range x.typ.Fields {
			if f.Name != "_" {
				all = kernel.Binary(kernel.Both, all, c.equal(x.field(i), y.field(i)))
			}
		}
	case kernel.Array:
		same := c.hold("same", scalar(all), mutable)
		c.count(kernel.Int(x.typ.Len), func(i *kernel.Expr) {
			c.assign(same, scalar(kernel.Binary(kernel.Both, same.expr, c.equal(c.element(x, i), c.element(y, i)))))
		})
		return same.expr
	default:
		return kernel.Binary(kernel.Eq, x.expr, y.expr)
	}
	return all
}

// count emits a loop from 0 to n.
func (c *compiler) count(n *kernel.Expr, body func(i *kernel.Expr)) {
	i, end := c.hold("i", scalar(kernel.Int(0)), mutable), &kernel.Block{Loop: true}
	c.block(end, func() {
		c.exitUnless(kernel.Binary(kernel.Lt, i.expr, n), end)
		body(i.expr)
		c.assign(i, scalar(kernel.Binary(kernel.Add, i.expr, kernel.Int(1))))
	})
}

func (c *compiler) conversion(t *kernel.Type, arg ast.Expr) value {
	if known := c.frame.fn.Info.Types[arg].Value; known != nil && (t.IsScalar() || t.Kind == kernel.Struct) {
		return c.constant(known, t)
	}
	x := c.expr(arg)
	switch {
	case x.typ.IsFloat() && t.IsInteger(): // a pass repeats the operand
		return value{typ: t, expr: kernel.Conversion(t, c.simple(x.expr))}
	case x.typ.Same(t) && (t.IsFloat() || t.Kind == kernel.Generic):
		return value{typ: t, expr: rounded(x.expr)}
	case x.typ.IsScalar() && t.IsScalar():
		return value{typ: t, expr: kernel.Conversion(t, x.expr)}
	case x.typ.Kind == sliceKind && t.Kind == kernel.Array:
		x = c.hold("t", x, fixed)
		c.checkBounds(kernel.Binary(kernel.Lt, x.length(), kernel.Int(t.Len)),
			"runtime error: cannot convert slice with length %d to array or pointer to array with length %d", x.length(), kernel.Int(t.Len))
		array := c.storage("t", zero(t), mutable)
		c.count(kernel.Int(t.Len), func(i *kernel.Expr) { c.assign(c.element(array, i), c.element(x, i)) })
		return array
	case x.typ.Kind == kernel.Struct && !x.typ.Same(t):
		return c.convertComplex(t, x)
	case !x.typ.Same(t) && x.typ.Key != nilKey:
		c.refuse("converting %s to %s: copy the elements", x.typ.Name, t.Name)
	}
	return c.as(x, t)
}
