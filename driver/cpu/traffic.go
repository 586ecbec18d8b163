package cpu

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// A trafficWatch counts a launch's accesses to buffers and finds races among them. Its blocks run one after
// another, so an access conflicts with those of every earlier block, and of its own since the last barrier.
type trafficWatch struct {
	*driver.Traffic
	shift  int // from an address to its cell
	pages  map[uint64]*[pageCells]witnesses
	starts []uint32 // the epoch at which each block began
	epoch  uint32
	full   bool
}

const (
	pageCells = 1024
	maxPages  = 16 << 10 // 768 MiB
)

// witnesses holds, for each kind of access, an earlier block's if there was one, or else two threads' of the latest epoch.
type witnesses [3]struct {
	epoch uint32
	lanes [2]uint16 // from 1
	pos   [2]site
}

func newTrafficWatch(k *kernel.Func, traffic *driver.Traffic) *trafficWatch {
	grain := 8
	for _, param := range k.Params {
		if param.Kind == kernel.Buffer {
			grain = min(grain, smallestPart(param.Var.Type.Elem))
		}
	}
	return &trafficWatch{Traffic: traffic, shift: bits.TrailingZeros(uint(grain)), pages: map[uint64]*[pageCells]witnesses{}}
}

func (w *trafficWatch) beginBlock() { w.starts = append(w.starts, w.epoch+1) }

func (w *trafficWatch) cell(b *block, i uint64) *witnesses {
	if w.pages[i/pageCells] == nil {
		if len(w.pages) == maxPages {
			if !w.full {
				fmt.Fprintf(b.run.host.Stderr, "kernel %s: races are looked for only in the first %d million values that it touches\n", b.kernel.Name, maxPages*pageCells/1_000_000)
			}
			w.full = true
			return &witnesses{}
		}
		w.pages[i/pageCells] = new([pageCells]witnesses)
	}
	return &w.pages[i/pageCells][i%pageCells]
}

func (w *trafficWatch) touch(b *block, active lanes, addresses vector, size int, pos site, kind access) {
	for _, l := range active {
		if addresses[l]-address(b.shared) < uint64(len(b.shared)) || addresses[l]-address(b.private) < uint64(len(b.private)) {
			continue
		}
		if kind != writes {
			w.Reads, w.Bytes = w.Reads+1, w.Bytes+int64(size)
		}
		if kind != reads {
			w.Writes, w.Bytes = w.Writes+1, w.Bytes+int64(size)
		}
		for i := range uint64(size >> w.shift) {
			w.note(b, w.cell(b, addresses[l]>>w.shift+i), l, pos, kind)
		}
	}
}

func (w *trafficWatch) note(b *block, c *witnesses, lane int32, pos site, kind access) {
	me, start := uint16(lane+1), w.starts[len(w.starts)-1]
	for earlier, seen := range c {
		if seen.epoch == 0 || access(earlier) == kind && kind != writes {
			continue
		}
		if seen.epoch < start {
			index, exact := slices.BinarySearch(w.starts, seen.epoch)
			if !exact {
				index--
			}
			other := fmt.Sprintf("thread %s of block %s", b.threadName(seen.lanes[0]), kernel.FormatIndex(split(int64(index), b.run.Grid)))
			b.race("a buffer", lane, pos, kind, other, seen.pos[0], access(earlier), "and blocks run in no order")
		} else if which := otherThan(me, seen.lanes); seen.epoch == w.epoch && which >= 0 {
			b.race("a buffer", lane, pos, kind, "thread "+b.threadName(seen.lanes[which]), seen.pos[which], access(earlier), noBarrier)
		}
	}
	switch seen := &c[kind]; {
	case seen.epoch != 0 && seen.epoch < start:
	case seen.epoch != w.epoch:
		seen.epoch, seen.lanes, seen.pos[0] = w.epoch, [2]uint16{me}, pos
	case seen.lanes[0] != me:
		seen.lanes[1], seen.pos[1] = me, pos
	}
}
