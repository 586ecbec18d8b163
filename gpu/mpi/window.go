package mpi

import (
	"crypto/rand"
	"crypto/sha256"
	"os"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
)

// Ranks on one machine pass large buffers through windows: device memory that one rank
// fills and the others map and read. MPI then carries only the signals between those steps.
const (
	windowSize = 64 << 20
	minDirect  = 1 << 20 // below this many bytes, the host is as quick
	maxWindows = 4       // of one device, for calls that are under way together
)

// An offer tells another rank how to open a window. The zero offer is none.
type offer struct {
	machine [16]byte
	seal    [16]byte // which is also just past the window's end, and shows that the right memory was opened
	handle  driver.SharedHandle
}

var thisMachine = sync.OnceValue(func() [16]byte {
	// Either may be missing or shared. The seal is what makes sure.
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	sum := sha256.Sum256(append(boot, name...))
	return [16]byte(sum[:])
})

// A window is one of this rank's.
type window struct {
	bytes *buffer.Array
	offer offer
}

// windows is what a device has of them. The device's lock guards it.
type windows struct {
	made   int
	idle   []*window
	opened map[offer]*buffer.Array // nil for one that cannot be opened
}

// canShare reports whether d is a buffer that could pass through a window.
func (d data) canShare() bool {
	if d.buffer == nil {
		return false
	}
	_, ok := d.buffer.On().Driver.(driver.Sharer)
	return ok
}

func bytesOver(d *device.Device, memory driver.Memory) *buffer.Array {
	allocation := &device.Allocation{Block: &device.Block{Device: d, Memory: memory, Bytes: windowSize}}
	return (&buffer.Array{Allocation: allocation, Element: buffer.For[byte]()}).View(0, windowSize)
}

const sealedSize = windowSize + int(unsafe.Sizeof(offer{}.seal))

// takeWindow returns a window on d's device, or nil if there is none to be had. The host then serves instead.
func (d data) takeWindow() *window {
	if !d.canShare() {
		return nil
	}
	device.RefuseRecording(d.op)
	on := d.buffer.Lock(d.op)
	defer on.Unlock()
	own := device.Local[windows](on)
	if n := len(own.idle); n > 0 {
		taken := own.idle[n-1]
		own.idle = own.idle[:n-1]
		return taken
	}
	if own.made == maxWindows {
		return nil
	}
	memory, handle, err := on.Driver.(driver.Sharer).AllocShared(sealedSize)
	if err != nil {
		return nil
	}
	own.made++
	made := &window{bytes: bytesOver(on, memory), offer: offer{machine: thisMachine(), handle: handle}}
	_, _ = rand.Read(made.offer.seal[:]) // it never fails
	must(d.op, on.Check(memory.Write(windowSize, made.offer.seal[:])))
	return made
}

// release is called only once no other rank is reading, and so not after a failure.
func (w *window) release() {
	if w == nil {
		return
	}
	on := w.bytes.Lock("mpi")
	defer on.Unlock()
	own := device.Local[windows](on)
	own.idle = append(own.idle, w)
}

// open returns another rank's window as a buffer on d's device, or nil if it is out of reach.
func (d data) open(o offer) *buffer.Array {
	if o.machine != thisMachine() || !d.canShare() {
		return nil
	}
	device.RefuseRecording(d.op)
	on := d.buffer.Lock(d.op)
	defer on.Unlock()
	own := device.Local[windows](on)
	if opened, tried := own.opened[o]; tried {
		return opened
	}
	if own.opened == nil {
		own.opened = map[offer]*buffer.Array{}
	}
	own.opened[o] = nil
	var seal [16]byte
	memory, err := on.Driver.(driver.Sharer).OpenShared(o.handle, sealedSize)
	if err == nil && memory.Read(windowSize, seal[:]) == nil && seal == o.seal {
		own.opened[o] = bytesOver(on, memory)
	}
	return own.opened[o]
}

// part returns n of d's bytes, from an offset.
func (d data) part(offset, n int) *buffer.Array { return d.buffer.Slice(offset, offset+n) }

// copyTo starts to copy n of d's bytes to the start of a window.
func (d data) copyTo(window *buffer.Array, offset, n int) {
	buffer.Copy(window.Slice(0, n), d.part(offset, n))
}

// fillFrom starts to copy n bytes from the start of a window to d.
func (d data) fillFrom(window *buffer.Array, offset, n int) {
	buffer.Copy(d.part(offset, n), window.Slice(0, n))
}

// wait waits for d's device. It fails if d holds what a failed kernel left, which must not reach another rank.
func (d data) wait() {
	defer d.buffer.Lock(d.op).Unlock()
	must(d.op, d.buffer.Allocation.Sync())
}
