package cuda

import (
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// guardSource fills one guard, or compares several with their patterns. blockIdx.y says which.
const guardSource = `
typedef unsigned long long word;
struct Guard { char *start; word bytes, pattern; unsigned before, after; };
struct Guards { Guard all[96]; };

template <class T> __device__ void visit(T *at, T want, unsigned *damaged) {
	if (!damaged) *at = want;
	else if (*at != want) *damaged = 1;
}

__device__ void sweep(const Guard &g, unsigned *damaged) {
	unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x, ragged = -g.bytes % 8;
	if (thread < ragged) visit(g.start + g.bytes + thread, (char)(g.pattern >> 8 * (8 - ragged + thread)), damaged);
	for (unsigned i = thread; i < g.before / 8; i += threads) visit((word *)(g.start - g.before) + i, g.pattern, damaged);
	for (unsigned i = thread; i < g.after / 8; i += threads) visit((word *)(g.start + g.bytes + ragged) + i, g.pattern, damaged);
}

extern "C" __global__ void gpush_fill_guard(Guard g) { sweep(g, 0); }
extern "C" __global__ void gpush_check_guards(Guards g, unsigned *damaged) { sweep(g.all[blockIdx.y], damaged); }
`

const (
	guardsAtOnce = 96 // which fit in a kernel's parameters
	guardBlocks  = 16
)

// A guardRecord is guardSource's Guard.
type guardRecord struct {
	start          cu.DevicePtr
	bytes, pattern uint64
	before, after  uint32
}

func recordOf(g driver.Guard) guardRecord {
	m := g.Memory.(*memory)
	return guardRecord{m.base, uint64(g.Bytes), g.Pattern, uint32(m.block.Before), uint32(m.block.After)}
}

type guardKernels struct {
	fill, check *function
	stream      *stream // for checks, which must not wait for other streams
}

// loadGuardKernels is called with the first module, since loading code waits for the whole device.
// Without a compiler there are none, and guards are copied instead.
func (d *device) loadGuardKernels() error {
	if d.guards != nil || driver.UnderChecker() {
		return nil
	}
	c, err := CompileGenerated(guardSource, d.arch)
	if err != nil {
		return nil
	}
	code, err := d.load(c.CUBIN, c.PTX)
	if err != nil {
		return err
	}
	k := &guardKernels{}
	if k.fill, err = code.function("gpush_fill_guard"); err != nil {
		return err
	} else if k.check, err = code.function("gpush_check_guards"); err != nil {
		return err
	} else if k.stream, err = d.newStream(cu.StreamNonBlocking); err != nil {
		return err
	}
	d.guards = k
	return nil
}

func sweepOf(guards int, on driver.Stream, args ...driver.Arg) *driver.Launch {
	return &driver.Launch{Grid: [3]int{guardBlocks, guards, 1}, Block: [3]int{256, 1, 1}, Args: args, Stream: on}
}

// Arm implements driver.Guardian.
func (d *device) Arm(g driver.Guard, on driver.Stream) error {
	if d.guards == nil {
		return g.Fill()
	}
	d.launches.Waited() // a new buffer is no sign of a burst: the call that makes the next one would wait for the queue
	return d.guards.fill.Launch(sweepOf(1, on, driver.Arg{Value: driver.Bytes([]guardRecord{recordOf(g)})}))
}

// Intact implements driver.Guardian.
func (d *device) Intact(guards []driver.Guard) (bool, error) {
	if d.guards == nil {
		return false, nil
	}
	damaged := (*uint32)(unsafe.Pointer(&d.bounce[0]))
	*damaged = 0
	flag := driver.Arg{Value: driver.Bytes([]cu.DevicePtr{cu.HostPtr(d.bounce)})}
	records := make([]guardRecord, guardsAtOnce)
	for batch := range slices.Chunk(guards, guardsAtOnce) {
		for i, g := range batch {
			records[i] = recordOf(g)
		}
		if err := d.guards.check.Launch(sweepOf(len(batch), d.guards.stream, driver.Arg{Value: driver.Bytes(records)}, flag)); err != nil {
			return false, err
		}
	}
	err := d.wait(func() error { return cu.StreamSynchronize(d.guards.stream.handle) })
	return *damaged == 0, err
}
