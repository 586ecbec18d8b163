package core

import (
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver"
)

// A Stream is a sequence of launches and copies that may overlap those of other streams.
type Stream struct {
	device *Device
	queue  driver.Stream           // nil if the device runs all work in one sequence
	hosts  map[unsafe.Pointer]bool // what its copies may still be using
}

// An Event is a point in a stream's work.
type Event struct {
	device *Device
	mark   driver.Event // nil if its stream has no queue
}

// A stream with this many slices in flight is waited for, as is a device with this many busy streams, so that they can be let go.
const maxInFlight = 256

// NewStream is gpu.NewStream.
func NewStream() *Stream {
	const op = "gpu.NewStream"
	s := &Stream{device: current(op), hosts: map[unsafe.Pointer]bool{}}
	defer s.lock(op).Unlock()
	if streamer, ok := s.device.driver.(driver.Streamer); ok {
		queue, err := streamer.NewStream()
		must(op, s.device.check(err))
		s.queue = queue
		releaseAfter(s, s.device, queue.Release)
		s.device.noteHandle()
	}
	return s
}

// releaseAfter calls release once owner cannot be reached.
func releaseAfter[T any](owner *T, d *Device, release func() error) {
	runtime.AddCleanup(owner, func(d *Device) { go d.release(release) }, d)
}

// noteHandle starts a collection now and then, since streams and graphs are far larger in the driver than in Go.
func (d *Device) noteHandle() {
	if d.handles++; d.handles%1024 == 0 {
		runtime.GC()
	}
}

func (d *Device) release(release func() error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = release() // it fails only on a lost context, which the next call reports
}

func (s *Stream) check(op string) {
	if s == nil || s.device == nil {
		fail(op, "the stream was not made by gpu.NewStream")
	}
	refuseRecording(op)
}

func (s *Stream) lock(op string) *sync.Mutex {
	s.check(op)
	s.device.mu.Lock()
	return &s.device.mu
}

// use notes that s is about to be given work. Its device's lock is held.
func (s *Stream) use(op string) driver.Stream {
	d := s.device
	if len(d.streams) >= maxInFlight {
		must(op, d.sync())
	} else if len(s.hosts) >= maxInFlight {
		s.sync(op)
	}
	if d.busy = true; s.queue != nil {
		d.streams[s] = true
	}
	return s.queue
}

// Run is gpu.Run on this stream.
func (s *Stream) Run(k, n any, args ...any) {
	const op = "Stream.Run"
	s.check(op)
	launch(op, s, k, extent(op, "number of threads", n), nil, args)
}

// Launch is gpu.Launch on this stream.
func (s *Stream) Launch(k, grid, block any, args ...any) {
	const op = "Stream.Launch"
	s.check(op)
	launch(op, s, k, extent(op, "grid", grid), new(extent(op, "block", block)), args)
}

// Copy copies between two buffers, or a buffer and a slice. A slice from gpu.Pinned must be
// left alone until the stream has been waited for; any other is done with when Copy returns.
func (s *Stream) Copy(dst, src any) {
	const op = "Stream.Copy"
	defer s.lock(op).Unlock()
	to, from := s.operand(op, dst), s.operand(op, src)
	switch {
	case to != nil && from != nil:
		s.copyBuffer(op, to, from)
	case to != nil:
		s.copyHost(op, toDevice, to, src, to.write, driver.Stream.Write)
	case from != nil:
		s.copyHost(op, toHost, from, dst, from.read, driver.Stream.Read)
	default:
		fail(op, "neither side is a buffer")
	}
}

// operand returns nil if side is a slice.
func (s *Stream) operand(op string, side any) *Array {
	holder, ok := side.(Holder)
	if !ok {
		if reflect.ValueOf(side).Kind() != reflect.Slice {
			fail(op, "%s is not a buffer or a slice", describe(side))
		}
		return nil
	}
	a := arrayOf(op, holder)
	if a.device() != s.device {
		fail(op, "the buffer is on %s and the stream on %s: copy it with To", a.Device(), s.device.info.Name())
	} else if a.allocation.memory == nil {
		fail(op, "the buffer was freed")
	}
	return a
}

func (s *Stream) copyBuffer(op string, dst, src *Array) {
	if !dst.elem.is(src.elem) {
		fail(op, "dst is %s, but src is %s", describe(dst), describe(src))
	}
	if dst.sameLength(op, "its source", src.n); s.queue == nil || dst.Overlaps(src) || dst.n == 0 {
		dst.assign(op, src)
		return
	}
	dst.queueCopy(op, s.use(op), src)
}

func (s *Stream) copyHost(op, name string, a *Array, slice any, now func(string, unsafe.Pointer), later func(driver.Stream, driver.Memory, int, []byte) error) {
	v := reflect.ValueOf(slice)
	if elem := plainType(v.Type().Elem()); elem == nil || !elem.is(a.elem) {
		fail(op, "one side is %s, but the other is a %s", describe(a), typeName(v.Type()))
	}
	a.sameLength(op, "the slice", v.Len())
	host := unsafe.Slice((*byte)(v.UnsafePointer()), a.Bytes())
	if s.queue == nil || a.n == 0 || !s.device.driver.(driver.Streamer).Pinned(host) {
		now(op, v.UnsafePointer())
		return
	}
	queue := s.use(op)
	s.hosts[v.UnsafePointer()] = true
	must(op, s.device.queue(name, len(host), queue, func() error { return later(queue, a.allocation.memory, a.start(), host) }))
}

// Record returns an event that happens when the work given to s so far is done.
func (s *Stream) Record() *Event {
	const op = "Stream.Record"
	defer s.lock(op).Unlock()
	e := &Event{device: s.device}
	if s.queue != nil {
		mark, err := s.queue.Record()
		must(op, s.device.check(err))
		e.mark = mark
		releaseAfter(e, s.device, mark.Release)
	}
	return e
}

// Wait makes the later work of s wait for e. If e is another device's, Wait itself waits.
func (s *Stream) Wait(e *Event) {
	const op = "Stream.Wait"
	if s.check(op); e == nil || e.device != s.device {
		e.sync(op)
		return
	}
	defer s.lock(op).Unlock()
	if s.queue != nil {
		must(op, s.device.check(s.use(op).Wait(e.mark)))
	}
	runtime.KeepAlive(e)
}

// Sync waits for the work given to s.
func (s *Stream) Sync() {
	const op = "Stream.Sync"
	defer s.lock(op).Unlock()
	s.sync(op)
}

func (s *Stream) sync(op string) {
	if s.queue == nil {
		must(op, s.device.sync())
		return
	}
	must(op, s.device.check(s.queue.Sync()))
	clear(s.hosts)
	delete(s.device.streams, s)
	must(op, s.device.checkGuards(s.queue))
}

func (s *Stream) String() string { return "stream on " + s.device.info.Name() }

// Sync waits for e to happen.
func (e *Event) Sync() { e.sync("Event.Sync") }

func (e *Event) sync(op string) {
	if e == nil || e.device == nil {
		fail(op, "the event was not made by Stream.Record")
	}
	e.device.mu.Lock()
	defer e.device.mu.Unlock()
	if e.mark == nil {
		must(op, e.device.sync())
	} else {
		must(op, e.device.check(e.mark.Sync()))
	}
	runtime.KeepAlive(e)
}

func (e *Event) String() string { return "event on " + e.device.info.Name() }

// A multiple of every page size. Go gives an object this large pages of its own.
const pinUnit = 64 << 10

// Pinned is gpu.Pinned. The memory is Go's, so a subslice keeps it alive like any other.
func Pinned(t reflect.Type, n int) unsafe.Pointer {
	const op = "gpu.Pinned"
	elem, d := elementOf(op, t), current(op)
	bytes := count(op, []int{n}, elem.Size) * elem.Size
	if bytes > hostMemory/4*3 {
		fail(op, "%w: %s asked for, and the limit is three quarters of this machine's %s", ErrOutOfMemory, Size(bytes), Size(hostMemory))
	}
	host := make([]byte, max(1, pieces(bytes, pinUnit))*pinUnit)
	if streamer, ok := d.driver.(driver.Streamer); ok {
		adviseHugePages(host)
		d.mu.Lock()
		defer d.mu.Unlock()
		unpin, err := streamer.Pin(host)
		must(op, d.check(err))
		// Unlike a cleanup, a finalizer keeps the memory from being reused until it is unpinned.
		runtime.SetFinalizer(&host[0], func(first *byte) {
			go func() {
				d.release(unpin)
				runtime.KeepAlive(first)
			}()
		})
	}
	return unsafe.Pointer(&host[0])
}
