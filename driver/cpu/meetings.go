package cpu

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/ptx"
)

// A meeting is an instruction at which threads wait for each other: a barrier, or a warp operation.
type meeting struct {
	name      string // for a trace
	isBarrier bool
	mask      operand     // of a warp operation: the lanes that each thread waits for
	act       func(lanes) // what happens once they are all there, or nil
	after     []bool      // for each instruction, whether it can come after this one; made when first needed
}

func (b *block) barrier(at kernel.Pos, act func(lanes)) {
	b.meet(instruction{pos: b.site(at)}, &meeting{name: "a barrier", isBarrier: true, act: act})
}

func (b *block) meet(in instruction, m *meeting) {
	in.meeting = m
	in.run = func(active lanes) lanes {
		b.checkSkipped(active)
		b.traceMeeting(&in, b.traced(active))
		here := b.setOf(active)
		if m.isBarrier && here != b.live || !m.isBarrier && b.completeWarps(m, active, &here) != here {
			b.waiting = join(b.waiting, b.pc-1, &here)
			return nil
		}
		b.pass(m, active)
		return active
	}
	b.emit(in)
}

func (b *block) pass(m *meeting, active lanes) {
	if m.act != nil {
		m.act(active)
	}
	if m.isBarrier {
		b.clocks.barrier()
	} else {
		b.clocks.warpMeeting(active)
	}
}

// completeWarps returns those of the active threads whose warps have everyone that they wait for among present.
func (b *block) completeWarps(m *meeting, active lanes, present *laneSet) laneSet {
	complete, masks := b.setOf(active), m.mask.get(active)
	if *present == b.live {
		return complete
	}
	for _, l := range active {
		if w := l / warpSize; uint32(masks[l])&b.live[w]&^present[w] != 0 {
			complete[w] = 0
		}
	}
	return complete
}

// releaseWarps lets the warps go on that no longer wait for anyone, and reports whether there were any.
func (b *block) releaseWarps() (released bool) {
	var atSyncwarp laneSet // any one of those does for any other
	for _, g := range b.waiting {
		if m := b.code[g.pc].meeting; !m.isBarrier && m.act == nil {
			atSyncwarp.addAll(&g.members)
		}
	}
	for i := range b.waiting {
		g := &b.waiting[i]
		m, present := b.code[g.pc].meeting, &g.members
		if m.isBarrier {
			continue
		} else if m.act == nil {
			present = &atSyncwarp
		}
		if complete := b.completeWarps(m, b.listOf(&g.members), present); complete != (laneSet{}) {
			b.pass(m, b.listOf(&complete))
			b.ready, released = join(b.ready, g.pc+1, &complete), true
			for w := range complete {
				g.members[w] &^= complete[w]
			}
		}
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(g group) bool { return g.members == laneSet{} })
	return released
}

// releaseBarrier is called when every thread that has not ended is waiting, and no warp operation can go ahead.
func (b *block) releaseBarrier() {
	first := b.waiting[len(b.waiting)-1]
	in := &b.code[first.pc]
	for _, g := range b.waiting {
		// A compiler may make copies of one barrier.
		other := &b.code[g.pc]
		isCopy := b.isC && other.pos == in.pos && other.meeting.isBarrier && in.meeting.isBarrier && in.meeting.act == nil
		if g.pc != first.pc && !isCopy {
			l := b.listOf(&g.members)[0]
			b.failWith(l, in.pos, b.skipMessage(), other.pos, "where that thread waits instead")
		}
	}
	b.pass(in.meeting, b.listOf(&first.members))
	for _, g := range b.waiting {
		b.ready = join(b.ready, g.pc+1, &g.members)
	}
	b.waiting = b.waiting[:0]
}

func (b *block) skipMessage() string {
	const text = "a running thread skipped this barrier or warp operation, which others reached"
	if b.isC {
		return "divergent barrier: " + text + "; move it out of the branch, or leave that thread out of the mask"
	}
	return text
}

// noteSkips marks the running threads if they have got past a place where others wait for them.
// They may be on their way to return, so they are at fault only once they do something else.
func (b *block) noteSkips(active lanes) {
	for _, g := range b.waiting {
		in := &b.code[g.pc]
		if g.pc >= b.pc || b.isC && !in.meeting.isBarrier || !b.comesAfter(g.pc)[b.pc] {
			continue
		}
		for _, l := range active {
			if b.skipped[l] == 0 && (in.meeting.isBarrier || g.members[l/warpSize] != 0) {
				b.skipped[l], b.owing = in.pos, true
			}
		}
	}
}

// comesAfter returns the instructions that a thread can reach from a meeting without going round a loop again.
func (b *block) comesAfter(pc int) []bool {
	m := b.code[pc].meeting
	if m.after == nil {
		m.after = make([]bool, len(b.code)+1)
		for m.after[pc] = true; pc < len(b.code); pc++ {
			if in := &b.code[pc]; m.after[pc] {
				m.after[pc+1] = m.after[pc+1] || !in.stops
				if in.to != nil {
					m.after[in.to.pc] = true
				}
			}
		}
	}
	return m.after
}

func (b *block) checkSkipped(active lanes) {
	if !b.owing {
		return
	}
	for _, l := range active {
		if b.skipped[l] != 0 {
			b.fail(l, b.skipped[l], b.skipMessage())
		}
	}
}

// warp compiles Go's warp operations as those of C, with every lane in the mask.
func (b *block) warp(s *kernel.Warp) {
	c := &ptx.Collective{Name: "gpu." + string(s.Op), Mask: kernel.Int(1<<warpSize - 1), Args: s.Args, Result: s.Result, Pos: s.Pos}
	switch s.Op {
	case kernel.Ballot:
		c.Combine = ptx.Ballot
	case kernel.ShuffleDown:
		c.Source = func(lane, by, _ uint64) (uint64, bool) { return lane + by, by < warpSize && lane+by < warpSize }
	default:
		c.Source = func(lane, by, _ uint64) (uint64, bool) { return lane ^ by, by < warpSize }
	}
	b.collective(c)
}

func (b *block) collective(c *ptx.Collective) {
	in, m := instruction{pos: b.site(c.Pos)}, &meeting{name: c.Name, mask: operand{out: b.constant(0)}}
	if c.Mask != nil {
		m.mask = b.value(c.Mask, 4)
	}
	args := b.operands(c.Args, 1)
	switch {
	case c.Source != nil:
		in.uses, m.act = c.Args[1:], b.shuffle(c, args, in.pos)
	case c.Combine != nil:
		in.results, in.inputs, m.act = []*kernel.Var{c.Result}, c.Args, b.combine(c, m, args[0])
	}
	b.meet(in, m)
}

func (b *block) combine(c *ptx.Collective, m *meeting, arg operand) func(lanes) {
	result, flag, gathered := b.register(c.Result), b.register(c.Flag), b.temp(0)
	return func(active lanes) {
		here, masks, values := b.setOf(active), m.mask.get(active), arg.get(active)
		for _, l := range active {
			members := here[l/warpSize]
			if c.Mask != nil {
				members &= uint32(masks[l])
			}
			value, holds := c.Combine(int(l%warpSize), members, values[l&^(warpSize-1):])
			gathered[l], flag[l] = value, truth(holds)
		}
		for _, l := range active {
			result[l] = gathered[l]
		}
	}
}

func (b *block) shuffle(c *ptx.Collective, args [4]operand, pos site) func(lanes) {
	result, flag, gathered, from := b.register(c.Result), b.register(c.Flag), b.temp(0), make([]int32, b.lanes)
	absent := &cause{pos, fmt.Sprintf("the value that %s took from a thread that has ended, or is not taking part", c.Name),
		"keep every thread of the warp running, and give the idle ones a value that changes nothing"}
	return func(active lanes) {
		here, values, by, bounds := b.setOf(active), args[0].get(active), args[1].get(active), args[2].get(active)
		isWhole := true
		for _, l := range active {
			lane, inRange := c.Source(uint64(l%warpSize), by[l], bounds[l])
			source := l&^(warpSize-1) + int32(lane%warpSize)
			if !inRange || !b.isC && int(source) >= b.lanes { // in Go, a warp ends where its block does
				source = l
			}
			if from[l], flag[l], gathered[l] = source, truth(inRange), values[l]; here.has(source) {
				gathered[l] = values[source]
			} else {
				isWhole = false
			}
		}
		if !isWhole || len(b.undefined) > 0 {
			b.setUndefined([]*kernel.Var{c.Result}, active, func(l int32) *cause {
				if !here.has(from[l]) {
					return absent
				}
				return b.causeIn(c.Args[0], from[l])
			})
		}
		for _, l := range active {
			result[l] = gathered[l]
		}
	}
}

// warpsOf calls visit with the active threads of each warp in turn.
func warpsOf(active lanes, visit func(lanes)) {
	for len(active) > 0 {
		n := 1
		for n < len(active) && active[n]/warpSize == active[0]/warpSize {
			n++
		}
		visit(active[:n])
		active = active[n:]
	}
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }
