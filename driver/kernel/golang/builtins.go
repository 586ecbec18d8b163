package golang

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/gpush/gpush/driver/kernel"
)

func (c *compiler) callExpr(e *ast.CallExpr) []value {
	info := c.frame.fn.Info
	if info.Types[e.Fun].IsType() {
		return []value{c.conversion(c.typeOfExpr(e), e.Args[0])}
	}
	switch callee := typeutil.Callee(info, e).(type) {
	case *types.Builtin:
		return c.builtin(callee.Name(), e)
	case *types.Func:
		if isGPU(callee, "Shared") {
			return []value{c.sharedVariable(e)}
		} else if strings.HasPrefix(callee.FullName(), "fmt.Print") && !e.Ellipsis.IsValid() {
			c.report(&kernel.Message{Style: callee.Name()}, e.Args)
			return []value{scalar(kernel.Int(0)), zero(c.typeOf(types.Typ[types.UntypedNil]))}
		}
	}
	c.inOrder(append([]ast.Expr{e.Fun}, e.Args...)...)
	f := c.expr(e.Fun).fn
	args := c.exprList(e.Args)
	c.pos = e.Pos()
	if s, ok := info.TypeOf(e.Fun).Underlying().(*types.Signature); ok {
		if last := s.Params().Len() - 1; s.Variadic() && !e.Ellipsis.IsValid() {
			args = append(args[:last:last], c.pack(c.typeOf(s.Params().At(last).Type()), args[last:]))
		}
		for i, arg := range args {
			if arg.typ.Key == nilKey {
				args[i] = zero(c.typeOf(s.Params().At(i).Type()))
			}
		}
	}
	return c.call(f, args)
}

// pack puts variadic arguments in a slice.
func (c *compiler) pack(t *kernel.Type, elements []value) value {
	if len(elements) == 0 {
		return zero(t)
	}
	array := c.storage("args", zero(kernel.ArrayOf(len(elements), t.Elem)), mutable)
	for i, element := range elements {
		c.assign(c.element(array, kernel.Int(i)), element)
	}
	return c.asSlice(array)
}

type sharedKey struct {
	call *ast.CallExpr
	typ  string
}

func (c *compiler) sharedVariable(e *ast.CallExpr) value {
	p := c.typeOfExpr(e)
	if p.Kind != kernel.Pointer || p.Elem.Size == 0 {
		c.refuse("shared memory of type %s: use numbers, or arrays or structs of them", p.Elem.Name)
	}
	key := sharedKey{e, p.Key}
	if c.shared[key] == nil {
		c.shared[key] = &kernel.Var{Name: "shared", Type: p.Elem, Shared: true}
		c.result.Shared = append(c.result.Shared, c.shared[key])
		if size := c.result.StaticShared(); size > kernel.MaxStaticShared {
			c.fail("gpu.Shared needs %d bytes, over the limit of %d: take a slice parameter and pass gpu.SharedMem for it", size, kernel.MaxStaticShared)
		}
	}
	return value{typ: p, expr: kernel.AddressOf(kernel.Use(c.shared[key]))}
}

func (c *compiler) builtin(name string, e *ast.CallExpr) []value {
	switch name {
	case "append":
		c.refuse("append: a device cannot allocate, so write into a buffer of the full size")
	case "make":
		c.refuse("make: a device cannot allocate, so declare an array, or pass a buffer")
	case "print", "println":
		c.report(&kernel.Message{Style: name}, e.Args)
		return nil
	case "panic":
		c.panicCall(e.Args[0])
		return nil
	case "new":
		initial := zero(c.typeOfExpr(e).Elem)
		if !c.frame.fn.Info.Types[e.Args[0]].IsType() {
			initial = c.whole(e.Args[0])
		}
		return []value{c.address(c.hold("t", initial, aliased))}
	}
	args := c.wholeList(e.Args...)
	c.pos = e.Pos()
	switch {
	case (name == "len" || name == "cap") && args[0].text != nil:
		return []value{scalar(kernel.Int(len(*args[0].text)))}
	case (name == "len" || name == "cap") && args[0].typ.Kind != sliceKind:
		t := args[0].typ
		if t.Kind == kernel.Pointer {
			t = t.Elem
		}
		return []value{scalar(kernel.Int(t.Len))}
	case name == "len":
		return []value{scalar(args[0].length())}
	case name == "cap":
		return []value{scalar(args[0].capacity())}
	case (name == "min" || name == "max") && args[0].expr != nil:
		for _, arg := range args[1:] {
			args[0].expr = kernel.Binary(map[string]kernel.Op{"min": kernel.Min, "max": kernel.Max}[name], args[0].expr, arg.expr)
		}
		return args[:1]
	case name == "real":
		return []value{args[0].field(0)}
	case name == "imag":
		return []value{args[0].field(1)}
	case name == "complex":
		return []value{c.complexValue(c.typeOfExpr(e), args[0].expr, args[1].expr)}
	case name == "clear":
		x := c.hold("t", args[0], fixed)
		c.count(x.length(), func(i *kernel.Expr) { c.assign(c.element(x, i), zero(x.typ.Elem)) })
		return nil
	case name == "copy" && args[1].text == nil:
		return []value{scalar(c.copySlice(c.hold("t", args[0], fixed), c.hold("t", args[1], fixed)))}
	}
	c.refuse("this use of %s: do it on the host", name)
	return nil
}

// copySlice copies backwards when dst comes after src, in case they overlap.
func (c *compiler) copySlice(dst, src value) *kernel.Expr {
	n := c.temp(kernel.Binary(kernel.Min, dst.length(), src.length()))
	backwards := c.temp(kernel.Binary(kernel.Gt, dst.data(), src.data()))
	c.count(n, func(i *kernel.Expr) {
		i = c.temp(kernel.Choice(backwards, kernel.Binary(kernel.Sub, kernel.Binary(kernel.Sub, n, kernel.Int(1)), i), i))
		c.assign(c.element(dst, i), c.element(src, i))
	})
	return n
}
