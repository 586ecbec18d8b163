package rt

import (
	"go/token"
	"reflect"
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
	p := &Panic{Value: f.explain(value)}
	for ; f != nil && f.code != nil; f = f.caller {
		if len(p.Stack) == maxStack {
			p.Omitted = true
			break
		}
		if !f.code.Hidden {
			p.Stack = append(p.Stack, Call{f.code.Name, f.code.Site(f.Step).Pos})
		}
	}
	return p
}

// explain replaces a panic of reflect's by the one that Go has for the same fault.
func (f *Frame) explain(value any) (explained any) {
	defer func() {
		if explained = recover(); explained == nil {
			explained = value
		}
	}()
	if f.code != nil {
		for _, check := range f.code.Site(f.Step).Checks {
			check(f)
		}
	}
	return nil
}

func sameValue(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}
