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
	slots   [64]slot
	direct  launcher
	streak  int
	last    time.Duration // since epoch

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
	words    [32]uint64 // the arguments
}

const (
	burstLength = 16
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
	q.direct.point(args)
	q.direct.set(f, grid, block, sharedBytes, s)
	return q.direct.launchIn(q.context)
}

// enqueue reports false if the arguments do not fit.
func (q *Queue) enqueue(f Function, grid, block [3]int, sharedBytes int, s Stream, args [][]byte) bool {
	n := q.given.Load()
	if n >= uint64(len(q.slots)) {
		q.await(n - uint64(len(q.slots)) + 1)
	}
	slot, used := &q.slots[n%uint64(len(q.slots))], 0
	slot.launcher.params = slot.launcher.params[:0]
	for _, arg := range args {
		words := len(arg)/8 + min(1, len(arg)%8)
		if used+max(1, words) > len(slot.words) {
			return false
		}
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&slot.words[used])), len(arg)), arg)
		slot.launcher.params, used = append(slot.launcher.params, unsafe.Pointer(&slot.words[used])), used+words
	}
	slot.launcher.set(f, grid, block, sharedBytes, s)
	if q.given.Store(n + 1); !q.running.Load() && q.running.CompareAndSwap(false, true) {
		go q.serve()
	}
	return true
}

func (q *Queue) serve() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	unbound := q.context.bind()
	for n := q.sent.Load(); q.more(n); n++ {
		err := unbound
		if err == nil && q.failure.Load() == nil {
			err = q.slots[n%uint64(len(q.slots))].launcher.launch()
		}
		if err != nil {
			q.failure.Store(new(err))
		}
		q.sent.Store(n + 1)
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
