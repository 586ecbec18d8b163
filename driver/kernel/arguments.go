package kernel

import "slices"

// An Argument is one parameter of a kernel as a C compiler sees it.
type Argument struct {
	Role     Role
	Param    int // the index of the kernel's own parameter that it comes from
	Var      *Var
	Restrict bool // no other argument reaches its memory while anything writes there
	Aligned  bool // it is a multiple of Alignment, and the compiler should be told
}

// A Role says what a launch passes for an Argument.
type Role int

// The roles.
const (
	AsGiven       Role = iota // a value, a pointer to a buffer's first element, or shared memory of its own
	Allocation                // a pointer to the start of the allocation that a buffer is in
	ElementOffset             // an int64: where the buffer starts in it
	ByteOffset                // an int64: where the parameter starts in the block's dynamic shared memory
	ElementCount              // an int64
	StatusWords               // a pointer to the words that status.go describes
	StatusTag                 // a uint32 from Tag
	NotifyWord                // a pointer to a uint32 in the host's memory
)

// flattenArguments takes each buffer apart into the pointer and the numbers that a launch passes.
func flattenArguments(l *lowering) {
	var start []Stmt
	params := l.Params
	l.Params = nil
	for i, p := range params {
		offset := &Var{Name: p.Var.Name + "_offset", Type: Scalar(Int64)}
		switch {
		case p.Kind == Buffer && l.Offsets:
			l.addArgument(Allocation, i, p.Var)
			l.addArgument(ElementOffset, i, offset)
			start = append(start, Set(p.Var, Binary(Offset, Use(p.Var), Use(offset))))
		case p.Kind == SharedMemory && !l.Offsets:
			l.addArgument(ByteOffset, i, offset)
			base := Binary(Offset, Operation(SharedBase, PointerTo(Scalar(Uint8))), Use(offset))
			start = append(start, Set(p.Var, Operation(Bitcast, p.Var.Type, base)))
		default:
			l.addArgument(AsGiven, i, p.Var)
		}
		if p.Len != nil {
			l.addArgument(ElementCount, i, p.Len)
		}
	}
	l.Body.Body = slices.Concat(start, l.Body.Body)
	if threads := l.mostThreads(); threads.isBounded() {
		l.MostThreads = int(threads.Hi)
	}
}

func (l *lowering) addArgument(role Role, param int, v *Var) {
	l.Arguments = append(l.Arguments, Argument{Role: role, Param: param, Var: v})
	l.Params = append(l.Params, Param{Kind: ByValue, Var: v})
}

func (l *lowering) mostThreads() Range {
	threads := Point(1)
	for axis := range 3 {
		size, ok := l.Facts[Input{Source: BlockSize, Index: axis}]
		if !ok {
			return Anything
		}
		threads = threads.times(size)
	}
	return threads
}

// markUnaliased passes on what the host knows of the buffers' addresses. A C compiler can then keep a sum in a register
// although it is stored at each step, load through the read-only cache, and join neighbouring loads into one.
func markUnaliased(l *lowering) {
	if l.Offsets {
		return
	}
	if l.Facts.holds(Aligned) {
		lone := loneAccesses(l.Func)
		for i := range l.Arguments {
			a := &l.Arguments[i]
			a.Aligned = a.Role == AsGiven && a.Var.Points == Global && !lone[a.Var]
		}
	}
	if !l.Facts.holds(Disjoint) {
		return
	}
	m := mapMemory(l.Func, true)
	// A compiler takes restrict to mean that no other thread writes there either, not even across a barrier.
	threadsCooperate := Has[*Barrier](l.Body) || Has[*Atomic](l.Body) || Has[*Warp](l.Body)
	for i := range l.Arguments {
		if a := &l.Arguments[i]; a.Var.Points == Global {
			isReadOnly := m.of[a.Var]&m.written == 0
			a.Restrict = isReadOnly || !threadsCooperate
		}
	}
}

// loneAccesses returns the pointers through which a thread touches just one number. They have nothing to join, and
// NVIDIA's compiler does not use the read-only cache, or load ahead of a barrier, through a pointer whose alignment it is told.
func loneAccesses(f *Func) map[*Var]bool {
	uses, lone := countUses(f), map[*Var]bool{}
	for e := range Exprs(f.Body) {
		if e.Op == Deref && e.Args[0].Op == Offset && (e.Type.IsInteger() || e.Type.IsFloat()) {
			v := e.Args[0].Args[0].Var
			lone[v] = uses[v].reads == 1
		}
	}
	for s := range Walk(f.Body) {
		if loop, ok := s.(*Block); ok && loop.Loop {
			for e := range Exprs(loop) {
				delete(lone, e.Var)
			}
		}
	}
	return lone
}
