package core

import (
	"unsafe"

	"github.com/pbnjay/memory"

	"github.com/gpush/gpush/driver"
)

//go:linkname mallocgc runtime.mallocgc
func mallocgc(size uintptr, typ unsafe.Pointer, needsZero bool) unsafe.Pointer

var hostMemory = int(memory.TotalMemory())

// allocateHost returns memory for plain data that is about to be overwritten. Zeroing it would take longer than the copy.
func allocateHost(bytes int) unsafe.Pointer {
	if bytes > hostMemory {
		fail("Host", "%w: the buffer has %s and this machine %s; copy a Slice of it", ErrOutOfMemory, Size(bytes), Size(hostMemory))
	}
	data := mallocgc(uintptr(max(bytes+7, 16)&^7), nil, false)
	adviseHugePages(unsafe.Slice((*byte)(data), bytes))
	return data
}

// Overlaps reports whether a and b share memory.
func (a *Array) Overlaps(b *Array) bool {
	x, y := a.allocation.wrapped, b.allocation.wrapped
	together := a.allocation == b.allocation || x != nil && y != nil && x.Object == y.Object && a.device() == b.device()
	return together && a.position() < b.position()+b.Bytes() && b.position() < a.position()+a.Bytes()
}

// position is start, but counted so that it compares between two wrappings of the same memory.
func (a *Array) position() int {
	if origin := a.allocation.wrapped; origin != nil {
		return origin.Offset + a.start()
	}
	return a.start()
}

// copyFrom copies within one device, whose lock is held.
func (a *Array) copyFrom(op string, src *Array) {
	if g := recording(); g != nil && a.n > 0 {
		g.addCopy(op, a, src)
	} else if a.n > 0 {
		a.queueCopy(op, nil, src)
	}
}

func (a *Array) queueCopy(op string, on driver.Stream, src *Array) {
	must(op, a.device().queue(onDevice, 2*a.Bytes(), on, func() error { return a.copyOn(on, src) }))
}

// copyOn gives the copy to a stream, or if on is nil, to the device's own sequence.
func (a *Array) copyOn(on driver.Stream, src *Array) error {
	if on != nil {
		return on.Copy(a.allocation.memory, a.start(), src.allocation.memory, src.start(), a.Bytes())
	}
	return a.allocation.memory.Copy(a.start(), src.allocation.memory, src.start(), a.Bytes())
}

func (a *Array) clone(op string) *Array {
	clone := a.device().newArray(op, a.elem, a.shape...)
	clone.copyFrom(op, a)
	return clone
}

// Clone is Buffer.Clone.
func (a *Array) Clone() *Array {
	refuseRecording("Clone")
	defer a.lock("Clone").Unlock()
	return a.clone("Clone")
}

// apart returns src, or a copy if writing a element by element would change what is still to be read.
// The caller calls release when it has launched the work.
func (a *Array) apart(op string, src *Array) (safe *Array, release func()) {
	if src.device() != a.device() {
		fail(op, "the source is on %s and the destination on %s: copy it with To", src.Device(), a.Device())
	} else if src.allocation.memory == nil {
		fail(op, "the source buffer was freed")
	}
	if !a.Overlaps(src) || a.position() == src.position() && a.Bytes() == src.Bytes() {
		return src, func() {}
	}
	if safe = src.clone(op); recording() != nil {
		return safe, func() {} // the graph keeps it
	}
	return safe, func() { must(op, safe.allocation.free()) }
}

// Copy is gpu.Copy.
func Copy(dst, src *Array) {
	const op = "gpu.Copy"
	src.exists(op)
	dst.exists(op)
	dst.sameLength(op, "its source", src.n)
	if dst.device() != src.device() {
		if refuseRecording(op); !copyFromPeer(op, dst, src) {
			copyThroughHost(op, dst, src)
		}
		return
	}
	defer dst.lock(op).Unlock()
	dst.assign(op, src)
}

// assign is copyFrom for arrays that may overlap.
func (a *Array) assign(op string, src *Array) {
	safe, release := a.apart(op, src)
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
	defer first.lock(op).Unlock()
	defer second.lock(op).Unlock()
	copier, ok := dst.allocation.memory.(driver.PeerCopier)
	if !ok || dst.n == 0 || dst.device().info.Backend != src.device().info.Backend {
		return false
	}
	must(op, src.device().sync())
	must(op, dst.device().transfer(fromPeer, dst.Bytes(), func() (err error) {
		done, err = copier.CopyPeer(dst.start(), src.allocation.memory, src.start(), dst.Bytes())
		return err
	}))
	return done
}

func copyThroughHost(op string, dst, src *Array) {
	low := 0
	must(op, src.inPieces(func(piece *Array, host []byte) error {
		piece.Read(op, unsafe.Pointer(&host[0]), piece.n)
		dst.view(low, low+piece.n).Write(op, unsafe.Pointer(&host[0]), piece.n)
		low += piece.n
		return nil
	}))
}

// To is Buffer.To.
func (a *Array) To(device string) *Array {
	a.exists("To")
	refuseRecording("To")
	d, err := a.device().context.Open(device)
	must("To", err)
	dst := func() *Array {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.newArray("To", a.elem, a.shape...)
	}()
	Copy(dst, a)
	return dst
}
