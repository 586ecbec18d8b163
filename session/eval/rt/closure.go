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
	"sync"
	"unsafe"

	"github.com/gpush/gpush/session/eval/rtype"
)

// A body is a function in the form that reflect.MakeFunc takes.
type body = func([]reflect.Value) []reflect.Value

// Code is one function, ready to run.
type Code struct {
	Name    string
	Site    func(step uintptr) Site
	Params  []int        // slots: the captured variables, then the parameters
	Results []int        // slots
	Setup   func(*Frame) // sets Slots, Run, Release and Clear in a new frame
	Wrapper bool         // made by the compiler: recover sees through it
	Hidden  bool         // not the user's: left out of stacks
	Inline  bool         // a top-level statement: its defers run when the cell ends

	idle sync.Pool // of *Frame
}

// A Site is a place where a function may panic.
type Site struct {
	Pos    token.Pos
	Checks []func(*Frame) // one of which panics as Go would, if reflect has panicked here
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
func (c *Closure) enter(args []reflect.Value) []reflect.Value {
	results := make([]reflect.Value, c.typ.NumOut())
	for i := range results {
		results[i] = reflect.New(c.typ.Out(i)).Elem()
	}
	if g := c.machine.current(); g != nil {
		g.top.callFromCompiled(c, args, results)
	} else { // a timer or a server started this goroutine, and a panic would end the process
		c.machine.adopt(c.machine.cell.Load(), func(root *Frame) { root.CallClosure(c, args, results) }, true)
	}
	return results
}

// A methodValue is how the compiler stores c.enter.
type methodValue struct {
	code uintptr
	recv *Closure
}

// How to find the body inside a function made by reflect.MakeFunc, measured on a sample.
var madeCode, enterCode, bodyOffset uintptr

func init() {
	sample := reflect.ValueOf(new(Closure).enter)
	made := rtype.FuncPointer(reflect.MakeFunc(reflect.TypeFor[func()](), sample.Interface().(body)))
	for *(*uintptr)(unsafe.Add(made, bodyOffset)) != uintptr(rtype.FuncPointer(sample)) {
		bodyOffset += unsafe.Sizeof(bodyOffset)
	}
	madeCode, enterCode = *(*uintptr)(made), *(*uintptr)(rtype.FuncPointer(sample))
}

// ClosureOf returns the closure behind fn, or nil if fn did not come from Machine.Func.
func ClosureOf(fn reflect.Value) *Closure {
	made := rtype.FuncPointer(fn)
	if made == nil || *(*uintptr)(made) != madeCode {
		return nil
	}
	code := *(**uintptr)(unsafe.Add(made, bodyOffset))
	if *code != enterCode {
		return nil
	}
	return (*methodValue)(unsafe.Pointer(code)).recv
}
