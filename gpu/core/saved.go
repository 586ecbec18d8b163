package core

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"time"

	"github.com/gpush/gpush/driver"
)

// A SavedArray is an Array in a form that another process can take over.
type SavedArray struct {
	Block     uint64 // the same for views of one allocation
	Device    string
	Location  driver.Location
	Bytes     int
	Contents  []byte // if the memory itself does not outlive the process
	Freed     bool
	Handed    bool // its address may have been stored
	Offset, N int
	Shape     []int
}

// Elem is the type of a's elements.
func (a *Array) Elem() reflect.Type { return a.elem.host }

// Save describes a. It works while a's device is stuck, if its memory is kept.
// If that is not so, it copies the contents when copying is allowed and the device still can.
func (a *Array) Save(copying bool) (SavedArray, error) {
	b, d := a.allocation.block, a.device()
	b.id.CompareAndSwap(0, rand.Uint64()|1)
	saved := SavedArray{Block: b.id.Load(), Device: d.info.Name(), Bytes: b.bytes, Offset: a.offset, N: a.n, Shape: a.shape, Handed: b.handed.Load()}
	if saved.Freed, saved.Location = b.freed.Load(), b.location; saved.Freed || saved.Location.Size != 0 {
		return saved, nil
	}
	if !copying || d.lost.Load() || d.stuck || !d.mu.TryLock() {
		return saved, errors.New("its memory does not outlive the worker")
	}
	done := make(chan error, 1)
	contents := make([]byte, b.bytes)
	go func() {
		defer d.mu.Unlock()
		done <- b.memory.Read(0, contents)
	}()
	select {
	case err := <-done:
		saved.Contents = contents
		return saved, err
	case <-time.After(200*time.Millisecond + time.Duration(b.bytes)): // a gigabyte a second
		d.stuck = true
		return saved, errors.New("its device does not answer")
	}
}

// A Restorer takes over arrays and modules from an earlier process.
type Restorer struct {
	context *Context
	blocks  map[uint64]*allocation
	modules map[uint64]*Module
	moved   int // buffers whose addresses may have been stored, and have changed
}

// NewRestorer returns a restorer for c, which must be closed.
func (c *Context) NewRestorer() *Restorer {
	return &Restorer{context: c, blocks: map[uint64]*allocation{}, modules: map[uint64]*Module{}}
}

// Array returns the array that saved describes.
func (r *Restorer) Array(saved SavedArray, elem reflect.Type) (*Array, error) {
	if r.blocks[saved.Block] == nil {
		d, err := r.context.Open(saved.Device)
		if err != nil {
			return nil, err
		}
		restored, err := d.restore(saved)
		if err != nil {
			return nil, err
		}
		r.blocks[saved.Block] = restored
	}
	a := &Array{allocation: r.blocks[saved.Block], elem: plainType(elem), offset: saved.Offset, n: saved.N, shape: saved.Shape}
	if saved.Handed && !saved.Freed && !a.allocation.handed.Load() {
		defer a.lock("").Unlock()
		a.noteHanded()
		if saved.Location.Size == 0 || saved.Location != a.allocation.location {
			r.moved++
		}
	}
	return a, nil
}

func (d *Device) restore(saved SavedArray) (*allocation, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case saved.Freed:
		a := &allocation{&block{device: d, bytes: saved.Bytes}}
		a.freed.Store(true)
		return a, nil
	case saved.Location.Size == 0:
		a, err := d.allocate(saved.Bytes)
		if err == nil {
			err = a.memory.Write(0, saved.Contents)
		}
		return a, err
	}
	memory, err := d.driver.(driver.Durable).Adopt(saved.Location, saved.Bytes)
	if err != nil {
		return nil, err
	}
	a := d.track(memory, saved.Bytes)
	a.id.Store(saved.Block)
	return a, nil
}

// Close lets the devices use the memory that no array claimed.
func (r *Restorer) Close() {
	if r.moved > 0 {
		fmt.Fprintf(os.Stderr, "Of the buffers whose Handle was taken, %d could not stay where they were: take their handles again.\n", r.moved)
	}
	for _, d := range r.context.opened() {
		if durable, ok := d.driver.(driver.Durable); ok {
			d.mu.Lock()
			durable.Unseal()
			d.mu.Unlock()
		}
	}
}

// A SavedModule is a Module, or one of its kernels, in a form that another process can take over.
type SavedModule struct {
	ID      uint64
	Device  string
	Source  driver.Source
	Kernel  string
	Symbols map[string][]byte
}

// Save describes m.
func (m *Module) Save() SavedModule {
	return SavedModule{ID: m.id, Device: m.device.info.Name(), Source: m.source, Symbols: *m.written.Load()}
}

// Revision changes whenever what Save returns does.
func (m *Module) Revision() int64 {
	if m == nil {
		return 0
	}
	return m.revision.Load()
}

// Revision changes whenever what Save returns does.
func (k *Kernel) Revision() int64 {
	if k == nil {
		return 0
	}
	return k.module.Revision()
}

// Save describes k, which is written in C.
func (k *Kernel) Save() SavedModule {
	saved := k.module.Save()
	saved.Kernel = k.name
	return saved
}

// Module compiles the module that saved describes, which the cache makes quick.
func (r *Restorer) Module(saved SavedModule) (*Module, error) {
	if r.modules[saved.ID] == nil {
		d, err := r.context.Open(saved.Device)
		if err != nil {
			return nil, err
		}
		m, err := d.compile(saved.Source)
		if err == nil {
			err = m.restoreSymbols(saved.Symbols)
		}
		if err != nil {
			return nil, err
		}
		m.id, r.modules[saved.ID] = saved.ID, m
	}
	return r.modules[saved.ID], nil
}

func (m *Module) restoreSymbols(written map[string][]byte) error {
	defer m.lock("").Unlock()
	for name, bytes := range written {
		s, err := m.symbol(name)
		if err == nil {
			err = s.write(bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
