package cpu

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
)

type access int

const (
	reads access = iota
	writes
	updates // atomically
)

// A raceDetector finds two threads that touch the same shared memory between
// two barriers, unless both only read or both are atomic. It goes by the
// accesses, so it does not matter whether the numbers came out right.
type raceDetector struct {
	block *block
	shift int // from an offset to its cell
	cells []cell
	epoch uint64
}

// A cell remembers, for each kind of access, two different threads that made it in this epoch.
type cell struct {
	epoch uint64
	lanes [3][2]uint16 // from 1
	pos   [3][2]site
}

func newRaceDetector(b *block, grain int) *raceDetector {
	return &raceDetector{block: b, shift: bits.TrailingZeros(uint(grain)), cells: make([]cell, len(b.shared)/grain)}
}

func smallestPart(t *kernel.Type) int {
	if t.Kind == kernel.Array {
		return smallestPart(t.Elem)
	}
	size := 8
	if t.Kind != kernel.Struct {
		size = t.Size
	}
	for _, f := range t.Fields {
		size = min(size, smallestPart(f.Type))
	}
	return size
}

func (d *raceDetector) barrier() {
	if d.epoch++; d.block.run.traffic != nil {
		d.block.run.traffic.epoch++
	}
}

func (d *raceDetector) touch(active lanes, addresses vector, size int, pos site, kind access) {
	base, count := address(d.block.shared), uint64(size>>d.shift)
	for _, l := range active {
		first := (addresses[l] - base) >> d.shift
		if first >= uint64(len(d.cells)) {
			continue // the pointer is into a buffer this time
		}
		me := uint16(l + 1)
		for i := first; i < first+count; i++ {
			c := &d.cells[i]
			if c.epoch != d.epoch {
				c.epoch, c.lanes = d.epoch, [3][2]uint16{}
			}
			for other := range c.lanes {
				if seen := c.lanes[other]; seen[0] != 0 && (access(other) != kind || kind == writes) && (seen[0] != me || seen[1] != 0) {
					which := otherThan(me, seen)
					d.block.race("shared memory", l, pos, kind, "thread "+d.block.threadName(seen[which]), c.pos[other][which], access(other), noBarrier)
				}
			}
			if seen := &c.lanes[kind]; seen[0] == 0 {
				seen[0], c.pos[kind][0] = me, pos
			} else if seen[0] != me && seen[1] == 0 {
				seen[1], c.pos[kind][1] = me, pos
			}
		}
	}
}

// otherThan returns which of two witnesses is another thread, or -1.
func otherThan(me uint16, lanes [2]uint16) int {
	return slices.IndexFunc(lanes[:], func(lane uint16) bool { return lane != 0 && lane != me })
}

func (b *block) threadName(witness uint16) string {
	return kernel.FormatIndex(b.thread(int32(witness - 1)))
}

const noBarrier = "with no t.Sync() between"

// race ends the block.
func (b *block) race(memory string, lane int32, pos site, kind access, other string, otherPos site, earlier access, why string) {
	if b.fault == nil {
		b.record(lane, pos, fmt.Sprintf("data race on %s: thread %s %s what %s %s, %s", memory, kernel.FormatIndex(b.thread(lane)),
			[...]string{"reads", "writes", "atomically updates"}[kind], other, [...]string{"read", "wrote", "atomically updated"}[earlier], why))
		b.fault.Other, b.fault.OtherText = b.sites[otherPos-1], "the access by "+other
	}
	panic(abandon{})
}
