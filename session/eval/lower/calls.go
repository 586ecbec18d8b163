package lower

import (
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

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
		l.operation(instr, helper)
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
func compiledCall(fn reflect.Value) Body {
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
