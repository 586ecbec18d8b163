package cuda

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// The driver copies ordinary memory through one pinned buffer on one thread,
// which is far slower than the bus. Here several threads each fill one pinned
// chunk while their other is in flight.
const (
	chunkSize    = 4 << 20
	maxLanes     = 12 // 96 MiB in all
	bytesPerLane = 2 << 20
	minStaged    = 4 << 20
)

type lane struct {
	stream cu.Stream
	chunks [2][]byte
	done   [2]cu.Event
}

// A transfer hands out the pieces of one copy.
type transfer struct {
	host   []byte
	device cu.DevicePtr
	piece  int
	next   atomic.Int64
}

func (t *transfer) take() (host []byte, device cu.DevicePtr) {
	start := min(int(t.next.Add(int64(t.piece)))-t.piece, len(t.host))
	return t.host[start:min(start+t.piece, len(t.host))], t.device + cu.DevicePtr(start)
}

// lanesFor returns the lanes to copy host with, making them on first use. It returns nil if the driver should do the copy.
func (d *device) lanesFor(host []byte) []*lane {
	if len(host) < minStaged || d.Pinned(host) {
		return nil
	}
	want := min(len(host)/bytesPerLane, maxLanes, runtime.GOMAXPROCS(0))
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
	if len(d.lanes) == 0 {
		return nil
	}
	return d.lanes[:min(want, len(d.lanes))]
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
	t := &transfer{host: host, device: address, piece: min(len(host)/len(lanes)/4&^(64<<10-1)+64<<10, chunkSize)}
	errs := make([]error, len(lanes))
	var wg sync.WaitGroup
	work := func(i int) {
		defer d.nearby.Enter()()
		errs[i] = d.context.Do(func() error { return run(lanes[i], t) })
	}
	for i := 1; i < len(lanes); i++ {
		wg.Go(func() { work(i) })
	}
	work(0)
	wg.Wait()
	return errors.Join(errs...)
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
