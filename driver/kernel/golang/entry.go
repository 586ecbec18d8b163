package golang

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
)

// This file gives the compiled function its parameters and results.

// enter makes the compiler's frame that of the function being compiled.
func (c *compiler) enter() *closure {
	var typeArgs []*kernel.Type
	if c.spec.BuiltIn {
		for param := range c.spec.Func.Signature().TypeParams().TypeParams() {
			typeArgs = append(typeArgs, kernel.TypeParameter(param.Obj().Name()))
		}
	}
	c.frame = c.homeOf(c.spec.Func, typeArgs)
	return c.closureOf(c.spec.Func, typeArgs)
}

func (c *compiler) kernel() {
	entry, s := c.enter(), c.spec.Func.Signature()
	if !IsKernel(s) || s.Variadic() {
		c.fail("a kernel is a plain function with no results and a fixed number of parameters: write results to a slice")
	}
	c.result.Trusted = c.spec.BuiltIn && hasDirective(c.spec.Func.Syntax, trusted)
	args, names := []value{c.thread(c.typeOf(s.Params().At(0).Type()))}, c.spec.Func.ParamNames()
	for i := 1; i < s.Params().Len(); i++ {
		args = append(args, c.parameter(s.Params().At(i), names[i-1]))
	}
	c.inline(entry, args, c.result.Body)
}

// ParamNames names a kernel's parameters after the thread.
func (f *Func) ParamNames() (names []string) {
	params := f.Signature().Params()
	for i := 1; i < params.Len(); i++ {
		name := params.At(i).Name()
		if name == "" || name == "_" {
			name = fmt.Sprint("parameter ", i)
		}
		names = append(names, name)
	}
	return names
}

// thread is the value of a gpu.Thread: X, Y and Z, then a Dim3 for each other group of coordinates.
func (c *compiler) thread(t *kernel.Type) value {
	axes := func(group int) (parts []value) {
		for axis := range 3 {
			parts = append(parts, scalar(kernel.Axis(group, axis)))
		}
		return parts
	}
	thread := value{typ: t, parts: axes(kernel.GlobalIdx)}
	for i, group := range []int{kernel.ThreadIdx, kernel.BlockIdx, kernel.BlockDim, kernel.GridDim} {
		thread.parts = append(thread.parts, value{typ: t.Fields[3+i].Type, parts: axes(group)})
	}
	return thread
}

func (c *compiler) parameter(v *types.Var, name string) value {
	if v.Pos().IsValid() {
		c.pos = v.Pos()
	}
	switch t := c.typeOf(v.Type()); {
	case t.Key == functionKey:
		return value{typ: t, fn: c.functionParameter(v, name)}
	case t.Kind == sliceKind && t.Elem.Size > 0:
		data, length := c.fixedVar(name, kernel.PointerTo(t.Elem)), c.fixedVar(name+"_len", intType)
		c.result.Params = append(c.result.Params, kernel.Param{Kind: kernel.Buffer, Var: data, Len: length})
		return sliceValue(sliceOf(t.Elem), kernel.Use(data), kernel.Use(length), kernel.Use(length))
	case t.IsPlain():
		return c.valueParameter(kernel.ByValue, name, t)
	}
	c.refuse("a kernel parameter of type %s: pass numbers, structs of them, and slices", describe(v.Type()))
	return value{}
}

func (c *compiler) fixedVar(name string, t *kernel.Type) *kernel.Var {
	v := &kernel.Var{Name: name, Type: t, Pos: c.place()}
	c.about(v).mutability = fixed
	return v
}

func (c *compiler) valueParameter(kind kernel.ParamKind, name string, t *kernel.Type) value {
	if t.Size == 0 && !c.spec.AsArgument {
		c.refuse("a parameter of size zero: leave it out")
	}
	v := c.fixedVar(name, t)
	c.result.Params = append(c.result.Params, kernel.Param{Kind: kind, Var: v})
	return scalar(kernel.Use(v))
}

// functionParameter returns the function that the host passes, or one that leaves its calls for kernel.Link.
func (c *compiler) functionParameter(v *types.Var, name string) *closure {
	if c.spec.Functions != nil {
		f := c.closureOf(c.spec.Functions[0], nil)
		f.argument, c.spec.Functions = true, c.spec.Functions[1:]
		return f
	}
	callee := &kernel.Var{Name: name}
	c.result.Params = append(c.result.Params, kernel.Param{Kind: kernel.Function, Var: callee})
	signature := c.signatureOf(v.Type())
	params, results := c.typesOf(signature.Params()), c.typesOf(signature.Results())
	return &closure{generate: func(args []value) (values []value) {
		call := &kernel.Invoke{Callee: callee}
		for i, arg := range args {
			call.Args = append(call.Args, c.flatten(c.as(arg, params[i]))...)
		}
		for _, t := range results {
			values = append(values, c.assemble("result", t, func(name string, t *kernel.Type) value {
				result := c.fixedVar(name, t)
				call.Results = append(call.Results, result)
				return scalar(kernel.Use(result))
			}))
		}
		c.emit(call)
		return values
	}}
}

// signatureOf returns the signature of a function type, or of the type that stands for a type parameter.
func (c *compiler) signatureOf(t types.Type) *types.Signature {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		t = c.spec.Func.TypeArgs[param]
	}
	return t.Underlying().(*types.Signature)
}

func (c *compiler) typesOf(tuple *types.Tuple) (list []*kernel.Type) {
	for v := range tuple.Variables() {
		list = append(list, c.typeOf(v.Type()))
	}
	return list
}

func (c *compiler) argumentFunction() {
	f, s := c.enter(), c.spec.Func.Signature()
	params := slices.Collect(s.Params().Variables())
	if s.Recv() != nil {
		params = slices.Insert(params, 0, s.Recv())
	}
	var args []value
	for _, param := range params {
		args = append(args, c.assemble(param.Name(), c.typeOf(param.Type()), func(name string, t *kernel.Type) value {
			return c.valueParameter(kernel.ByValue, name, t)
		}))
	}
	for i, result := range c.call(f, args) {
		for _, part := range c.flatten(c.as(result, c.typeOf(s.Results().At(i).Type()))) {
			v := &kernel.Var{Name: "result", Type: part.Type}
			c.emit(kernel.Set(v, part))
			c.result.Results = append(c.result.Results, v)
		}
	}
}

// isPassedWhole reports whether a value of type t is one argument of a linked function. A thread
// is passed as its coordinates, so that the analysis of ranges can follow them.
func (c *compiler) isPassedWhole(t *kernel.Type) bool {
	if t.Kind == staticKind {
		c.refuse("passing a %s to or from a function that the launch supplies: pass numbers, structs of them, pointers and slices", t.Name)
	}
	named := c.named[t].Named
	isCoordinates := named != nil && named.Obj().Pkg() != nil && (isThread(named) || named.Obj().Name() == "Dim3" && isOwn(named.Obj().Pkg()))
	return t.Kind <= kernel.Pointer && (!isCoordinates || c.spec.BuiltIn)
}

// flatten returns the arguments that stand for v.
func (c *compiler) flatten(v value) (parts []*kernel.Expr) {
	if c.isPassedWhole(v.typ) {
		if v.expr == nil {
			v = c.hold("t", v, mutable)
		}
		return []*kernel.Expr{v.expr}
	}
	for i, field := range v.typ.Fields {
		parts = append(parts, c.flatten(c.as(v.field(i), field.Type))...)
	}
	return parts
}

// assemble is the reverse of flatten. It calls part for each argument.
func (c *compiler) assemble(name string, t *kernel.Type, part func(name string, t *kernel.Type) value) value {
	if c.isPassedWhole(t) {
		return part(name, t)
	}
	return zero(t).withParts().mapParts(name, func(name string, field value) value { return c.assemble(name, field.typ, part) })
}
