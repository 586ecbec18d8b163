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
	l.apply(instr, l.operands(instr.Bindings), func(free []reflect.Value) reflect.Value { return machine.Func(t, proc, free...) })
}

// compiledCallee returns the function that call names if yaegi can call it directly.
func (l *lowerer) compiledCallee(call *ssa.CallCommon) (reflect.Value, bool) {
	fn, ok := call.Value.(*ssa.Function)
	if !ok || call.IsInvoke() {
		return reflect.Value{}, false
	}
	if pos := call.Pos(); pos.IsValid() {
		l.pos = pos
	}
	callee := l.link.Func(fn)
	if t := callee.Type(); rt.ClosureOf(callee) != nil || t.NumOut() == 1 && t.Out(0).Kind() == reflect.Func {
		return reflect.Value{}, false
	}
	return rtype.Reinterpret(callee, l.signature(fn)), true
}

func (l *lowerer) call(instr *ssa.Call) {
	call := instr.Common()
	if builtin, ok := call.Value.(*ssa.Builtin); ok {
		l.builtin(instr, builtin.Name())
		return
	}
	if callee, ok := l.compiledCallee(call); ok {
		args, spread := call.Args, ""
		if last := len(args) - 1; callee.Type().IsVariadic() {
			if elements, ok := l.packed[args[last]]; ok {
				args = slices.Concat(args[:last], elements)
			} else {
				spread = "..."
			}
		}
		l.mark()
		l.emitCall(l.results(instr), l.constant(callee), join(l.operands(args))+spread)
		return
	}
	if fn, ok := call.Value.(*ssa.Function); ok && !call.IsInvoke() {
		if closure := rt.ClosureOf(l.link.Func(fn)); closure != nil {
			l.helper(l.results(instr), l.operands(call.Args), func(f *rt.Frame, args []reflect.Value) []reflect.Value {
				return f.CallClosure(closure, args)
			})
			return
		}
	}
	operands, bind := l.callee(call)
	l.helper(l.results(instr), operands, func(f *rt.Frame, values []reflect.Value) []reflect.Value { return f.Call(bind(f, values)) })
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
	owner := operand{text: "fr", typ: frameType}
	if instr.DeferStack != nil {
		owner = l.operand(instr.DeferStack) // the body of a range-over-func loop defers to the function around it
	}
	l.helper(nil, append(operands, owner), func(f *rt.Frame, values []reflect.Value) []reflect.Value {
		last := len(values) - 1
		(*rt.Frame)(values[last].UnsafePointer()).Defer(bind(f, values[:last]))
		return nil
	})
}

func (l *lowerer) goCall(instr *ssa.Go) {
	operands, bind := l.callee(instr.Common())
	l.helper(nil, operands, func(f *rt.Frame, values []reflect.Value) []reflect.Value {
		f.Go(bind(f, values))
		return nil
	})
}
