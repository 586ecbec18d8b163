package launch

import (
	"reflect"
	"runtime"
	"time"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
)

// A Stream is a gpu.Stream.
type Stream struct {
	device *device.Device
	queue  *device.Queue
}

// An Event is a gpu.Event.
type Event struct {
	stream *Stream
	mark   driver.Event // nil if the device runs all work in one sequence
	clock  driver.Mark  // nil if the device runs its work as it is given
	given  time.Time
}

// NewStream is gpu.NewStream.
func NewStream() *Stream {
	const op = "gpu.NewStream"
	s := &Stream{device: device.Current(op), queue: &device.Queue{}}
	defer s.lock(op).Unlock()
	if streamer, ok := s.device.Driver.(driver.Streamer); ok {
		stream, err := streamer.NewStream()
		device.Must(op, s.device.Check(err))
		s.queue.Stream = stream
		device.ReleaseAfter(s.queue, s.device, stream.Release)
		s.device.NoteHandle()
	}
	return s
}

func (s *Stream) check(op string) {
	if s == nil || s.device == nil {
		device.Fail(op, "the stream was not made by gpu.NewStream")
	}
	device.RefuseRecording(op)
}

func (s *Stream) lock(op string) *device.Device {
	s.check(op)
	s.device.Lock()
	return s.device
}

func (s *Stream) begin(op string) {
	_, err := s.device.Begin(s.queue)
	device.Must(op, err)
}

// Run is gpu.Stream.Run.
func (s *Stream) Run(k, n any, args []any) {
	const op = "Stream.Run"
	s.check(op)
	launch(op, s, k, extent(op, "number of threads", n), nil, args)
}

// Launch is gpu.Stream.Launch.
func (s *Stream) Launch(k, grid, block any, args []any) {
	const op = "Stream.Launch"
	s.check(op)
	launch(op, s, k, extent(op, "grid", grid), new(extent(op, "block", block)), args)
}

// Copy is gpu.Stream.Copy.
func (s *Stream) Copy(dst, src any) {
	const op = "Stream.Copy"
	defer s.lock(op).Unlock()
	to, from := s.operand(op, dst), s.operand(op, src)
	switch {
	case to != nil && from != nil:
		if !to.Element.Is(from.Element) {
			device.Fail(op, "dst is %s, but src is %s", buffer.Describe(to), buffer.Describe(from))
		}
		to.SameLength(op, "its source", from.N)
		to.CopyLocked(op, s.queue, from)
	case to != nil:
		s.copyHost(op, device.ToDevice, to, src, to.WriteLocked, driver.Stream.Write)
	case from != nil:
		s.copyHost(op, device.ToHost, from, dst, from.ReadLocked, driver.Stream.Read)
	default:
		device.Fail(op, "neither side is a buffer")
	}
}

// operand returns nil if side is a slice.
func (s *Stream) operand(op string, side any) *buffer.Array {
	holder, ok := side.(buffer.Holder)
	if !ok {
		if reflect.ValueOf(side).Kind() != reflect.Slice {
			device.Fail(op, "%s is not a buffer or a slice", buffer.Describe(side))
		}
		return nil
	}
	a := buffer.Of(op, holder)
	if a.On() != s.device {
		device.Fail(op, "the buffer is on %s and the stream on %s: copy it with To", a.Device(), s.device.Info.Name())
	} else if a.Freed() {
		device.Fail(op, "the buffer was freed")
	}
	return a
}

func (s *Stream) copyHost(op, name string, a *buffer.Array, slice any, now func(string, unsafe.Pointer), later func(driver.Stream, driver.Memory, int, []byte) error) {
	v, stream := reflect.ValueOf(slice), s.queue.Stream
	if elem := buffer.PlainType(v.Type().Elem()); elem == nil || !elem.Is(a.Element) {
		device.Fail(op, "one side is %s, but the other is a %s", buffer.Describe(a), buffer.TypeName(v.Type()))
	}
	a.SameLength(op, "the slice", v.Len())
	host := unsafe.Slice((*byte)(v.UnsafePointer()), a.Bytes())
	if stream == nil || a.N == 0 || !s.device.Driver.(driver.Streamer).Pinned(host) {
		now(op, v.UnsafePointer())
		return
	}
	s.begin(op)
	s.queue.Hold(v.UnsafePointer())
	a.Allocation.Use(s.queue, name == device.ToDevice)
	device.Must(op, s.device.Enqueue(name, len(host), stream, func() error { return later(stream, a.Allocation.Memory, a.Start(), host) }))
}

// Record is gpu.Stream.Record.
func (s *Stream) Record() *Event {
	const op = "Stream.Record"
	defer s.lock(op).Unlock()
	e := &Event{stream: s, given: time.Now()}
	if timer, ok := s.device.Driver.(driver.Timer); ok {
		clock, err := timer.Mark(s.queue.Stream)
		device.Must(op, s.device.Check(err))
		e.clock = clock
		device.ReleaseAfter(e, s.device, clock.Release)
	}
	if stream := s.queue.Stream; stream != nil {
		mark, err := stream.Record()
		device.Must(op, s.device.Check(err))
		e.mark = mark
		device.ReleaseAfter(e, s.device, mark.Release)
	}
	return e
}

// Wait is gpu.Stream.Wait.
func (s *Stream) Wait(e *Event) {
	const op = "Stream.Wait"
	if s.check(op); e == nil || e.stream == nil || e.stream.device != s.device {
		e.sync(op)
		return
	}
	defer s.lock(op).Unlock()
	s.begin(op)
	if s.device.Follow(s.queue, e.stream.queue); e.mark != nil {
		device.Must(op, s.device.Check(s.queue.Stream.Wait(e.mark)))
	}
	runtime.KeepAlive(e)
}

// Sync is gpu.Stream.Sync.
func (s *Stream) Sync() {
	const op = "Stream.Sync"
	defer s.lock(op).Unlock()
	device.Must(op, s.device.SyncQueue(s.queue))
}

func (s *Stream) String() string { return "stream on " + s.device.Info.Name() }

// Sync is gpu.Event.Sync.
func (e *Event) Sync() { e.sync("Event.Sync") }

func (e *Event) sync(op string) {
	if e == nil || e.stream == nil {
		device.Fail(op, "the event was not made by Stream.Record")
	}
	d := e.stream.device
	d.Lock()
	defer d.Unlock()
	device.Must(op, d.SyncEvent(e.stream.queue, e.mark))
	runtime.KeepAlive(e)
}

// Since is gpu.Event.Since.
func (e *Event) Since(earlier *Event) time.Duration {
	const op = "Event.Since"
	e.sync(op)
	earlier.sync(op)
	d := e.stream.device
	if other := earlier.stream.device; other != d {
		device.Fail(op, "one event is on %s and the other on %s", d.Info.Name(), other.Info.Name())
	} else if e.clock == nil {
		return e.given.Sub(earlier.given)
	}
	d.Lock()
	defer d.Unlock()
	elapsed, err := e.clock.Since(earlier.clock)
	device.Must(op, d.Check(err))
	runtime.KeepAlive([]*Event{e, earlier})
	return elapsed
}

func (e *Event) String() string { return "event on " + e.stream.device.Info.Name() }
