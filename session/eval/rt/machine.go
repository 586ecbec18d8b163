package rt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"
)

// ErrInterrupted ends a cell that was interrupted.
var ErrInterrupted = errors.New("interrupted")

// A Machine runs the interpreted code of one session.
type Machine struct {
	report     func(*Panic)
	goroutines sync.Map // by goroutine id
	frozen     atomic.Bool
	cell       atomic.Int64 // counts the cells
}

// NewMachine returns a machine that calls report with each panic that ends a goroutine.
func NewMachine(report func(*Panic)) *Machine {
	debug.SetMaxStack(math.MaxInt32) // MaxDepth comes first, and can be survived
	return &Machine{report: report}
}

type goroutine struct {
	machine  *Machine
	cell     int64 // that started it, or its ancestor
	top      *Frame
	escaped  *Panic // the panic that is on its way up
	ended    *Panic // that made it exit
	stop     bool
	stopFlag reflect.Value // is stop
	wake     chan struct{} // signalled with stop; nil unless this is a cell's goroutine
}

func (m *Machine) current() *goroutine {
	g, _ := m.goroutines.Load(goid.Get())
	current, _ := g.(*goroutine)
	return current
}

// InCell reports whether the calling goroutine is running a cell's own statements.
func (m *Machine) InCell() bool {
	g := m.current()
	return g != nil && g.wake != nil
}

// NextCell says that the goroutines so far belong to earlier cells.
func (m *Machine) NextCell() { m.cell.Add(1) }

// FromEarlierCell reports whether the calling goroutine was started by a cell before the running one.
func (m *Machine) FromEarlierCell() bool {
	g := m.current()
	return g != nil && g.wake == nil && g.cell != m.cell.Load()
}

// WaitGroupGo is wg.Go, but the new goroutine belongs to its parent's cell however late it starts.
func (m *Machine) WaitGroupGo(wg *sync.WaitGroup, task func()) {
	cell := m.cell.Load()
	if g := m.current(); g != nil {
		cell = g.cell
	}
	wg.Go(func() { m.adopt(cell, func(root *Frame) { root.Call(reflect.ValueOf(task), nil, nil) }, false) })
}

// run calls body with the root frame of the calling goroutine, then the defers it left there, then done with its panic or nil.
func (g *goroutine) run(body func(root *Frame), done func(*Panic)) {
	id := goid.Get()
	g.machine.goroutines.Store(id, g)
	defer g.machine.goroutines.Delete(id)
	if g.machine.frozen.Load() {
		select {}
	}
	root := &Frame{g: g}
	root.Run = func(reflect.Value) {
		body(root)
		root.RunDefers()
	}
	g.stopFlag = reflect.ValueOf(&g.stop).Elem()
	defer func() { done(cmp.Or(root.panicking, g.ended)) }() // also after runtime.Goexit
	root.run()
}

// adopt runs body on a goroutine that has no interpreted caller, and reports its panic.
func (m *Machine) adopt(cell int64, body func(root *Frame), exitOnPanic bool) {
	failed := false
	(&goroutine{machine: m, cell: cell}).run(body, func(p *Panic) {
		if failed = p != nil; failed {
			m.report(p)
		}
	})
	if failed && exitOnPanic {
		runtime.Goexit()
	}
}

// Go is the go statement.
func (f *Frame) Go(fn reflect.Value, args []reflect.Value) {
	if fn.IsNil() {
		panic(Fatal{errors.New("go of nil func value")})
	}
	go f.g.machine.adopt(f.g.cell, func(root *Frame) { root.Call(fn, args, nil) }, false)
}

// Main runs the statements of a cell on a goroutine of their own, and interrupts it when ctx ends.
// It returns the panic that ended them, if any.
func (m *Machine) Main(ctx context.Context, body func(root *Frame)) *Panic {
	g := &goroutine{machine: m, cell: m.cell.Load(), wake: make(chan struct{}, 1)}
	defer context.AfterFunc(ctx, g.interrupt)()
	done := make(chan *Panic, 1)
	go g.run(body, func(p *Panic) { done <- p })
	return <-done
}

// interrupt sets the flag that loops poll. They read it through reflect, which has no atomic load.
//
//go:norace
func (g *goroutine) interrupt() {
	g.stop = true
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// Poll ends the cell if it was interrupted. The flag is cleared so that deferred calls can run.
//
//go:norace
func (f *Frame) Poll() {
	if f.g.stop {
		if f.g.machine.frozen.Load() {
			select {}
		}
		f.g.stop = false
		panic(Fatal{ErrInterrupted})
	}
}

// Freeze stops every goroutine for good, at its next loop or call. One that is blocked is as good as stopped.
func (m *Machine) Freeze() {
	m.frozen.Store(true)
	running := 0
	for _, g := range m.goroutines.Range {
		g.(*goroutine).interrupt()
		running++
	}
	if running > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// Await calls wait, which blocks, so that an interrupt ends it. If wait returns after that, undo is called.
func (m *Machine) Await(wait, undo func()) {
	g := m.current()
	if g == nil || g.wake == nil {
		wait()
		return
	}
	done, left := make(chan struct{}), make(chan struct{})
	defer close(left)
	go func() {
		wait()
		select {
		case done <- struct{}{}:
		case <-left:
			undo()
		}
	}()
	g.top.Receive(reflect.ValueOf(done))
}

// Sleep is time.Sleep, but an interrupt ends it.
func (m *Machine) Sleep(d time.Duration) {
	if g := m.current(); g != nil && g.wake != nil && d > time.Millisecond {
		g.top.Select([]reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(time.After(d))}})
	} else {
		time.Sleep(d)
	}
}

// Select is reflect.Select, but an interrupt ends it.
func (f *Frame) Select(cases []reflect.SelectCase) (chosen int, received reflect.Value, ok bool) {
	if f.g.wake == nil {
		return reflect.Select(cases)
	}
	cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(f.g.wake)})
	for {
		if chosen, received, ok = reflect.Select(cases); chosen < len(cases)-1 {
			return chosen, received, ok
		}
		f.Poll()
	}
}

// Send is the send statement.
func (f *Frame) Send(channel, value reflect.Value) {
	if f.g.wake == nil {
		channel.Send(value)
	} else if !channel.TrySend(value) {
		f.Select([]reflect.SelectCase{{Dir: reflect.SelectSend, Chan: channel, Send: value}})
	}
}

// Receive is the receive operator.
func (f *Frame) Receive(channel reflect.Value) (reflect.Value, bool) {
	if f.g.wake == nil {
		return channel.Recv()
	}
	value, ok := channel.TryRecv()
	if !value.IsValid() {
		_, value, ok = f.Select([]reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: channel}})
	}
	return value, ok
}
