package lower

import (
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

func (l *lowerer) makeClosure(instr *ssa.MakeClosure) {
	t, proc, machine := l.typeOf(instr.Type()), l.link.Literal(instr.Fn.(*ssa.Function)), l.link.Machine()
	l.apply(instr, l.operands(instr.Bindings), func(free []reflect.Value) reflect.Value { return machine.Func(t, proc, rt.CopyAll(free)...) })
}

// staticCallee returns the function that call names, or an invalid value.
func (l *lowerer) staticCallee(call *ssa.CallCommon) reflect.Value {
	fn, ok := call.Value.(*ssa.Function)
	if !ok || call.IsInvoke() {
		return reflect.Value{}
	}
	if pos := call.Pos(); pos.IsValid() {
		l.pos = pos
	}
	return l.link.Func(fn)
}

func (l *lowerer) call(instr *ssa.Call) {
	call := instr.Common()
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		l.builtin(instr, builtin.Name())
		return
	}
	callee, results := l.staticCallee(call), l.results(instr)
	helper := l.releasing
	if isBrief(call, callee) {
		helper = l.helper
	}
	if !callee.IsValid() {
		operands, bind := l.callee(call)
		helper(results, operands, func(f *rt.Frame, in, out []reflect.Value) {
			fn, args := bind(f, in)
			f.Call(fn, args, out)
		})
	} else if closure := rt.ClosureOf(callee); closure != nil {
		helper(results, l.operands(call.Args), func(f *rt.Frame, in, out []reflect.Value) { f.CallClosure(closure, in, out) })
	} else if args, spread := l.spread(call.Args); spread || !callee.Type().IsVariadic() {
		helper(results, l.operands(args), compiledCall(rtype.Reinterpret(callee, l.signature(call.Value.(*ssa.Function)))))
	} else {
		helper(results, l.operands(args), func(f *rt.Frame, in, out []reflect.Value) { f.Call(callee, in, out) })
	}
}

// isBrief reports whether a call is to compiled code of the standard library that neither waits nor collects garbage.
func isBrief(call *ssa.CallCommon, callee reflect.Value) bool {
	if !callee.IsValid() || rt.ClosureOf(callee) != nil {
		return false
	}
	pkg := call.StaticCallee().Object().Pkg()
	return pkg != nil && slices.Contains([]string{"fmt", "math", "math/bits", "math/rand", "math/rand/v2", "strconv", "strings", "unicode"}, pkg.Path())
}

// spread replaces a last argument that was packed for the call by its elements.
func (l *lowerer) spread(args []ssa.Value) ([]ssa.Value, bool) {
	if last := len(args) - 1; last >= 0 {
		if elements, ok := l.packed[args[last]]; ok {
			return slices.Concat(args[:last], elements), true
		}
	}
	return args, false
}

// compiledCall calls fn with its variadic arguments spread. The signatures that hot loops use most bypass reflect.
func compiledCall(fn reflect.Value) body {
	values := func(f *rt.Frame, in []reflect.Value) []any {
		f.Values = f.Values[:0]
		for _, v := range in {
			f.Values = append(f.Values, *(*any)(v.Addr().UnsafePointer()))
		}
		return f.Values
	}
	switch direct := fn.Interface().(type) {
	case func(float64) float64:
		return func(_ *rt.Frame, in, out []reflect.Value) { out[0].SetFloat(direct(in[0].Float())) }
	case func(any, any, ...any): // gpu.Run, which keeps no argument
		return func(f *rt.Frame, in, _ []reflect.Value) {
			args := values(f, in)
			direct(args[0], args[1], args[2:]...)
			clear(args)
		}
	case func(any, any, any, ...any): // gpu.Launch
		return func(f *rt.Frame, in, _ []reflect.Value) {
			args := values(f, in)
			direct(args[0], args[1], args[2], args[3:]...)
			clear(args)
		}
	}
	return func(_ *rt.Frame, in, out []reflect.Value) { rt.SetAll(out, fn.Call(in)) }
}

// callee returns the operands of any call, and what turns their values into a function and its arguments.
func (l *lowerer) callee(call *ssa.CallCommon) ([]operand, func(*rt.Frame, []reflect.Value) (reflect.Value, []reflect.Value)) {
	args := l.operands(call.Args)
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		t, op := rtype.FuncOf(typesOf(args), nil, false), builtinOp(builtin.Name(), nil)
		return args, func(f *rt.Frame, values []reflect.Value) (reflect.Value, []reflect.Value) {
			return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value { op(f, args); return nil }), values
		}
	}
	operands := append([]operand{l.operand(call.Value)}, args...)
	if !call.IsInvoke() {
		return operands, func(_ *rt.Frame, values []reflect.Value) (reflect.Value, []reflect.Value) {
			return values[0], values[1:]
		}
	}
	name := call.Method.Name()
	return operands, func(_ *rt.Frame, values []reflect.Value) (reflect.Value, []reflect.Value) {
		if values[0] = values[0].Elem(); !values[0].IsValid() {
			rt.NilDereference()
		}
		return rtype.Method(values[0].Type(), name), values
	}
}

func (l *lowerer) deferCall(instr *ssa.Defer) {
	operands, bind := l.callee(instr.Common())
	var stack operand
	if instr.DeferStack != nil { // the body of a range-over-func loop defers to the function around it
		stack = l.operand(instr.DeferStack)
		operands = append(operands, stack)
	}
	l.helper(nil, operands, func(f *rt.Frame, in, _ []reflect.Value) {
		owner := f
		if stack != nil {
			owner, in = (*rt.Frame)(stack.in(f).UnsafePointer()), in[:len(in)-1]
		}
		owner.Defer(bind(f, rt.CopyAll(in)))
	})
}

func (l *lowerer) goCall(instr *ssa.Go) {
	operands, bind := l.callee(instr.Common())
	l.helper(nil, operands, func(f *rt.Frame, in, _ []reflect.Value) { f.Go(bind(f, rt.CopyAll(in))) })
}
