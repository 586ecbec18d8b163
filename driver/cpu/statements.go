package cpu

import (
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// A step runs a statement for some threads, and returns those that go on to the next.
// The result is the same list if none left, and otherwise lives at the statement's depth.
type step func(active lanes) lanes

// ended is the label of a thread that has returned or failed.
const ended = -1

func (b *block) statements(list []kernel.Stmt, depth int) step {
	steps := make([]step, len(list))
	for i, s := range list {
		steps[i] = b.statement(s, depth)
	}
	return func(active lanes) lanes {
		for _, step := range steps {
			if len(active) == 0 {
				break
			}
			active = step(active)
		}
		return active
	}
}

func (b *block) statement(s kernel.Stmt, depth int) step {
	switch s := s.(type) {
	case *kernel.Assign:
		assign := b.assign(s)
		return func(active lanes) lanes { assign(active); return active }
	case *kernel.If:
		return b.branch(s, depth)
	case *kernel.Block:
		return b.labelled(s, depth)
	case *kernel.Exit:
		label := b.labels[s.From]
		return func(active lanes) lanes {
			for _, l := range active {
				b.parked[l] = label
			}
			return nil
		}
	case *kernel.Barrier:
		pos := b.site(s.Pos)
		return func(active lanes) lanes {
			b.meet(active, pos, b.lanes)
			b.races.barrier()
			return active
		}
	case *kernel.Report:
		return b.report(s, depth)
	case *kernel.Atomic:
		return b.atomic(s)
	}
	return b.warp(s.(*kernel.Warp))
}

// running returns the threads of entered that are not parked, in room.
func (b *block) running(entered, room lanes) lanes {
	room = room[:0]
	for _, l := range entered {
		if b.parked[l] == 0 {
			room = append(room, l)
		}
	}
	return room
}

func (b *block) branch(s *kernel.If, depth int) step {
	test, negated := s.Cond, s.Cond.Op == kernel.Not // as every loop's is
	if negated {
		test = test.Args[0]
	}
	cond, then, otherwise := b.value(test, 0), b.statements(s.Then, depth+1), b.statements(s.Else, depth+1)
	room, yes, no := b.list(depth, 0), b.list(depth, 1), b.list(depth, 2)
	return func(active lanes) lanes {
		yes, no := partition(active, cond.get(active), yes, no)
		if negated {
			yes, no = no, yes
		}
		if len(then(yes))+len(otherwise(no)) == len(active) {
			return active
		}
		return b.running(active, room)
	}
}

// partition splits active by a condition, into the two lists if the threads disagree.
func partition(active lanes, holds vector, yes, no lanes) (lanes, lanes) {
	switch count(active, holds) {
	case 0:
		return nil, active
	case len(active):
		return active, nil
	}
	yes, no = yes[:0], no[:0]
	for _, l := range active {
		if holds[l] != 0 {
			yes = append(yes, l)
		} else {
			no = append(no, l)
		}
	}
	return yes, no
}

func count(active lanes, holds vector) (n int) {
	for _, l := range active {
		n += int(truth(holds[l] != 0))
	}
	return n
}

func (b *block) labelled(s *kernel.Block, depth int) step {
	label := int32(len(b.labels) + 1)
	if s == b.kernel.Body {
		label = ended
	}
	b.labels[s] = label
	body, room := b.statements(s.Body, depth+1), b.list(depth, 0)
	return func(entered lanes) lanes {
		for active := body(entered); s.Loop && len(active) > 0; active = body(active) {
			b.poll()
		}
		parked, gone := b.parked, false
		for _, l := range entered {
			if parked[l] == label {
				parked[l] = 0
			} else if parked[l] != 0 {
				gone = true
			}
		}
		if !gone {
			return entered
		}
		return b.running(entered, room)
	}
}

// meet has the active threads wait for the rest of their groups of the given size. Those that
// are elsewhere may be on their way to return, so they are at fault only once they do something else.
func (b *block) meet(active lanes, pos site, group int) {
	b.checkSkipped(active)
	if len(active) == b.lanes {
		return
	}
	for len(active) > 0 {
		first := int(active[0]) / group * group
		for l := first; l < min(first+group, b.lanes); l++ {
			if len(active) > 0 && int(active[0]) == l {
				active = active[1:]
			} else if b.parked[l] != ended && b.skipped[l] == 0 {
				b.skipped[l], b.owing = pos, true
			}
		}
	}
}

func (b *block) checkSkipped(active lanes) {
	if !b.owing {
		return
	}
	for _, l := range active {
		if b.skipped[l] != 0 {
			b.record(l, b.skipped[l], "a running thread skipped this barrier or warp operation, which others reached")
			panic(abandon{})
		}
	}
}

func (b *block) report(s *kernel.Report, depth int) step {
	when := b.value(s.When, 0)
	values := make([]operand, len(s.Values))
	for i, v := range s.Values {
		values[i] = b.value(v, i+1)
	}
	m, number, pos, room := s.Message, uint64(len(b.messages)), b.site(s.Message.Pos), b.list(depth, 0)
	b.messages = append(b.messages, m)
	return func(active lanes) lanes {
		holds := when.get(active)
		if count(active, holds) == 0 {
			return active
		}
		b.checkSkipped(active)
		for _, v := range values {
			v.get(active)
		}
		for _, l := range active {
			if holds[l] == 0 {
				continue
			}
			record := []uint64{number}
			for _, v := range values {
				record = append(record, v.out[l])
			}
			if !m.Fatal {
				if b.run.logged.Add(int64(len(record)))-int64(len(record)) <= kernel.LogWords {
					b.log = append(b.log, record...)
				}
			} else if b.parked[l] = ended; b.fault == nil {
				b.record(l, pos, "panic: "+m.Format(record[1:]))
			}
		}
		return b.running(active, room)
	}
}

func (b *block) assign(s *kernel.Assign) func(lanes) {
	t := s.Place.Type
	if s.Place.Op == kernel.Variable && !s.Place.Var.InMemory() {
		register := b.register(s.Place.Var)
		value := b.valueInto(s.Value, 0, register)
		if value.eval != nil {
			return value.eval
		}
		return func(active lanes) {
			for _, l := range active {
				register[l] = value.out[l]
			}
		}
	}
	if !t.IsAggregate() {
		value, place, store := b.value(s.Value, 0), b.accessed(s.Place, 1, writes), storer(t)
		return func(active lanes) {
			values := value.get(active) // first, so that a race is reported in the order of the accesses
			store(active, place.get(active), values)
		}
	}
	place := b.accessed(s.Place, 1, writes)
	bytes := func(address uint64) []byte { return unsafe.Slice((*byte)(at(address)), t.Size) }
	if s.Value.Op == kernel.Const {
		return func(active lanes) {
			to := place.get(active)
			for _, l := range active {
				clear(bytes(to[l]))
			}
		}
	}
	value := b.accessed(s.Value, 0, reads)
	return func(active lanes) {
		from, to := value.get(active), place.get(active)
		for _, l := range active {
			copy(bytes(to[l]), bytes(from[l]))
		}
	}
}

func (b *block) warp(s *kernel.Warp) step {
	const width = 32
	x, result, gathered := b.value(s.Args[0], 1), b.register(s.Result), b.temp(0)
	by, pos := x, b.site(s.Pos)
	if len(s.Args) > 1 {
		by = b.value(s.Args[1], 2)
	}
	return func(active lanes) lanes {
		b.meet(active, pos, width)
		values, distances := x.get(active), by.get(active)
		var present, votes [1024 / width]uint64
		for _, l := range active {
			present[l/width] |= 1 << (l % width)
			votes[l/width] |= values[l] & 1 << (l % width)
		}
		for _, l := range active {
			from := uint64(l%width) + distances[l]
			if s.Op == kernel.ShuffleXor {
				from = uint64(l%width) ^ distances[l]
			}
			switch {
			case s.Op == kernel.Ballot:
				gathered[l] = votes[l/width]
			case distances[l] < width && from < width && present[l/width]>>from&1 != 0:
				gathered[l] = values[l/width*width+int32(from)]
			default:
				gathered[l] = values[l]
			}
		}
		for _, l := range active {
			result[l] = gathered[l]
		}
		return active
	}
}
