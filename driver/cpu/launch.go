package cpu

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/c"
)

type function struct {
	host   driver.Host
	source *kernel.Func
	kernel *kernel.Lowered
	idle   sync.Pool // of *block
}

// Load implements driver.Device. It proves only what is true of every launch.
func (d *device) Load(k *kernel.Func) (driver.Function, error) {
	lowered, err := kernel.Lower(k, kernel.Target{Simulated: true}, kernel.Options{})
	return &function{host: d.host, source: k, kernel: lowered}, err
}

// Inspect implements driver.Inspector. The C is what a CUDA device would get.
func (f *function) Inspect() (driver.Code, error) {
	lowered, err := kernel.Lower(f.source, c.CUDA.Target, kernel.Options{})
	if err != nil {
		return driver.Code{}, err
	}
	program, err := c.Print(lowered, c.CUDA, nil)
	return driver.Code{Attributes: f.Attributes(), C: program.Source, Checks: f.kernel.Checks}, err
}

func (f *function) Attributes() driver.Attributes {
	return driver.Attributes{MaxThreads: limits.Threads, SafeThreads: limits.Threads, Shared: f.kernel.StaticShared()}
}

// A run is one launch, shared by the cores.
type run struct {
	*driver.Launch
	host    driver.Host
	blocks  int64
	next    atomic.Int64
	stopped atomic.Bool
	failed  atomic.Bool // a block has failed; those still running may be waiting for it
	logged  atomic.Int64
	traffic *trafficWatch

	mu       sync.Mutex
	outcomes []outcome
}

// An outcome is what one block printed, and how it failed.
type outcome struct {
	block    int64
	log      []uint64
	messages []*kernel.Message // every block numbers them alike
	fault    *kernel.Fault
}

func (f *function) Launch(l *driver.Launch) error {
	r := &run{Launch: l, host: f.host, blocks: int64(l.Grid[0]) * int64(l.Grid[1]) * int64(l.Grid[2])}
	defer context.AfterFunc(l.Context, func() { r.stopped.Store(true) })()
	cores := int64(runtime.GOMAXPROCS(0))
	if l.Traffic != nil {
		r.traffic, cores = newTrafficWatch(f.kernel.Func, l.Traffic), 1
	}
	var wg sync.WaitGroup
	for range min(cores, r.blocks) - 1 {
		wg.Go(func() { f.work(r) })
	}
	f.work(r)
	wg.Wait()

	// In the order of the blocks, so that a kernel prints and fails the same way each time.
	slices.SortFunc(r.outcomes, func(a, b outcome) int { return cmp.Compare(a.block, b.block) })
	var log []uint64
	var fault *kernel.Fault
	for _, o := range r.outcomes {
		log, fault = append(log, o.log...), cmp.Or(fault, o.fault)
	}
	if log != nil {
		f.host.Print(log, func(number uint64) *kernel.Message { return r.outcomes[0].messages[number] })
	}
	if fault != nil {
		return fault
	}
	return l.Context.Err()
}

func (f *function) work(r *run) {
	lanes := r.Block[0] * r.Block[1] * r.Block[2]
	b, _ := f.idle.Get().(*block)
	if b == nil || b.lanes != lanes || b.dynamicShared != r.Shared {
		b = newBlock(f.kernel.Func, lanes, r.Shared)
	}
	b.begin(r)
	for index := r.next.Add(1) - 1; index < r.blocks && !r.stopped.Load(); index = r.next.Add(1) - 1 {
		if b.runBlock(index); b.log != nil || b.fault != nil {
			r.mu.Lock()
			r.outcomes = append(r.outcomes, outcome{index, b.log, b.messages, b.fault})
			r.mu.Unlock()
		}
		if b.fault != nil {
			r.next.Store(r.blocks)
			r.failed.Store(true)
		}
	}
	b.run = nil
	f.idle.Put(b)
}
