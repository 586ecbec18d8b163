package core

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/dustin/go-humanize"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

// A Device is an open device.
type Device struct {
	context *Context
	info    driver.Info
	lost    atomic.Bool
	exposed atomic.Bool // it may have work from direct calls of its driver
	stuck   bool        // it did not answer Save

	mu         sync.Mutex // held over every call of the driver
	driver     driver.Device
	busy       bool
	unreported error    // by String, which cannot
	launched   []string // the names of kernels since the last wait
	kernels    map[kernelKey]*Kernel
	version    int64 // of the program, when kernels was filled
	launch     driver.Launch
	timings    []timing
	streams    map[*Stream]bool // that have been given work since they were waited for

	blocks   []*block
	guards   guards
	modules  []loadedModule
	compiled int
	used     int // bytes
	growth   int // since the last collection
	handles  int // how many streams and graphs have been made
	scratch  *allocation
	result   *allocation // on the host, for a reduction
}

// Info describes d.
func (d *Device) Info() DeviceInfo { return d.info }

// An allocation is what a buffer and its views share. Once none of them can be reached, its block is freed.
type allocation struct{ *block }

type block struct {
	device  *Device
	memory  driver.Memory // nil once freed
	bytes   int
	wrapped *driver.Origin // set if the user allocated it
	owner   weak.Pointer[allocation]
	guard   *guard // once a kernel written in C may have had it

	// Save reads these without the device's lock.
	location driver.Location // if it is kept
	freed    atomic.Bool
	handed   atomic.Bool   // its handle has been taken
	id       atomic.Uint64 // 0 until it is first saved
}

// check notes an error that has cost the device its context.
func (d *Device) check(err error) error {
	if err == nil || !errors.Is(err, driver.ErrLost) {
		return err
	}
	d.lost.Store(true)
	if d.busy = false; len(d.launched) > 0 {
		err = fmt.Errorf("%w; launched since the last wait: %s", err, strings.Join(d.launched, ", "))
	}
	return err
}

func (d *Device) sync() error {
	if err := d.unreported; err != nil || !d.busy && !d.exposed.Load() {
		d.unreported = nil
		return err
	}
	err := d.check(d.driver.Sync())
	if d.busy, d.launched = false, d.launched[:0]; d.exposed.Load() {
		dl.FlushC()
	}
	for s := range d.streams {
		clear(s.hosts)
		delete(d.streams, s)
	}
	if err != nil {
		return err
	}
	return d.checkGuards(nil)
}

func (d *Device) noteLaunch(k *Kernel) {
	if k.module != nil {
		k.warnIfOutdated()
	}
	if d.busy = true; len(d.launched) < 8 && !slices.Contains(d.launched, k.name) {
		d.launched = append(d.launched, k.name)
	}
}

// Go's collector knows nothing of device memory, so one is started whenever
// that has doubled, or grown by this much if it is more.
const minGrowth = 256 << 20

func (d *Device) allocate(bytes int) (*allocation, error) {
	if d.growth += max(bytes, 4<<10); d.growth > max(minGrowth, d.used-d.growth+bytes) && len(d.blocks) > 0 {
		if err := d.collect(); err != nil {
			return nil, err
		}
		d.growth = bytes
	}
	var memory driver.Memory
	err := d.retryAfterCollecting(bytes, func() (err error) {
		memory, err = d.driver.Alloc(bytes)
		return err
	})
	if errors.Is(err, ErrOutOfMemory) {
		return nil, fmt.Errorf("%w on %s: %s asked for, with %s in this session's buffers, of %s (%%buffers lists them)",
			ErrOutOfMemory, d.info.Name(), Size(bytes), Size(d.used), Size(d.info.Memory))
	} else if err != nil {
		return nil, d.check(err)
	}
	return d.track(memory, bytes), nil
}

// retryAfterCollecting makes room for a call that needs about this many bytes, if it runs out of memory.
func (d *Device) retryAfterCollecting(bytes int, allocate func() error) error {
	err := allocate()
	if errors.Is(err, ErrOutOfMemory) {
		if err = d.collect(); err == nil {
			err = allocate()
		}
	}
	if compactor, ok := d.driver.(driver.Compactor); ok && errors.Is(err, ErrOutOfMemory) {
		if err = compactor.Compact(bytes); err == nil {
			err = allocate()
		}
	}
	return err
}

func (d *Device) track(memory driver.Memory, bytes int) *allocation {
	a := &allocation{&block{device: d, memory: memory, bytes: bytes}}
	if located, ok := memory.(driver.Located); ok {
		a.location = located.Location()
	}
	a.owner = weak.Make(a)
	d.blocks, d.used = append(d.blocks, a.block), d.used+bytes
	return a
}

// Size writes a number of bytes for people.
func Size(bytes int) string { return humanize.IBytes(uint64(bytes)) }

// collect frees the blocks and modules that nothing can reach.
func (d *Device) collect() (err error) {
	runtime.GC()
	d.blocks = slices.DeleteFunc(d.blocks, func(b *block) bool {
		if b.owner.Value() == nil {
			err = errors.Join(err, b.free())
		}
		return b.memory == nil
	})
	d.releaseRetired()
	d.modules = slices.DeleteFunc(d.modules, func(m loadedModule) bool {
		if m.owner.Value() != nil {
			return false
		}
		err = errors.Join(err, d.check(m.Release()))
		return true
	})
	return err
}

func (b *block) free() error {
	if b.memory == nil {
		return nil
	}
	d, memory := b.device, b.memory
	b.memory, d.used, d.growth = nil, d.used-b.bytes, max(0, d.growth-b.bytes)
	b.freed.Store(true)
	if id := b.id.Load(); id != 0 && d.context.options.Freed != nil {
		d.context.options.Freed(id)
	}
	return d.retire(b, memory)
}
