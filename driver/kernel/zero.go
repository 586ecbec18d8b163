package kernel

import "slices"

// SharedAlignment is the alignment that a printer must give a shared variable of type t. It lets whole words be zeroed and loaded.
func SharedAlignment(t *Type) int { return min(t.Size&-t.Size, Alignment) }

// zeroShared has a block's threads zero its shared memory together before they start.
func zeroShared(l *lowering) {
	var start []Stmt
	for _, v := range l.Shared {
		start = append(start, l.zeroVariable(v)...)
	}
	for _, p := range l.Params {
		if t := p.Var.Type.Elem; p.Kind == SharedMemory {
			words := Binary(Mul, Conversion(Scalar(Int32), Use(p.Len)), Constant(Scalar(Int32), uint64(t.Size/t.Align)))
			start = append(start, l.zeroTogether(Use(p.Var), t.Align, words)...)
		}
	}
	if start != nil {
		l.Body.Body = slices.Concat(start, []Stmt{&Barrier{}}, l.Body.Body)
	}
}

func (l *lowering) zeroVariable(v *Var) []Stmt {
	wordSize := min(SharedAlignment(v.Type), 8)
	return l.zeroTogether(AddressOf(Use(v)), wordSize, Constant(Scalar(Int32), uint64(v.Type.Size/wordSize)))
}

func (l *lowering) zeroTogether(start *Expr, wordSize int, words *Expr) []Stmt {
	const mostUnrolled = 8
	word, at, loop := Unsigned(wordSize), &Var{Name: "at", Type: Scalar(Int32)}, &Block{Loop: true, Cold: true}
	rank, threads := l.rankInBlock()
	clearWord := func() Stmt {
		return &Assign{Place: At(Operation(Bitcast, PointerTo(word), start), Use(at)), Value: Constant(word, 0)}
	}
	step := Set(at, Binary(Add, Use(at), threads))
	if words.Op == Const && threads.Op == Const && words.Bits <= mostUnrolled*threads.Bits {
		list := []Stmt{Set(at, rank)}
		for range words.Bits / threads.Bits {
			list = append(list, clearWord(), step)
		}
		if words.Bits%threads.Bits != 0 {
			list = append(list, When(Binary(Lt, Use(at), words), clearWord()))
		}
		return copyOf(list...)
	}
	loop.Body = []Stmt{When(Binary(Ge, Use(at), words), &Exit{loop}), clearWord(), step}
	return []Stmt{Set(at, rank), loop}
}

// rankInBlock returns a thread's number in its block, and the block's size, which is a constant in a variant that has it built in.
func (l *lowering) rankInBlock() (rank, threads *Expr) {
	t := Scalar(Int32)
	coordinate := func(group, axis int) *Expr { return &Expr{Op: Coordinate, Type: t, Index: group + axis} }
	rank, threads = coordinate(ThreadIdx, 2), coordinate(BlockDim, 2)
	for _, axis := range []int{1, 0} {
		rank = Binary(Add, Binary(Mul, rank, coordinate(BlockDim, axis)), coordinate(ThreadIdx, axis))
		threads = Binary(Mul, threads, coordinate(BlockDim, axis))
	}
	var sizes [3]int64
	for axis := range sizes {
		size, isKnown := l.Facts[Input{Source: BlockSize, Index: axis}]
		if !l.Specialize || !isKnown || !size.IsPoint() {
			return rank, threads
		}
		sizes[axis] = size.Lo
	}
	if sizes[1]*sizes[2] == 1 {
		rank = coordinate(ThreadIdx, 0)
	}
	return rank, Constant(t, uint64(sizes[0]*sizes[1]*sizes[2]))
}
