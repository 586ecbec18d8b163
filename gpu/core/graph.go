package core

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/gpush/gpush/driver"
)

// A Graph is recorded launches and copies.
type Graph struct {
	device  *Device // nil until it has a step
	steps   []func(on driver.Stream) error
	buffers map[*allocation]bool
	kernels map[*Kernel]func() (changed string)
	guarded map[guardedUse]bool
	native  driver.Graph // if the device has graphs of its own
}

var (
	recordings     sync.Map // by goroutine id
	recordingCount atomic.Int32
)

// recording returns the graph that the calling goroutine is recording, or nil.
func recording() *Graph {
	if recordingCount.Load() == 0 {
		return nil
	}
	found, _ := recordings.Load(goid.Get())
	g, _ := found.(*Graph)
	return g
}

func refuseRecording(op string) {
	if recording() != nil {
		fail(op, "this cannot be recorded: a graph holds only launches, Map, Fill, Scan and copies between buffers")
	}
}

// Record is gpu.Record.
func Record(work func()) *Graph {
	const op = "gpu.Record"
	if refuseRecording(op); work == nil {
		fail(op, "the function is nil")
	}
	g := &Graph{buffers: map[*allocation]bool{}, kernels: map[*Kernel]func() string{}, guarded: map[guardedUse]bool{}}
	g.collect(work)
	d := g.device
	if d == nil {
		return g
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	g.check(op)
	if streamer, ok := d.driver.(driver.Streamer); ok {
		native, err := streamer.Capture(g.replay)
		must(op, d.check(err))
		g.native = native
		releaseAfter(g, d, native.Release)
		d.noteHandle()
	}
	return g
}

func (g *Graph) collect(work func()) {
	id := goid.Get()
	recordings.Store(id, g)
	recordingCount.Add(1)
	defer recordingCount.Add(-1)
	defer recordings.Delete(id)
	work()
}

func (g *Graph) add(op string, d *Device, step func(on driver.Stream) error) {
	if g.device != nil && g.device != d {
		fail(op, "this is on %s, and the graph's earlier work on %s", d.info.Name(), g.device.info.Name())
	}
	g.device, g.steps = d, append(g.steps, step)
}

func (g *Graph) addLaunch(op string, k *Kernel, r *request) {
	d := k.device
	l := d.launch
	l.Args = slices.Clone(l.Args)
	for i := range l.Args {
		l.Args[i].Value = slices.Clone(l.Args[i].Value)
	}
	g.add(op, d, func(on driver.Stream) error {
		l.Stream, l.Captured, l.Context = on, on != nil, *d.context.cell.Load()
		return k.function.Launch(&l)
	})
	if g.kernels[k] == nil {
		g.kernels[k] = k.watch(r)
	}
}

// watch returns a function that names something which k is made from and which has been declared again, or "".
func (k *Kernel) watch(r *request) func() string {
	program, version := k.device.context.program, int64(0)
	if k.ir != nil {
		changed := program.Watch(slices.Clone(r.functions[:r.n])) // a copy, or every launch's request would be on the heap
		return func() string {
			if now := program.Version(); now != version {
				if name := changed(); name != "" {
					return name
				}
				version = now
			}
			return ""
		}
	}
	isDeclared := func() bool {
		v := program.Variable(k.name)
		return v.IsValid() && v.Type() == reflect.TypeFor[*Kernel]() && v.Interface() == cmp.Or(k.plain, k)
	}
	declared := isDeclared()
	return func() string {
		if declared && !isDeclared() {
			return k.name
		}
		return ""
	}
}

func (g *Graph) addCopy(op string, dst, src *Array) {
	g.add(op, dst.device(), func(on driver.Stream) error { return dst.copyOn(on, src) })
	g.buffers[dst.allocation], g.buffers[src.allocation] = true, true
}

func (g *Graph) replay(on driver.Stream) error {
	for _, step := range g.steps {
		if err := step(on); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) check(op string) {
	for buffer := range g.buffers {
		if buffer.freed.Load() {
			fail(op, "a buffer of the graph was freed")
		}
	}
	for _, changed := range g.kernels {
		if name := changed(); name != "" {
			fail(op, "the graph was recorded before %s changed: record it again", name)
		}
	}
}

// Run does the recorded work, with the arguments that it had then.
func (g *Graph) Run() {
	const op = "Graph.Run"
	if refuseRecording(op); g == nil {
		fail(op, "the graph is nil")
	} else if g.device == nil {
		return
	}
	d := g.device
	d.mu.Lock()
	defer d.mu.Unlock()
	g.check(op)
	must(op, g.guardBuffers())
	for k := range g.kernels {
		d.noteLaunch(k)
	}
	must(op, d.queue(op, 0, nil, func() error {
		if g.native != nil {
			return g.native.Launch()
		}
		return g.replay(nil)
	}))
	runtime.KeepAlive(g)
}

func (g *Graph) String() string { return fmt.Sprintf("graph of %d launches and copies", len(g.steps)) }
