package buffer

import (
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/device"
)

// Overlaps reports whether a and b share memory.
func (a *Array) Overlaps(b *Array) bool {
	x, y := a.Allocation.Wrapped, b.Allocation.Wrapped
	together := a.Allocation == b.Allocation || x != nil && y != nil && x.Object == y.Object && a.On() == b.On()
	return together && a.position() < b.position()+b.Bytes() && b.position() < a.position()+a.Bytes()
}

// position is start, but counted so that it compares between two wrappings of the same memory.
func (a *Array) position() int {
	if origin := a.Allocation.Wrapped; origin != nil {
		return origin.Offset + a.Start()
	}
	return a.Start()
}

// copyFrom copies within one device, whose lock is held.
func (a *Array) copyFrom(op string, src *Array) {
	if r := device.BeingRecorded(); r != nil && a.N > 0 {
		r.Add(op, a.On(), func(on driver.Stream) error { return a.copyOn(on, src) })
		r.Use(a.Allocation, true)
		r.Use(src.Allocation, false)
	} else if a.N > 0 {
		a.enqueueCopy(op, a.On().Own, src)
	}
}

// CopyLocked gives a queue the copy of src, which has a's length, to a.
func (a *Array) CopyLocked(op string, q *device.Queue, src *Array) {
	if a.N == 0 {
		return
	}
	_, err := a.On().Begin(q)
	if device.Must(op, err); !a.Overlaps(src) {
		a.enqueueCopy(op, q, src)
		return
	}
	a.assign(op, src)
	a.Allocation.Use(q, true)
}

func (a *Array) enqueueCopy(op string, q *device.Queue, src *Array) {
	src.Allocation.Use(q, false)
	a.Allocation.Use(q, true)
	device.Must(op, a.On().Enqueue(device.OnDevice, 2*a.Bytes(), q.Stream, func() error { return a.copyOn(q.Stream, src) }))
}

// copyOn gives the copy to a stream, or if on is nil, to the device's own sequence.
func (a *Array) copyOn(on driver.Stream, src *Array) error {
	if on != nil {
		return on.Copy(a.Allocation.Memory, a.Start(), src.Allocation.Memory, src.Start(), a.Bytes())
	}
	return a.Allocation.Memory.Copy(a.Start(), src.Allocation.Memory, src.Start(), a.Bytes())
}

func (a *Array) clone(op string) *Array {
	clone := New(op, a.On(), a.Element, a.shape...)
	clone.copyFrom(op, a)
	return clone
}

// Clone is Buffer.Clone.
func (a *Array) Clone() *Array {
	device.RefuseRecording("Clone")
	defer a.Lock("Clone").Unlock()
	return a.clone("Clone")
}

// Apart returns src, or a copy if writing a element by element would change what is still to be read.
// The lock is held, and the caller calls release when it has launched the work.
func (a *Array) Apart(op string, src *Array) (safe *Array, release func()) {
	if src.On() != a.On() {
		device.Fail(op, "the source is on %s and the destination on %s: copy it with To", src.Device(), a.Device())
	} else if src.Allocation.Memory == nil {
		device.Fail(op, "the source buffer was freed")
	}
	if !a.Overlaps(src) || a.position() == src.position() && a.Bytes() == src.Bytes() {
		return src, func() {}
	}
	if safe = src.clone(op); device.BeingRecorded() != nil {
		return safe, func() {} // the graph keeps it
	}
	return safe, func() { device.Must(op, safe.Allocation.Free()) }
}

// Copy is gpu.Copy.
func Copy(dst, src *Array) {
	const op = "gpu.Copy"
	src.Exists(op)
	dst.Exists(op)
	dst.SameLength(op, "its source", src.N)
	if dst.On() != src.On() {
		if device.RefuseRecording(op); !copyFromPeer(op, dst, src) {
			copyThroughHost(op, dst, src)
		}
		return
	}
	defer dst.Lock(op).Unlock()
	dst.assign(op, src)
}

// assign is copyFrom for arrays that may overlap.
func (a *Array) assign(op string, src *Array) {
	safe, release := a.Apart(op, src)
	defer release()
	if !a.Overlaps(safe) {
		a.copyFrom(op, safe)
	}
}

// copyFromPeer reports false if the devices cannot reach each other.
func copyFromPeer(op string, dst, src *Array) (done bool) {
	first, second := dst, src
	if first.Device() > second.Device() { // so that copies in both directions do not deadlock
		first, second = second, first
	}
	defer first.Lock(op).Unlock()
	defer second.Lock(op).Unlock()
	copier, ok := dst.Allocation.Memory.(driver.PeerCopier)
	if !ok || dst.N == 0 || reflect.TypeOf(copier) != reflect.TypeOf(src.Allocation.Memory) {
		return false
	}
	device.Must(op, src.Allocation.Sync())
	device.Must(op, dst.On().Transfer(device.FromPeer, dst.Bytes(), func() (err error) {
		done, err = copier.CopyPeer(dst.Start(), src.Allocation.Memory, src.Start(), dst.Bytes())
		return err
	}))
	return done
}

func copyThroughHost(op string, dst, src *Array) {
	low := 0
	device.Must(op, src.InPieces(func(piece *Array, host []byte) error {
		piece.Read(op, unsafe.Pointer(&host[0]), piece.N)
		dst.View(low, low+piece.N).Write(op, unsafe.Pointer(&host[0]), piece.N)
		low += piece.N
		return nil
	}))
}

// To is Buffer.To.
func (a *Array) To(name string) *Array {
	a.Exists("To")
	device.RefuseRecording("To")
	d, err := a.On().Context.Open(name)
	device.Must("To", err)
	dst := func() *Array {
		d.Lock()
		defer d.Unlock()
		return New("To", d, a.Element, a.shape...)
	}()
	Copy(dst, a)
	return dst
}
