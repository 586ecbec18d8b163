package kernel

// placeFences gives atomic operations the ordering of Go's, on devices whose own order nothing else.
//
// A thread can learn of another's progress only from the result of an atomic operation. So ordering matters only for the
// operations on memory where some result is used, and only for accesses to memory that the kernel writes. A histogram
// has no such operation, and gets no fence. Otherwise:
//
//   - An operation gets a fence before it if the thread, or its block before a barrier, has touched written memory since its last
//     fence. This releases those accesses.
//   - If anything is released, then after an operation whose result is used, the next access or barrier gets a fence before it.
//     This acquires them, and only on the paths that go on to use memory.
//
// Every operation both reads and writes, so with these fences they also fall into one order that all threads agree on.
func placeFences(l *lowering) {
	if !Has[*Atomic](l.Body) {
		return
	}
	f := &fencer{memoryMap: mapMemory(l.Func, l.Facts.holds(Disjoint)), needed: neededVariables(l.Body)}
	for s := range Walk(l.Body) {
		if a, ok := s.(*Atomic); ok && f.needed[a.Result] {
			f.watched |= f.reachedBy(a.Args[0])
		}
	}
	(&flow{step: f.release}).block(l.Body, 0)
	if f.released != 0 {
		(&flow{step: f.acquire}).block(l.Body, 0)
	}
}

type fencer struct {
	*memoryMap
	needed   map[*Var]bool
	watched  regions // where the result of some operation is used
	released Space   // the widest scope of a fence that releases
}

// touched returns where s itself accesses memory that the kernel writes.
func (f *fencer) touched(s Stmt) (spaces Space) {
	for pointer := range accesses(s) {
		if f.reachedBy(pointer)&f.written != 0 {
			spaces |= pointer.Space() &^ Private
		}
	}
	return spaces
}

// everGlobal is a bit of release's state that no fence or exit clears: some thread of the block may have touched a buffer.
const everGlobal = Private

// release has as its state where the thread has accesses that no fence follows.
func (f *fencer) release(s Stmt, pending Space) (fence, after Space) {
	switch s := s.(type) {
	case *Barrier: // it orders the block's accesses for the block, and makes them this thread's to release to others
		if pending&everGlobal != 0 {
			return 0, Global | everGlobal
		}
		return 0, 0
	case *Atomic:
		if f.reachedBy(s.Args[0])&f.watched != 0 && pending&^everGlobal != 0 {
			if fence = Shared; pending&s.Args[0].Space()&Global != 0 {
				fence = Global
			}
			f.released, pending = max(f.released, fence), pending&^(fence|Shared)
		}
	}
	if pending |= f.touched(s); pending&Global != 0 {
		pending |= everGlobal
	}
	return fence, pending
}

// acquire has as its state the scope of the fence that the thread owes.
func (f *fencer) acquire(s Stmt, owed Space) (fence, after Space) {
	widest := func(spaces Space) Space { return max(spaces&Global, spaces&Shared) }
	if existing, ok := s.(*Fence); ok && existing.Scope >= widest(owed) {
		return 0, 0
	}
	if f.usesMemory(s) {
		fence, owed = widest(owed), 0
	}
	if a, ok := s.(*Atomic); ok && f.needed[a.Result] {
		owed |= min(widest(a.Args[0].Space()), f.released)
	}
	return fence, owed
}

// usesMemory counts a whole loop as one use, so that a fence which is owed on entry stands before it.
func (f *fencer) usesMemory(s Stmt) bool {
	if b, ok := s.(*Block); ok && b.Loop {
		for inner := range Walk(b.Body...) {
			if _, isBarrier := inner.(*Barrier); isBarrier || f.touched(inner) != 0 {
				return true
			}
		}
	}
	_, isBarrier := s.(*Barrier)
	return isBarrier || f.touched(s) != 0
}

// A flow carries a set of spaces along every path, and puts in the fences that its step asks for. Where paths meet, it takes the union.
type flow struct {
	step  func(s Stmt, before Space) (fence, after Space)
	exits map[*Block]Space
	trial bool // put in no fences
}

func (w *flow) list(list []Stmt, state Space) ([]Stmt, Space) {
	var out []Stmt
	for _, s := range list {
		var fence Space
		if fence, state = w.step(s, state); fence != 0 && !w.trial {
			out = append(out, &Fence{fence})
		}
		out = append(out, s)
		switch s := s.(type) {
		case *If:
			var afterThen Space
			s.Then, afterThen = w.list(s.Then, state)
			s.Else, state = w.list(s.Else, state)
			state |= afterThen
		case *Block:
			state = w.block(s, state)
		case *Exit:
			w.exits[s.From], state = w.exits[s.From]|state, state&everGlobal
		}
	}
	return out, state
}

func (w *flow) block(b *Block, state Space) Space {
	if w.exits == nil {
		w.exits = map[*Block]Space{}
	}
	if !b.Loop {
		b.Body, state = w.list(b.Body, state)
		return state | w.exits[b]
	}
	// Trial runs find the state at the start of any iteration. Within one, a nested loop is simply taken to leave everything pending.
	if w.trial {
		state |= w.anything(b)
	} else {
		w.trial = true
		for before := ^state; before != state; {
			_, atEnd := w.list(b.Body, state)
			before, state = state, state|atEnd
		}
		w.trial = false
	}
	b.Body, _ = w.list(b.Body, state)
	return w.exits[b]
}

// anything returns all that the statements of a loop can add to a state.
func (w *flow) anything(loop *Block) (added Space) {
	for s := range Walk(loop.Body...) {
		_, after := w.step(s, 0)
		added |= after
	}
	if Has[*Barrier](loop) {
		added |= Global | Shared
	}
	return added
}
