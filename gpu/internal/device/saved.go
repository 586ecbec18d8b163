package device

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gpush/gpush/driver"
)

// A SavedBlock is a Block in a form that another process can take over.
type SavedBlock struct {
	Block    uint64 // the same for views of one allocation
	Device   string
	Location driver.Location
	Bytes    int
	Contents []byte // if the memory itself does not outlive the process
	Freed    bool
	Handed   bool // its address may have been stored
}

// Save describes b. It takes no lock, and works while b's device is stuck, if its memory is kept.
// If that is not so, it copies the contents when copying is allowed and the device still can.
func (b *Block) Save(copying bool) (SavedBlock, error) {
	d := b.Device
	b.id.CompareAndSwap(0, rand.Uint64()|1)
	saved := SavedBlock{Block: b.id.Load(), Device: d.Info.Name(), Bytes: b.Bytes, Handed: b.handed.Load(), Freed: b.freed.Load(), Location: b.location}
	if saved.Freed || saved.Location.Size != 0 {
		return saved, nil
	}
	if !copying || d.lost.Load() || d.stuck || !d.TryLock() {
		return saved, errors.New("its memory does not outlive the worker")
	}
	done := make(chan error, 1)
	contents := make([]byte, b.Bytes)
	go func() {
		defer d.Unlock()
		done <- b.Memory.Read(0, contents)
	}()
	select {
	case err := <-done:
		saved.Contents = contents
		return saved, err
	case <-time.After(200*time.Millisecond + time.Duration(b.Bytes)): // a gigabyte a second
		d.stuck = true
		return saved, errors.New("its device does not answer")
	}
}

// A Restorer takes over blocks from an earlier process.
type Restorer struct {
	*Context
	blocks map[uint64]*Allocation
	moved  int // blocks whose addresses may have been stored, and have changed
}

// NewRestorer returns a restorer for c, which must be closed.
func (c *Context) NewRestorer() *Restorer {
	return &Restorer{Context: c, blocks: map[uint64]*Allocation{}}
}

// Allocation returns the memory that saved describes. It holds elements of type elem.
func (r *Restorer) Allocation(saved SavedBlock, elem Elem) (*Allocation, error) {
	d, err := r.Open(saved.Device)
	if err != nil {
		return nil, err
	}
	d.Lock()
	defer d.Unlock()
	if r.blocks[saved.Block] == nil {
		restored, err := d.restore(saved)
		if err != nil {
			return nil, err
		}
		r.blocks[saved.Block] = restored
	}
	a := r.blocks[saved.Block]
	if saved.Handed && !saved.Freed && !a.handed.Load() {
		if a.NoteHanded(elem); saved.Location.Size == 0 || saved.Location != a.location {
			r.moved++
		}
	}
	return a, nil
}

func (d *Device) restore(saved SavedBlock) (*Allocation, error) {
	switch {
	case saved.Freed:
		a := &Allocation{&Block{Device: d, Bytes: saved.Bytes}}
		a.freed.Store(true)
		return a, nil
	case saved.Location.Size == 0:
		a, err := d.Allocate(saved.Bytes)
		if err == nil {
			err = a.Memory.Write(0, saved.Contents)
		}
		return a, err
	}
	memory, err := d.Driver.(driver.Durable).Adopt(saved.Location, saved.Bytes)
	if err != nil {
		return nil, err
	}
	a := d.Track(memory, saved.Bytes)
	a.id.Store(saved.Block)
	return a, nil
}

// Close lets the devices use the memory that no block claimed.
func (r *Restorer) Close() {
	if r.moved > 0 {
		fmt.Fprintf(os.Stderr, "Of the buffers whose Handle was taken, %d could not stay where they were: take their handles again.\n", r.moved)
	}
	for _, d := range r.opened() {
		if durable, ok := d.Driver.(driver.Durable); ok {
			d.Lock()
			durable.Unseal()
			d.Unlock()
		}
	}
}
