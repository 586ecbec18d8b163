package rt

import (
	"fmt"
	"reflect"
	"runtime"

	"github.com/gpush/gpush/session/eval/rtype"
)

// MaxDepth is how many calls may be in progress on one goroutine.
const MaxDepth = 500_000

// A Frame is one call in progress. When that has returned, it is used for another call of the same code.
type Frame struct {
	Step     uintptr         // the operation being done
	Slots    []reflect.Value // the variables
	Run      func(stopFlag reflect.Value)
	Release  func(dead []int) // lets go of what those slots and the interpreter's temporaries hold
	Clear    func()           // lets go of what the variables hold
	Spent    []int            // slots to clear once the call being made has taken its arguments
	Operands []reflect.Value  // room for a helper's
	Values   []any            // likewise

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
	step uintptr
}

// Call calls any function value, and stores as many results as there is room for.
// A variadic function takes its last argument as a slice.
func (f *Frame) Call(fn reflect.Value, args, results []reflect.Value) {
	f.callValue(fn, args, results, nil)
}

// CallClosure is Call for a function known to be interpreted.
func (f *Frame) CallClosure(c *Closure, args, results []reflect.Value) { f.call(c, args, results, nil) }

// compiledWeight is how many calls one from compiled code counts as, for the stack that it takes.
const compiledWeight = 8

// callFromCompiled ends the goroutine at a Fatal panic, which compiled code such as fmt would recover and carry on from.
func (f *Frame) callFromCompiled(c *Closure, args, results []reflect.Value) {
	f.Spent = nil // compiled code may still be reading its arguments
	f.depth += compiledWeight
	value := func() (value any) {
		defer func() { value = recover() }()
		f.call(c, args, results, nil)
		return nil
	}()
	f.depth -= compiledWeight
	if _, fatal := value.(Fatal); fatal {
		f.g.ended = f.caught(value)
		runtime.Goexit()
	} else if value != nil {
		panic(value)
	}
}

func (f *Frame) callValue(fn reflect.Value, args, results []reflect.Value, deferredBy *Frame) {
	if c := ClosureOf(fn); c != nil {
		f.call(c, args, results, deferredBy)
		return
	}
	if fn.IsNil() {
		NilDereference()
	}
	t := fn.Type()
	for i, arg := range args {
		args[i] = rtype.Reinterpret(arg, t.In(i))
	}
	if t.IsVariadic() {
		SetAll(results, fn.CallSlice(args))
	} else {
		SetAll(results, fn.Call(args))
	}
}

func (f *Frame) call(c *Closure, args, results []reflect.Value, deferredBy *Frame) {
	f.Poll()
	if f.depth >= MaxDepth {
		panic(Fatal{fmt.Errorf("stack overflow: more than %d calls in progress", MaxDepth)})
	}
	if f.code != nil && f.code.Wrapper {
		deferredBy = f.deferredBy
	}
	code := c.Proc.Code()
	callee, _ := code.idle.Get().(*Frame)
	if callee == nil {
		callee = &Frame{code: code}
		code.Setup(callee)
	}
	callee.g, callee.caller, callee.depth, callee.deferredBy = f.g, f, f.depth+1, deferredBy
	for i, v := range c.Free {
		Set(callee.Slots[code.Params[i]], v)
	}
	for i, v := range args {
		Set(callee.Slots[code.Params[len(c.Free)+i]], v)
	}
	for _, slot := range f.Spent {
		f.Slots[slot].SetZero()
	}
	f.Spent = nil
	if callee.run(); callee.panicking != nil {
		// Raised anew from a stack that has unwound: nested panics cost quadratic time.
		f.g.escaped = callee.panicking
		panic(callee.panicking.Value)
	}
	for i, result := range results {
		Set(result, callee.Slots[code.Results[i]])
	}
	callee.Clear()
	clear(callee.Values)
	clear(callee.Operands)
	callee.caller, callee.deferredBy, callee.results, callee.defers = nil, nil, nil, nil
	code.idle.Put(callee)
}

// run runs f, and after a panic its deferred calls. If they do not recover it, it is left in f.panicking.
func (f *Frame) run() {
	if !f.protect(f.Run) {
		f.drainDefers()
		for i := 0; f.code != nil && i < len(f.code.Results); i++ {
			if result := f.Slots[f.code.Results[i]]; i < len(f.results) && f.results[i].IsValid() {
				result.Set(f.results[i])
			} else {
				result.SetZero()
			}
		}
	}
	f.g.top = f.caller
}

func (f *Frame) protect(run func(stopFlag reflect.Value)) (ok bool) {
	defer func() {
		if ok {
			return
		}
		f.g.top, f.Spent = f, nil
		if value := recover(); value != nil {
			f.panicking = f.caught(value)
		} else { // runtime.Goexit
			f.panicking = nil
			if f.drainDefers(); f.panicking != nil {
				panic(f.panicking.Value)
			}
		}
	}()
	f.g.top = f
	run(f.g.stopFlag)
	return true
}

func (f *Frame) drainDefers() {
	for len(f.defers) > 0 {
		f.protect(func(reflect.Value) { f.RunDefers() })
	}
}

// KeepResult notes the variable that holds one of the function's results.
func (f *Frame) KeepResult(index int, variable reflect.Value) {
	f.results = append(f.results, make([]reflect.Value, max(0, index+1-len(f.results)))...)
	f.results[index] = variable
}

// Defer queues a call for when f ends.
func (f *Frame) Defer(fn reflect.Value, args []reflect.Value) {
	owner := f
	if f.code.Inline {
		owner = f.caller
	}
	owner.defers = append(owner.defers, deferred{fn, args, f.Step})
}

// RunDefers runs the queued calls, last first.
func (f *Frame) RunDefers() {
	for len(f.defers) > 0 {
		d := f.defers[len(f.defers)-1]
		f.defers, f.Step = f.defers[:len(f.defers)-1], d.step
		f.callValue(d.fn, d.args, nil, f)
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
