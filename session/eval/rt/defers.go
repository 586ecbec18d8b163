package rt

import (
	"go/token"
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/session/eval/goabi"
	"github.com/gpush/gpush/session/eval/rtype"
)

type deferred struct {
	fn   reflect.Value
	args []reflect.Value
	pos  token.Pos

	// A direct call has these in the place of fn and args.
	descriptor, closure, arg unsafe.Pointer
}

// Defer queues a call for when f ends.
func (f *Frame) Defer(fn reflect.Value, args []reflect.Value, pos token.Pos) {
	f.queue(deferred{fn: fn, args: args, pos: pos})
}

// DeferDirect is Defer for a function that takes at most one pointer, and returns nothing on the stack.
func (f *Frame) DeferDirect(descriptor, closure, arg unsafe.Pointer, pos token.Pos) {
	f.queue(deferred{descriptor: descriptor, closure: closure, arg: arg, pos: pos})
}

func (f *Frame) queue(d deferred) {
	owner := f
	if f.code.Inline {
		owner = f.caller
	}
	owner.defers = append(owner.defers, d)
}

// RunDefers runs the queued calls, last first.
func (f *Frame) RunDefers() {
	for len(f.defers) > 0 {
		last := len(f.defers) - 1
		d := f.defers[last]
		f.defers[last] = deferred{}
		f.defers, f.deferredAt = f.defers[:last], d.pos
		switch {
		case d.descriptor == nil:
			f.callValue(d.fn, d.args, nil, f)
		case f.panicking == nil:
			callDirect(d.closure, d.arg)
		default: // it may recover the panic, so it has to know who called it
			fn, args := d.reflected()
			f.callValue(fn, args, nil, f)
		}
	}
}

// callDirect calls a function that takes one pointer, or nothing and so ignores it.
func callDirect(closure, arg unsafe.Pointer) {
	(*(*func(unsafe.Pointer))(unsafe.Pointer(&closure)))(arg)
}

func (d deferred) reflected() (fn reflect.Value, args []reflect.Value) {
	t := goabi.TypeAt(d.descriptor)
	if t.NumIn() == 1 {
		args = append(args, rtype.VariableAt(t.In(0), unsafe.Pointer(new(d.arg))))
	}
	return rtype.Direct(t, d.closure), args
}

func (f *Frame) drainDefers() {
	for len(f.defers) > 0 {
		f.protect(f.RunDefers)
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

// Protect runs the machine code of a function that defers, in a frame that has no variables. The record may be on the stack.
func Protect(code *Code, body *Native, record unsafe.Pointer) {
	g := current()
	f := g.spare
	if f == nil {
		f = &Frame{g: g, handedOver: true}
	}
	g.spare, f.code, f.caller, f.depth = f.caller, code, g.top, g.top.depth
	f.run(func() { body.call(f, record) })
	f.passOnPanic()
	g.spare, f.code, f.caller, f.deferredAt = f, nil, g.spare, token.NoPos
}
