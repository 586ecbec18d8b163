package cuda

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// The driver copies ordinary memory through one pinned buffer on one thread,
// which is far slower than the bus. Here several threads each fill one pinned
// chunk while their other is in flight.
const (
	chunkSize    = 4 << 20
	maxLanes     = 12 // 96 MiB in all
	bytesPerLane = 256 << 10
	bounceSize   = 256 << 10 // up to this, a copy is one piece on the calling thread

	// A lane takes milliseconds to make. A copy of this much for each repays that; smaller ones must first be seen to recur.
	worthALane = 2 << 20
	recurring  = 8

	linger = 200 * time.Microsecond
)

type lane struct {
	stream cu.Stream
	chunks [2][]byte
	done   [2]cu.Event

	job     atomic.Pointer[transfer]
	serving atomic.Bool
}

// A transfer hands out the pieces of one copy.
type transfer struct {
	host    []byte
	device  cu.DevicePtr
	piece   int
	run     func(*lane, *transfer) error
	failure atomic.Pointer[error]
	next    atomic.Int64
	active  atomic.Int32 // threads that may have a piece
}

func (t *transfer) take() (host []byte, device cu.DevicePtr) {
	start := min(int(t.next.Add(int64(t.piece)))-t.piece, len(t.host))
	return t.host[start:min(start+t.piece, len(t.host))], t.device + cu.DevicePtr(start)
}

// lanesFor returns the lanes to copy host with, making them on first use. It returns nil if the driver should do the copy.
func (d *device) lanesFor(host []byte) []*lane {
	if len(host) <= bounceSize || d.Pinned(host) {
		return nil
	}
	perLane := bytesPerLane
	if d.copies++; d.copies < recurring {
		perLane = worthALane
	}
	want := min(len(host)/perLane, maxLanes, runtime.GOMAXPROCS(0))
	if len(d.lanes) < want {
		defer d.nearby.Enter()() // memory comes from beside the CPU that asks for it
	}
	for len(d.lanes) < want {
		l, err := newLane()
		if err != nil {
			break // pinned memory is short: do with fewer
		}
		d.lanes = append(d.lanes, l)
	}
	if want = min(want, len(d.lanes)); want == 0 {
		return nil
	}
	return d.lanes[:want]
}

func newLane() (*lane, error) {
	pinned, err := cu.MemAllocHost(2 * chunkSize)
	if err != nil {
		return nil, err
	}
	l := &lane{chunks: [2][]byte{pinned[:chunkSize], pinned[chunkSize:]}}
	l.stream, err = cu.StreamCreate(cu.StreamNonBlocking)
	for i := 0; i < len(l.done) && err == nil; i++ {
		l.done[i], err = cu.EventCreate(cu.EventDisableTiming)
	}
	return l, err
}

func (d *device) staged(lanes []*lane, host []byte, address cu.DevicePtr, run func(*lane, *transfer) error) error {
	if err := cu.CtxSynchronize(); err != nil {
		return err
	}
	const unit = 64 << 10
	t := &transfer{host: host, device: address, run: run, piece: min((len(host)/len(lanes)/2+unit-1)&^(unit-1), chunkSize)}
	for _, l := range lanes[1:] {
		if l.job.Store(t); l.serving.CompareAndSwap(false, true) {
			go d.serve(l)
		}
	}
	leave := d.nearby.Enter()
	d.work(lanes[0], t)
	leave()
	// To sleep and be woken would take longer than the others need. After an error, they get no more.
	for t.next.Add(int64(len(host))); t.active.Load() > 0; {
		runtime.Gosched()
	}
	if err := t.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// serve stays a moment after a copy, as waking a thread for the next takes as long as copying a megabyte.
func (d *device) serve(l *lane) {
	defer d.nearby.Enter()()
	for {
		for last := time.Now(); time.Since(last) < linger; {
			if l.job.Load() != nil {
				d.work(l, l.job.Swap(nil))
				last = time.Now()
			}
		}
		if l.serving.Store(false); l.job.Load() == nil || !l.serving.CompareAndSwap(false, true) {
			return
		}
	}
}

func (d *device) work(l *lane, t *transfer) {
	t.active.Add(1)
	defer t.active.Add(-1)
	if int(t.next.Load()) >= len(t.host) {
		return // a thread that comes too late is not waited for
	}
	if err := d.context.Do(func() error { return t.run(l, t) }); err != nil {
		t.failure.Store(&err)
	}
}

func (l *lane) send(dst, src cu.DevicePtr, size, chunk int) error {
	if err := cu.MemcpyAsync(dst, src, size, l.stream); err != nil {
		return err
	}
	return cu.EventRecord(l.done[chunk], l.stream)
}

func (l *lane) upload(t *transfer) error {
	for chunk := 0; ; chunk ^= 1 {
		host, device := t.take()
		if len(host) == 0 {
			return cu.StreamSynchronize(l.stream)
		}
		if err := cu.EventSynchronize(l.done[chunk]); err != nil {
			return err
		}
		copy(l.chunks[chunk], host)
		if err := l.send(device, cu.HostPtr(l.chunks[chunk]), len(host), chunk); err != nil {
			return err
		}
	}
}

func (l *lane) download(t *transfer) error {
	var arriving []byte // in the other chunk
	for chunk := 0; ; chunk ^= 1 {
		host, device := t.take()
		if len(host) > 0 {
			if err := l.send(cu.HostPtr(l.chunks[chunk]), device, len(host), chunk); err != nil {
				return err
			}
		}
		if err := cu.EventSynchronize(l.done[chunk^1]); err != nil {
			return err
		}
		copy(arriving, l.chunks[chunk^1])
		if arriving = host; len(host) == 0 {
			return nil
		}
	}
}
