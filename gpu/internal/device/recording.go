package device

import (
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/gpush/gpush/driver"
)

// A Recording is work that is kept to be run later, and again.
type Recording struct {
	Device *Device // nil until it has a step
	Steps  []func(on driver.Stream) error
	Uses   map[*Allocation]bool // whether it may write each
	guards map[guardedUse]bool
}

var (
	recordings     sync.Map // by goroutine id
	recordingCount atomic.Int32
)

// NewRecording returns one with no steps.
func NewRecording() *Recording {
	return &Recording{Uses: map[*Allocation]bool{}, guards: map[guardedUse]bool{}}
}

// Collect calls work, and has the launches and copies of the calling goroutine go to r.
func (r *Recording) Collect(work func()) {
	id := goid.Get()
	recordings.Store(id, r)
	recordingCount.Add(1)
	defer recordingCount.Add(-1)
	defer recordings.Delete(id)
	work()
}

// BeingRecorded returns what the calling goroutine is recording, or nil.
func BeingRecorded() *Recording {
	if recordingCount.Load() == 0 {
		return nil
	}
	found, _ := recordings.Load(goid.Get())
	r, _ := found.(*Recording)
	return r
}

// RefuseRecording is called by an operation that cannot be recorded.
func RefuseRecording(op string) {
	if BeingRecorded() != nil {
		Fail(op, "this cannot be recorded: a graph holds only launches, Map, Fill, Scan, MatMul into a given buffer, and copies between buffers")
	}
}

// Add records a step on d.
func (r *Recording) Add(op string, d *Device, step func(on driver.Stream) error) {
	if r.Device != nil && r.Device != d {
		Fail(op, "this is on %s, and the graph's earlier work on %s", d.Info.Name(), r.Device.Info.Name())
	}
	r.Device, r.Steps = d, append(r.Steps, step)
}

// Use keeps a alive, and says that a step reads and perhaps writes it.
func (r *Recording) Use(a *Allocation, writes bool) { r.Uses[a] = r.Uses[a] || writes }

// Replay gives the steps to a stream, or to the device's own sequence if on is nil.
func (r *Recording) Replay(on driver.Stream) error {
	for _, step := range r.Steps {
		if err := step(on); err != nil {
			return err
		}
	}
	return nil
}
