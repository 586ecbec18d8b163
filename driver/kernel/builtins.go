package kernel

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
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
			c.report(&Message{Style: callee.Name()}, e.Args)
			return []value{scalar(integer(0)), zero(c.typeOf(types.Typ[types.UntypedNil]))}
		}
	}
	f := c.expr(e.Fun).fn
	args := c.exprList(e.Args)
	c.pos = e.Pos()
	if s, ok := info.TypeOf(e.Fun).Underlying().(*types.Signature); ok {
		if last := s.Params().Len() - 1; s.Variadic() && !e.Ellipsis.IsValid() {
			args = append(args[:last:last], c.pack(c.typeOf(s.Params().At(last).Type()), args[last:]))
		}
		for i, arg := range args {
			if arg.typ.key == "untyped nil" {
				args[i] = zero(c.typeOf(s.Params().At(i).Type()))
			}
		}
	}
	return c.call(f, args)
}

// pack puts variadic arguments in a slice.
func (c *compiler) pack(t *Type, elements []value) value {
	if len(elements) == 0 {
		return zero(t)
	}
	array := c.storage("args", zero(arrayOf(len(elements), t.Elem)), mutable)
	for i, element := range elements {
		c.assign(c.element(array, integer(i)), element)
	}
	return c.asSlice(array)
}

type sharedKey struct {
	call *ast.CallExpr
	typ  string
}

func (c *compiler) sharedVariable(e *ast.CallExpr) value {
	p := c.typeOfExpr(e)
	if p.Kind != Pointer || p.Elem.Size == 0 {
		c.refuse("shared memory of type %s: use numbers, or arrays or structs of them", p.Elem.Name)
	}
	key := sharedKey{e, p.key}
	if c.shared[key] == nil {
		c.shared[key] = &Var{Name: "shared", Type: p.Elem, Shared: true}
		c.kernel.Shared = append(c.kernel.Shared, c.shared[key])
		if size := c.kernel.StaticShared(); size > MaxStaticShared {
			c.fail("gpu.Shared needs %d bytes, over the limit of %d: take a slice parameter and pass gpu.SharedMem for it", size, MaxStaticShared)
		}
	}
	return value{typ: p, expr: addressOf(variable(c.shared[key]))}
}

// StaticShared is the size of the kernel's shared variables.
func (k *Kernel) StaticShared() (bytes int) {
	for _, v := range k.Shared {
		bytes += roundUp(v.Type.Size, 8)
	}
	return bytes
}

func (c *compiler) builtin(name string, e *ast.CallExpr) []value {
	switch name {
	case "append":
		c.refuse("append: a device cannot allocate, so write into a buffer of the full size")
	case "make":
		c.refuse("make: a device cannot allocate, so declare an array, or pass a buffer")
	case "print", "println":
		c.report(&Message{Style: name}, e.Args)
		return nil
	case "panic":
		c.panicCall(e.Args[0])
		return nil
	case "new":
		initial := zero(c.typeOfExpr(e).Elem)
		if !c.frame.fn.Info.Types[e.Args[0]].IsType() {
			initial = c.expr(e.Args[0])
		}
		return []value{c.address(c.hold("t", initial, aliased))}
	}
	args := c.exprList(e.Args)
	c.pos = e.Pos()
	switch {
	case (name == "len" || name == "cap") && args[0].text != nil:
		return []value{scalar(integer(len(*args[0].text)))}
	case (name == "len" || name == "cap") && args[0].typ.Kind != sliceKind:
		t := args[0].typ
		if t.Kind == Pointer {
			t = t.Elem
		}
		return []value{scalar(integer(t.Len))}
	case name == "len":
		return []value{scalar(args[0].length())}
	case name == "cap":
		return []value{scalar(args[0].capacity())}
	case (name == "min" || name == "max") && args[0].expr != nil:
		for _, arg := range args[1:] {
			args[0].expr = c.extreme(name == "min", args[0].expr, arg.expr)
		}
		return args[:1]
	case name == "clear":
		x := c.hold("t", args[0], fixed)
		c.count(x.length(), func(i *Expr) { c.assign(c.element(x, i), zero(x.typ.Elem)) })
		return nil
	case name == "copy" && args[1].text == nil:
		return []value{scalar(c.copySlice(c.hold("t", args[0], fixed), c.hold("t", args[1], fixed)))}
	}
	c.refuse("this use of %s: do it on the host", name)
	return nil
}

// copySlice copies backwards when dst comes after src, in case they overlap.
func (c *compiler) copySlice(dst, src value) *Expr {
	n := c.temp(c.extreme(true, dst.length(), src.length()))
	backwards := c.temp(binary(Gt, dst.data(), src.data()))
	c.count(n, func(i *Expr) {
		i = c.temp(choose(backwards, binary(Sub, binary(Sub, n, integer(1)), i), i))
		c.assign(c.element(dst, i), c.element(src, i))
	})
	return n
}
