package rt

import (
	"go/token"
	"reflect"
	"runtime"
)

// A Call is one line of a stack.
type Call struct {
	Func string
	Pos  token.Pos
}

// A Panic is a panic's value, and where it started.
type Panic struct {
	Value   any
	Stack   []Call // innermost first
	Omitted bool   // there are calls beyond Stack
}

const maxStack = 20

// A Fatal value ends the cell: deferred calls run, but cannot recover it.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }

// caught turns what the built-in recover returned in f into a Panic.
func (f *Frame) caught(value any) *Panic {
	escaped := f.g.escaped
	if f.g.escaped = nil; escaped != nil && sameValue(escaped.Value, value) {
		return escaped
	}
	p := &Panic{Value: f.explain(value), Stack: f.stack()}
	if len(p.Stack) > maxStack {
		p.Stack, p.Omitted = p.Stack[:maxStack], true
	}
	return p
}

// stack lists the innermost calls in progress, f's among them. Those in machine code are read from Go's own stack.
func (f *Frame) stack() (calls []Call) {
	addFrame := func() {
		if pos := f.position(); pos.IsValid() && !f.code.Hidden {
			calls = append(calls, Call{f.code.Name, pos})
		}
		f = f.caller
	}
	more := func() bool { return f != nil && len(calls) <= maxStack }
	var pcs [256]uintptr
	for _, pc := range pcs[:runtime.Callers(0, pcs[:])] {
		if !more() {
			break
		}
		if native := nativeCalls(pc); native != nil {
			calls = append(calls, native...)
		} else if isInRun(pc) {
			addFrame()
		}
	}
	for more() {
		addFrame()
	}
	return calls
}

var runEntry uintptr

func init() { runEntry = reflect.ValueOf((*Frame).run).Pointer() }

func isInRun(pc uintptr) bool {
	const longest = 4096 // bytes of code
	return pc-runEntry < longest && runtime.FuncForPC(pc-1).Entry() == runEntry
}

// position returns where f is, or nothing if it is a root or machine code will tell.
func (f *Frame) position() token.Pos {
	if f.code == nil {
		return token.NoPos
	}
	if f.handedOver || f.deferredAt.IsValid() {
		return f.deferredAt
	}
	return f.code.Site(f.Step).Pos
}

// explain replaces a panic of reflect's by the one that Go has for the same fault.
func (f *Frame) explain(value any) (explained any) {
	defer func() {
		if explained = recover(); explained == nil {
			explained = value
		}
	}()
	if f.code != nil && !f.handedOver && !f.deferredAt.IsValid() {
		for _, check := range f.code.Site(f.Step).Checks {
			check(f)
		}
	}
	return nil
}

func sameValue(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}
