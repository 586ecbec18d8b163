package pool

import (
	"github.com/google/btree"

	"github.com/gpush/gpush/driver"
)

// holes indexes the free stretches of all slabs. No two of one slab are adjacent.
type holes struct {
	byAddress *btree.BTreeG[driver.Extent]
	bySize    *btree.BTreeG[driver.Extent] // only those that can be allocated from
}

const degree = 16

func newHoles() holes { return holes{btree.NewG(degree, isLower), btree.NewG(degree, isSmaller)} }

func isLower(a, b driver.Extent) bool   { return a.Base < b.Base }
func isSmaller(a, b driver.Extent) bool { return a.Size < b.Size || a.Size == b.Size && isLower(a, b) }

func between(start, end uintptr) driver.Extent {
	return driver.Extent{Base: start, Size: int(end - start)}
}

func (h holes) add(hole driver.Extent, usable bool) {
	if hole.Size == 0 {
		return
	}
	h.byAddress.ReplaceOrInsert(hole)
	if usable {
		h.bySize.ReplaceOrInsert(hole)
	}
}

func (h holes) remove(hole driver.Extent) {
	h.byAddress.Delete(hole)
	h.bySize.Delete(hole)
}

// merge adds a hole, joined with its neighbours in the same slab.
func (h holes) merge(hole, slab driver.Extent, usable bool) {
	if next, ok := h.byAddress.Get(driver.Extent{Base: hole.End()}); ok && slab.Contains(next) {
		h.remove(next)
		hole.Size += next.Size
	}
	if previous, ok := h.atOrBefore(hole.Base); ok && previous.End() == hole.Base && slab.Contains(previous) {
		h.remove(previous)
		hole = between(previous.Base, hole.End())
	}
	h.add(hole, usable)
}

// smallest returns the smallest hole that has room for size bytes.
func (h holes) smallest(size int) (hole driver.Extent, found bool) {
	h.bySize.AscendGreaterOrEqual(driver.Extent{Size: size}, func(first driver.Extent) bool {
		hole, found = first, true
		return false
	})
	return hole, found
}

// atOrBefore returns the last hole that does not start after address.
func (h holes) atOrBefore(address uintptr) (hole driver.Extent, found bool) {
	h.byAddress.DescendLessOrEqual(driver.Extent{Base: address}, func(first driver.Extent) bool {
		hole, found = first, true
		return false
	})
	return hole, found
}

// in returns the holes of a slab, in order.
func (h holes) in(slab driver.Extent) (all []driver.Extent) {
	h.byAddress.AscendRange(slab, driver.Extent{Base: slab.End()}, func(hole driver.Extent) bool {
		all = append(all, hole)
		return true
	})
	return all
}

// atLeast returns the holes that have room for size bytes.
func (h holes) atLeast(size int) (all []driver.Extent) {
	h.bySize.AscendGreaterOrEqual(driver.Extent{Size: size}, func(hole driver.Extent) bool {
		all = append(all, hole)
		return true
	})
	return all
}
