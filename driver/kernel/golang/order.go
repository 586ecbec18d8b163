package golang

import (
	"go/ast"
	"go/token"
)

// Go leaves open whether x is read before or after the call in x + f(). Kernels do what the Go compiler does:
//
// The calls, slice expressions, && and || of a statement happen first, from left to right, and each reads its own operands when it
// happens. A call of len, of min or of a library's function is a call like any other, but a conversion is not. All else is read after them.

// inOrder evaluates those parts of list that come first. exprs then finds their values.
func (c *compiler) inOrder(list ...ast.Expr) {
	info := c.frame.fn.Info
	for _, root := range list {
		if root == nil {
			continue
		}
		ast.Inspect(root, func(n ast.Node) bool {
			e, isExpr := n.(ast.Expr)
			if _, isLiteral := n.(*ast.FuncLit); !isExpr || isLiteral || info.Types[e].Value != nil || info.Types[e].IsType() {
				return false
			}
			if !c.comesFirst(e) {
				return true
			}
			values := c.exprs(e)
			for i, v := range values {
				values[i] = c.hold("t", v, fixed)
			}
			c.frame.ready[e] = values
			return false
		})
	}
}

func (c *compiler) comesFirst(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CallExpr:
		return !c.frame.fn.Info.Types[e.Fun].IsType()
	case *ast.BinaryExpr:
		return e.Op == token.LAND || e.Op == token.LOR
	case *ast.SliceExpr:
		return true
	}
	return false
}

// whole evaluates an expression that is not a part of a larger one.
func (c *compiler) whole(e ast.Expr) value { return c.wholeList(e)[0] }

// wholeList is whole for several expressions of one statement, or one call with several results.
func (c *compiler) wholeList(list ...ast.Expr) []value {
	if len(list) != 1 || !c.comesFirst(ast.Unparen(list[0])) { // one that is alone needs no copy
		c.inOrder(list...)
	}
	return c.exprList(list)
}
