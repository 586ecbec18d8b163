// Package rt is the run time of lowered code: calls, panics, defers, goroutines and interrupts.
//
// yaegi runs only the straight-line work and the jumps inside one function.
// Every call between functions passes through here, which is what gives cells
// Go's own rules for defer and recover, a stack of the user's lines, a limit on
// recursion, and functions that follow a redefinition.
package rt

import (
	"go/token"
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/session/eval/rtype"
)

// A Body is a function in the form that reflect.MakeFunc takes.
type Body = func([]reflect.Value) []reflect.Value

// Code is one function, ready to run.
type Code struct {
	Name    string
	Sites   []token.Pos    // indexed by Frame.At
	Params  []reflect.Type // the captured variables, then the parameters
	Results []reflect.Type
	Run     Body // takes the frame, then Params
	Wrapper bool // made by the compiler: recover sees through it
	Hidden  bool // not the user's: left out of stacks
	Inline  bool // a top-level statement: its defers run when the cell ends
}

// A Proc yields the current code of a function. It panics if there is none.
type Proc interface{ Code() *Code }

// A Closure is a function with its captured variables.
type Closure struct {
	Proc Proc
	Free []reflect.Value

	machine *Machine
	typ     reflect.Type
}

// Func returns a Go function of type t that runs proc.
func (m *Machine) Func(t reflect.Type, proc Proc, free ...reflect.Value) reflect.Value {
	return reflect.MakeFunc(t, (&Closure{proc, free, m, t}).enter)
}

// enter is how compiled code calls c.
func (c *Closure) enter(args []reflect.Value) (results []reflect.Value) {
	g := c.machine.current()
	if g == nil {
		// A timer or a server started this goroutine, and a panic would end the process.
		c.machine.adopt(func(root *Frame) { results = root.call(c, args, nil) }, true)
	} else {
		results = g.top.callFromCompiled(c, args)
	}
	for i, result := range results {
		results[i] = rtype.Reinterpret(result, c.typ.Out(i))
	}
	return results
}

// A methodValue is how the compiler stores c.enter.
type methodValue struct {
	code uintptr
	recv *Closure
}

// How to find the Body inside a function made by reflect.MakeFunc, measured on a sample.
var madeCode, enterCode, bodyOffset uintptr

func init() {
	body := reflect.ValueOf(new(Closure).enter)
	made := rtype.FuncPointer(reflect.MakeFunc(reflect.TypeFor[func()](), body.Interface().(Body)))
	offset := uintptr(0)
	for *(*uintptr)(unsafe.Add(made, offset)) != uintptr(rtype.FuncPointer(body)) {
		offset += unsafe.Sizeof(offset)
	}
	madeCode, enterCode, bodyOffset = *(*uintptr)(made), *(*uintptr)(rtype.FuncPointer(body)), offset
}

// BodyOf returns what was given to reflect.MakeFunc to make fn, or nil if fn is compiled.
func BodyOf(fn reflect.Value) Body {
	made := rtype.FuncPointer(fn)
	if made == nil || *(*uintptr)(made) != madeCode {
		return nil
	}
	return *(*Body)(unsafe.Add(made, bodyOffset))
}

// ClosureOf returns the closure behind fn, or nil if fn did not come from Machine.Func.
func ClosureOf(fn reflect.Value) *Closure {
	body := BodyOf(fn)
	if body == nil {
		return nil
	}
	code := *(**uintptr)(unsafe.Pointer(&body))
	if *code != enterCode {
		return nil
	}
	return (*methodValue)(unsafe.Pointer(code)).recv
}
