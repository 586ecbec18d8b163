package rt

import (
	"fmt"
	"go/token"
	"reflect"

	"github.com/gpush/gpush/session/eval/rtype"
)

// MaxDepth is how many calls may be in progress on one goroutine.
const MaxDepth = 400_000

// A Frame is one call in progress. Lowered code uses the exported fields directly.
type Frame struct {
	At   int   // the site being run
	Stop *bool // polled by loops

	g          *goroutine
	code       *Code
	caller     *Frame
	depth      int
	defers     []deferred
	results    []reflect.Value // where the results are when a panic is recovered
	panicking  *Panic
	deferredBy *Frame // the frame whose panic this one may recover
}

type deferred struct {
	fn   reflect.Value
	args []reflect.Value
	at   int
}

// A Call is one line of a stack.
type Call struct {
	Func string
	Pos  token.Pos
}

// A Panic is a panic on its way up through interpreted frames.
type Panic struct {
	Value   any
	Stack   []Call // innermost first
	Omitted int    // calls beyond Stack
}

const maxStack = 20

// A Fatal value ends the cell: deferred calls run, but cannot recover it.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }

// caught turns what the built-in recover returned into a Panic.
func (f *Frame) caught(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	if p := f.g.escaped; p != nil && sameValue(p.Value, value) {
		f.g.escaped = nil
		return p
	}
	p := &Panic{Value: value}
	for ; f != nil && f.code != nil; f = f.caller {
		if len(p.Stack) == maxStack {
			p.Omitted = f.depth
			break
		}
		if !f.code.Hidden {
			p.Stack = append(p.Stack, Call{f.code.Name, f.code.Sites[f.At]})
		}
	}
	return p
}

func sameValue(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}

// Panic starts a panic with the given value.
func (f *Frame) Panic(value any) {
	if value == nil {
		panic(value) // the runtime supplies its own error
	}
	f.g.escaped = nil
	panic(f.caught(value))
}

// Call calls any function value. A variadic function takes its last argument as a slice.
func (f *Frame) Call(fn reflect.Value, args []reflect.Value) []reflect.Value {
	return f.callValue(fn, args, nil)
}

// CallClosure is Call for a function known to be interpreted.
func (f *Frame) CallClosure(c *Closure, args []reflect.Value) []reflect.Value {
	return f.call(c, args, nil)
}

func (f *Frame) callValue(fn reflect.Value, args []reflect.Value, deferredBy *Frame) []reflect.Value {
	if c := ClosureOf(fn); c != nil {
		return f.call(c, args, deferredBy)
	}
	if fn.IsNil() {
		NilDereference()
	}
	t := fn.Type()
	for i, arg := range args {
		args[i] = rtype.Reinterpret(arg, t.In(i))
	}
	if t.IsVariadic() {
		return fn.CallSlice(args)
	}
	return fn.Call(args)
}

// callFromCompiled shows compiled code a panic's own value, as Go would.
func (f *Frame) callFromCompiled(c *Closure, args []reflect.Value) []reflect.Value {
	results, p := f.try(c, args, nil)
	if p != nil {
		f.g.escaped = p
		panic(p.Value)
	}
	return results
}

func (f *Frame) call(c *Closure, args []reflect.Value, deferredBy *Frame) []reflect.Value {
	results, p := f.try(c, args, deferredBy)
	if p != nil {
		// Raised anew from a stack that has unwound: nested panics cost quadratic time.
		panic(p)
	}
	return results
}

// try calls c from f, and returns its results or the panic that left it.
func (f *Frame) try(c *Closure, args []reflect.Value, deferredBy *Frame) ([]reflect.Value, *Panic) {
	f.Poll()
	if f.depth >= MaxDepth {
		return nil, f.caught(Fatal{fmt.Errorf("stack overflow: more than %d calls in progress", MaxDepth)})
	}
	if f.code != nil && f.code.Wrapper {
		deferredBy = f.deferredBy
	}
	code := c.Proc.Code()
	callee := &Frame{Stop: f.Stop, g: f.g, code: code, caller: f, depth: f.depth + 1, deferredBy: deferredBy}
	in := make([]reflect.Value, 1, 1+len(code.Params))
	in[0] = reflect.ValueOf(callee)
	in = append(append(in, c.Free...), args...)
	for i, want := range code.Params {
		in[1+i] = rtype.Reinterpret(in[1+i], want) // the caller may know an earlier edition
	}
	return callee.run(code.Run, in)
}

// run runs body in f, and after a panic the deferred calls.
func (f *Frame) run(body Body, in []reflect.Value) ([]reflect.Value, *Panic) {
	results, ok := f.protect(body, in)
	if !ok {
		f.drainDefers()
		results = f.recoveredResults()
	}
	f.g.top = f.caller
	return results, f.panicking
}

func (f *Frame) protect(body Body, in []reflect.Value) (results []reflect.Value, ok bool) {
	defer func() {
		if ok {
			return
		}
		f.g.top = f
		if value := recover(); value != nil {
			f.panicking = f.caught(value)
		} else { // runtime.Goexit
			f.panicking = nil
			if f.drainDefers(); f.panicking != nil {
				panic(f.panicking)
			}
		}
	}()
	f.g.top = f
	return body(in), true
}

func (f *Frame) drainDefers() {
	for len(f.defers) > 0 {
		f.protect(func([]reflect.Value) []reflect.Value { f.RunDefers(); return nil }, nil)
	}
}

func (f *Frame) recoveredResults() []reflect.Value {
	if f.panicking != nil || f.code == nil {
		return nil
	}
	results := make([]reflect.Value, len(f.code.Results))
	for i, t := range f.code.Results {
		results[i] = reflect.New(t).Elem()
		if i < len(f.results) {
			results[i].Set(f.results[i].Elem())
		}
	}
	return results
}

// KeepResult adds the address of the function's next result variable.
func (f *Frame) KeepResult(index int, address reflect.Value) {
	f.results = append(f.results, make([]reflect.Value, max(0, index+1-len(f.results)))...)
	f.results[index] = address
}

// Defer queues a call for when f ends.
func (f *Frame) Defer(fn reflect.Value, args []reflect.Value) {
	owner := f
	if f.code.Inline {
		owner = f.caller
	}
	owner.defers = append(owner.defers, deferred{fn, args, f.At})
}

// RunDefers runs the queued calls, last first.
func (f *Frame) RunDefers() {
	for len(f.defers) > 0 {
		d := f.defers[len(f.defers)-1]
		f.defers, f.At = f.defers[:len(f.defers)-1], d.at
		f.callValue(d.fn, d.args, f)
	}
}

// Recover is the built-in recover.
func (f *Frame) Recover() any {
	if f.deferredBy == nil || f.deferredBy.panicking == nil {
		return nil
	}
	value := f.deferredBy.panicking.Value
	if _, fatal := value.(Fatal); fatal {
		return nil
	}
	f.deferredBy.panicking = nil
	return value
}
