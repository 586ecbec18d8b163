package kernel

import "slices"

// SharedAlignment is the alignment that a printer must give a shared variable of type t. It lets whole words be zeroed and loaded.
func SharedAlignment(t *Type) int { return min(t.Size&-t.Size, Alignment) }

// zeroShared has a block's threads zero its shared memory together before they start.
func zeroShared(l *lowering) {
	var start []Stmt
	for _, v := range l.Shared {
		start = append(start, zeroVariable(v)...)
	}
	for _, p := range l.Params {
		if t := p.Var.Type.Elem; p.Kind == SharedMemory {
			words := Binary(Mul, Conversion(Scalar(Int32), Use(p.Len)), Constant(Scalar(Int32), uint64(t.Size/t.Align)))
			start = append(start, zeroTogether(Use(p.Var), t.Align, words)...)
		}
	}
	if start != nil {
		l.Body.Body = slices.Concat(start, []Stmt{&Barrier{}}, l.Body.Body)
	}
}

func zeroVariable(v *Var) []Stmt {
	wordSize := min(SharedAlignment(v.Type), 8)
	return zeroTogether(AddressOf(Use(v)), wordSize, Constant(Scalar(Int32), uint64(v.Type.Size/wordSize)))
}

func zeroTogether(start *Expr, wordSize int, words *Expr) []Stmt {
	word, at, loop := Unsigned(wordSize), &Var{Name: "at", Type: Scalar(Int32)}, &Block{Loop: true, Cold: true}
	coordinate := func(group, axis int) *Expr { return &Expr{Op: Coordinate, Type: at.Type, Index: group + axis} }
	rank, threads := coordinate(ThreadIdx, 2), coordinate(BlockDim, 2)
	for _, axis := range []int{1, 0} {
		rank = Binary(Add, Binary(Mul, rank, coordinate(BlockDim, axis)), coordinate(ThreadIdx, axis))
		threads = Binary(Mul, threads, coordinate(BlockDim, axis))
	}
	loop.Body = []Stmt{
		When(Binary(Ge, Use(at), words), &Exit{loop}),
		&Assign{Place: At(Operation(Bitcast, PointerTo(word), start), Use(at)), Value: Constant(word, 0)},
		Set(at, Binary(Add, Use(at), threads)),
	}
	return []Stmt{Set(at, rank), loop}
}
