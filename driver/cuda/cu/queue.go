package cu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Queue takes launches from one goroutine at a time. During a burst of them, a thread of its own calls
// the driver, so the caller's loop runs meanwhile. Every other call of this package first waits for it to catch up.
type Queue struct {
	context Context
	slots   [256]slot
	direct  direct
	streak  int
	last    time.Duration // since epoch
	roomTo  uint64        // as far as given is known to be able to go

	_       [64]byte // the two threads write to cache lines of their own
	given   atomic.Uint64
	_       [64]byte
	sent    atomic.Uint64
	_       [64]byte
	running atomic.Bool
	failure atomic.Pointer[error]
}

type slot struct {
	launcher launcher
	room     [48]uint64 // the launcher's pointers, and the arguments right after them: the other thread fetches few lines
}

const (
	burstLength = 16
	stride      = 32                    // launches between the times that the threads tell each other of progress, while both are busy
	burstGap    = 25 * time.Microsecond // between launches; the thread waits twice as long for more
)

var (
	epoch    = time.Now()
	queuesMu sync.Mutex
	queues   atomic.Pointer[[]*Queue]
	canShare = runtime.GOMAXPROCS(0) > 2
)

// NewQueue returns a queue for launches in c.
func (c Context) NewQueue() *Queue {
	q := &Queue{context: c}
	queuesMu.Lock()
	defer queuesMu.Unlock()
	all := []*Queue{q}
	if earlier := queues.Load(); earlier != nil {
		all = append(all, *earlier...)
	}
	queues.Store(&all)
	return q
}

// catchUp returns when the driver has every launch that was queued.
func catchUp() {
	if all := queues.Load(); all != nil {
		for _, q := range *all {
			q.await(q.given.Load())
		}
	}
}

// await spins at first. If that is not enough, the driver's own queue is full of long kernels.
func (q *Queue) await(sent uint64) {
	for spins := 0; q.sent.Load() < sent; spins++ {
		if spins > 1<<20 {
			time.Sleep(50 * time.Microsecond)
		}
	}
}

// Err returns, once, why a queued launch was refused. Those after it were dropped.
func (q *Queue) Err() error {
	if q.failure.Load() == nil {
		return nil
	}
	q.await(q.given.Load())
	return *q.failure.Swap(nil)
}

// Waited ends a burst: a launch that is about to be waited for is best made at once.
func (q *Queue) Waited() { q.streak = 0 }

// Launch is cuLaunchKernel, with the bytes of each argument.
func (q *Queue) Launch(f Function, grid, block [3]int, sharedBytes int, s Stream, args [][]byte) error {
	if err := q.Err(); err != nil {
		return err
	}
	now := time.Since(epoch)
	if q.streak++; now-q.last > burstGap && q.sent.Load() == q.given.Load() {
		q.streak = 0
	}
	q.last = now
	if q.streak >= burstLength && canShare && q.enqueue(f, grid, block, sharedBytes, s, args) {
		return nil
	}
	return q.direct.launch(launchKernel, q.context, f, grid, block, sharedBytes, s, args)
}

// LaunchCooperative is Launch for cuLaunchCooperativeKernel. It is never queued.
func (q *Queue) LaunchCooperative(f Function, grid, block [3]int, sharedBytes int, s Stream, args [][]byte) error {
	return q.direct.launch(launchCooperativeKernel, q.context, f, grid, block, sharedBytes, s, args)
}

// enqueue reports false if the arguments do not fit.
func (q *Queue) enqueue(f Function, grid, block [3]int, sharedBytes int, s Stream, args [][]byte) bool {
	n := q.given.Load()
	if size := uint64(len(q.slots)); n >= q.roomTo {
		q.await(max(n+stride, size) - size)
		q.roomTo = q.sent.Load() + size
	}
	slot, used := &q.slots[n%uint64(len(q.slots))], len(args)
	for i, arg := range args {
		words := (len(arg) + 7) / 8
		if used+max(1, words) > len(slot.room) {
			return false
		}
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&slot.room[used])), len(arg)), arg)
		slot.room[i], used = uint64(uintptr(unsafe.Pointer(&slot.room[used]))), used+words
	}
	slot.launcher.set(f, grid, block, sharedBytes, s, unsafe.Pointer(&slot.room))
	if q.given.Store(n + 1); !q.running.Load() && q.running.CompareAndSwap(false, true) {
		go q.serve()
	}
	return true
}

func (q *Queue) serve() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	unbound := q.context.bind()
	for n := q.sent.Load(); q.more(n); q.sent.Store(n) {
		for end := min(q.given.Load(), n+stride); n < end; n++ {
			err := unbound
			if err == nil && q.failure.Load() == nil {
				err = q.slots[n%uint64(len(q.slots))].launcher.launch(launchKernel)
			}
			if err != nil {
				q.failure.Store(new(err))
			}
		}
	}
}

// more waits a moment for launch n, and reports false if the thread is to stop.
func (q *Queue) more(n uint64) bool {
	if q.given.Load() > n {
		return true
	}
	for began := time.Now(); time.Since(began) < 2*burstGap; {
		if q.given.Load() > n {
			return true
		}
	}
	q.running.Store(false)
	if q.given.Load() == n || !q.running.CompareAndSwap(false, true) {
		return false
	}
	if q.sent.Load() != n { // another thread came and went in between
		go q.serve()
		return false
	}
	return true
}
