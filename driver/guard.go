package driver

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Kernels written in C do not check their indexes, so an allocation has a margin on each side that belongs to nothing else.
// Before such a kernel first gets the allocation, its margins are filled with a pattern. A change there is an overrun.

// Margined is a Memory with margins. Its Read and Write reach them, at offsets below 0 and from its size on.
type Margined interface {
	Memory
	Margins() Margins
}

// Margins are the sizes of an allocation's margins, in bytes. Before, and After plus the allocation's size, are multiples of 8.
type Margins struct {
	Before, After int
	Spare         int // further on, and not watched: it only keeps a long overrun from the next allocation
}

// Total is the memory that the margins take.
func (m Margins) Total() int { return m.Before + m.After + m.Spare }

// A Guard is the margins of one allocation, and what they are filled with.
type Guard struct {
	Memory  Margined
	Bytes   int    // of the allocation
	Pattern uint64 // at every offset that is a multiple of 8
}

// A Guardian is a Device that has quicker ways than Guard.Fill and Guard.Inspect.
type Guardian interface {
	// Arm is Guard.Fill, as the next work of a stream or of nil.
	Arm(g Guard, on Stream) error
	// Intact reports true if no guard has been written to. The work that used them is done, but other work may still be running.
	Intact(guards []Guard) (bool, error)
}

// Damage is what was written to a guard.
type Damage struct {
	Before, After int  // how far from the allocation the writes reached, in bytes
	Beyond        bool // they reached a margin's far end, so they probably went on
}

// margins returns where the margins before and after the allocation start, and their sizes.
func (g Guard) margins() (offsets, sizes [2]int) {
	m := g.Memory.Margins()
	return [2]int{-m.Before, g.Bytes}, [2]int{m.Before, m.After}
}

// Expected returns what the margins hold from an offset on, while they are intact.
func (g Guard) Expected(offset, size int) []byte {
	word := binary.LittleEndian.AppendUint64(nil, g.Pattern)
	return bytes.Repeat(word, size/8+2)[offset&7:][:size]
}

// Fill writes the pattern to the margins.
func (g Guard) Fill() error {
	offsets, sizes := g.margins()
	for side, offset := range offsets {
		if err := g.Memory.Write(offset, g.Expected(offset, sizes[side])); err != nil {
			return err
		}
	}
	return nil
}

// Inspect reads the margins, and compares them with the pattern.
func (g Guard) Inspect() (damage Damage, err error) {
	offsets, sizes := g.margins()
	var reach [2]int
	for side, offset := range offsets {
		got, want := make([]byte, sizes[side]), g.Expected(offset, sizes[side])
		if err := g.Memory.Read(offset, got); err != nil {
			return damage, err
		} else if bytes.Equal(got, want) {
			continue
		}
		if offset < 0 { // so that on both sides an index is a distance from the allocation
			slices.Reverse(got)
			slices.Reverse(want)
		}
		for reach[side] = len(got); got[reach[side]-1] == want[reach[side]-1]; {
			reach[side]--
		}
		damage.Beyond = damage.Beyond || reach[side] > len(got)-8
	}
	damage.Before, damage.After = reach[0], reach[1]
	return damage, nil
}

// A MarginBudget chooses a device's margins. They are wide enough for the last block of a grid to overrun into,
// until there are so many allocations that this would cost a noticeable part of the memory.
type MarginBudget struct {
	Capacity int // of the device, in bytes
	spent    int
	spared   int
}

// Choose returns the margins for a new allocation.
func (b *MarginBudget) Choose(bytes int) Margins {
	const alignment, widest, mostSpare = 256, 1 << 20, 16 << 20
	roundUp := func(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
	least := 64 << 10
	switch {
	case b.spent > b.Capacity/32:
		least = alignment
	case b.spent > b.Capacity/512:
		least = 16 << 10
	}
	after := min(max(bytes/128, least), widest)
	before := roundUp(after/4, min(least, 4<<10))
	m := Margins{Before: before, After: roundUp(bytes+after, alignment) - bytes}
	// A wrong count, or a wrong size of element, overruns by about the allocation's own size.
	if spare := roundUp(bytes, alignment); bytes > after && spare <= mostSpare && b.spared+spare <= b.Capacity/128 {
		m.Spare = spare
	}
	return m
}

// Spend counts the margins of an allocation that has been made.
func (b *MarginBudget) Spend(m Margins) {
	b.spent, b.spared = b.spent+m.Before+m.After, b.spared+m.Spare
}

// Refund undoes Spend.
func (b *MarginBudget) Refund(m Margins) {
	b.spent, b.spared = b.spent-m.Before-m.After, b.spared-m.Spare
}

// UnderChecker reports whether this process runs under a tool that checks every access against the driver's allocations.
// Each buffer must then be an allocation of its own, of exactly its size.
var UnderChecker = sync.OnceValue(func() bool {
	isChecker := func(word string) bool {
		return slices.Contains([]string{"compute-sanitizer", "cuda-memcheck", "oclgrind"}, filepath.Base(word))
	}
	isSanitizers := func(variable string) bool { return strings.HasPrefix(variable, "NV_SANITIZER_INJECTION") }
	return slices.ContainsFunc(strings.Fields(os.Getenv("GPUSH_WRAPPER")), isChecker) || slices.ContainsFunc(os.Environ(), isSanitizers)
})
