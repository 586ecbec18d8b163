package cpu

import (
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// A vector holds one value for each thread of a block: an integer extended to 64 bits, a float's bits, or an address.
type vector = []uint64

// lanes lists, in order, the threads that are running a statement.
type lanes = []int32

// A block is a kernel compiled to closures, with the state of one block of threads. Each core has its own.
type block struct {
	kernel        *kernel.Func
	lanes         int
	dynamicShared int
	body          step
	all           lanes

	registers   map[*kernel.Var]vector
	offsets     map[*kernel.Var]int // of variables in memory: in the shared memory, or in each thread's own
	constants   map[uint64]vector
	coordinates [kernel.Coordinates]vector
	temps       []vector
	lists       []lanes
	labels      map[*kernel.Block]int32
	private     []byte
	privateSize int
	shared      []byte
	races       *raceDetector
	sites       []kernel.Pos
	messages    []*kernel.Message

	run      *run
	index    [3]int
	parked   []int32 // for each thread, the label of the block it has left, or 0
	skipped  []site  // for each thread, a barrier that went on without it
	owing    bool    // some thread has skipped one
	log      []uint64
	fault    *kernel.Fault
	patience int
}

func newBlock(k *kernel.Func, threads, dynamicShared int) *block {
	b := &block{
		kernel: k, lanes: threads, dynamicShared: dynamicShared, all: make(lanes, threads),
		registers: map[*kernel.Var]vector{}, offsets: map[*kernel.Var]int{}, constants: map[uint64]vector{},
		labels: map[*kernel.Block]int32{}, parked: make([]int32, threads), skipped: make([]site, threads),
	}
	for i := range b.all {
		b.all[i] = int32(i)
	}
	size, grain := (dynamicShared+7)&^7, 8
	for _, v := range k.Shared {
		b.offsets[v], grain = size, min(grain, smallestPart(v.Type))
		size += (v.Type.Size + 7) &^ 7
	}
	for _, param := range k.Params {
		if param.Kind == kernel.SharedMemory {
			grain = min(grain, smallestPart(param.Var.Type.Elem))
		}
	}
	b.shared = aligned(size)
	b.races = newRaceDetector(b, grain)
	b.body = b.statement(k.Body, 0)
	for _, param := range k.Params {
		if param.Var.InMemory() {
			b.privateOffset(param.Var)
		}
	}
	b.private = aligned(b.privateSize * threads)
	return b
}

func aligned(size int) []byte { return driver.Bytes(make([]uint64, size/8+1))[:size] }

func address(memory []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) }

// at turns an address back into a pointer. What it points to is kept alive elsewhere, and does not move.
func at(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

func fill(v vector, value uint64) {
	for i := range v {
		v[i] = value
	}
}

// begin sets what is the same for every block of a launch.
func (b *block) begin(r *run) {
	b.run = r
	for i, param := range b.kernel.Params {
		switch arg := r.Args[i]; {
		case param.Kind == kernel.Buffer:
			fill(b.register(param.Var), address(arg.Memory.(*hostMemory).bytes)+uint64(arg.Offset))
		case param.Kind == kernel.SharedMemory:
			fill(b.register(param.Var), address(b.shared)+uint64(arg.Offset))
		case param.Var.InMemory():
			for lane := range b.lanes {
				copy(b.private[lane*b.privateSize+b.offsets[param.Var]:], arg.Value)
			}
		default:
			var bits uint64
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), arg.Value)
			fill(b.register(param.Var), param.Var.Type.Wrap(bits))
		}
		if param.Len != nil {
			fill(b.register(param.Len), uint64(r.Args[i].Bytes/param.Var.Type.Elem.Size))
		}
	}
	for axis := range 3 {
		fill(b.coordinates[kernel.BlockDim+axis], uint64(r.Block[axis]))
		fill(b.coordinates[kernel.GridDim+axis], uint64(r.Grid[axis]))
		for lane := range b.coordinates[kernel.ThreadIdx+axis] {
			b.coordinates[kernel.ThreadIdx+axis][lane] = uint64(b.thread(int32(lane))[axis])
		}
	}
}

func split(index int64, size [3]int) [3]int {
	x, y := int64(size[0]), int64(size[1])
	return [3]int{int(index % x), int(index / x % y), int(index / x / y)}
}

func (b *block) thread(lane int32) [3]int { return split(int64(lane), b.run.Block) }

// abandon ends a block at once.
type abandon struct{}

func (b *block) runBlock(index int64) {
	b.index, b.log, b.fault, b.owing, b.patience = split(index, b.run.Grid), nil, nil, false, 1<<16
	for axis, at := range b.index {
		fill(b.coordinates[kernel.BlockIdx+axis], uint64(at))
		for lane := range b.coordinates[axis] {
			b.coordinates[axis][lane] = uint64(at*b.run.Block[axis]) + b.coordinates[kernel.ThreadIdx+axis][lane]
		}
	}
	clear(b.shared)
	clear(b.parked)
	clear(b.skipped)
	if w := b.run.traffic; w != nil {
		w.beginBlock()
	}
	b.races.barrier()
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	b.body(b.all)
}

// poll is called once in each iteration of a loop.
func (b *block) poll() {
	if b.run.failed.Load() {
		b.patience--
	}
	if b.run.stopped.Load() || b.patience < 0 {
		panic(abandon{})
	}
}

// record notes the block's first fault.
func (b *block) record(lane int32, pos site, text string) {
	if b.fault == nil {
		b.fault = &kernel.Fault{Kernel: b.kernel.Name, Pos: b.sites[pos-1], Text: text, Block: b.index, Thread: b.thread(lane)}
		b.run.failed.Store(true)
	}
}

// A site is the number of a position in the kernel, from 1. The race checks keep many.
type site int32

func (b *block) site(pos kernel.Pos) site {
	b.sites = append(b.sites, pos)
	return site(len(b.sites))
}

func (b *block) register(v *kernel.Var) vector {
	if b.registers[v] == nil {
		b.registers[v] = make(vector, b.lanes)
	}
	return b.registers[v]
}

func (b *block) privateOffset(v *kernel.Var) int {
	if _, ok := b.offsets[v]; !ok {
		b.offsets[v] = b.privateSize
		b.privateSize += (v.Type.Size + 7) &^ 7
	}
	return b.offsets[v]
}

func (b *block) constant(bits uint64) vector {
	if b.constants[bits] == nil {
		b.constants[bits] = make(vector, b.lanes)
		fill(b.constants[bits], bits)
	}
	return b.constants[bits]
}

func (b *block) coordinate(index int) vector {
	if index < kernel.ThreadIdx {
		b.coordinate(kernel.ThreadIdx + index)
	}
	if b.coordinates[index] == nil {
		b.coordinates[index] = make(vector, b.lanes)
	}
	return b.coordinates[index]
}

// temp returns the vector for intermediate results at one depth of an expression.
func (b *block) temp(depth int) vector {
	for len(b.temps) <= depth {
		b.temps = append(b.temps, make(vector, b.lanes))
	}
	return b.temps[depth]
}

// list returns room for a list of threads, for one use at one depth of nesting.
func (b *block) list(depth, use int) lanes {
	for len(b.lists) <= 3*depth+use {
		b.lists = append(b.lists, make(lanes, 0, b.lanes))
	}
	return b.lists[3*depth+use]
}
