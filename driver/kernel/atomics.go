package kernel

// smallestSafeAddend is the least magnitude of a float32 whose sum with any other number is the same whether or not
// subnormal numbers are taken for zero: those are below half its last place, and a sum near it is a multiple of the least normal number.
const smallestSafeAddend = 0x1p-100

// Operator returns what an atomic operation combines the old value and its own with, if it does that.
func (op AtomicOp) Operator() (operator Op, ok bool) {
	operator, ok = map[AtomicOp]Op{AtomicAdd: Add, AtomicMin: Min, AtomicMax: Max, AtomicAnd: And, AtomicOr: Or, AtomicXor: Xor}[op]
	return operator, ok
}

// expandAtomics writes the atomic operations that the device has no instruction for in terms of those that it has.
func expandAtomics(l *lowering) {
	replace(l.Body, func(a *Atomic) []Stmt {
		t := a.Result.Type
		isSignless := a.Op == AtomicSwap || t.IsInteger() && a.Op != AtomicMin && a.Op != AtomicMax
		switch {
		case a.Op == AtomicAdd && t.Kind == Float32 && l.FlushesAtomicAdd && a.Args[0].Space() != Shared:
			start := holdArguments(a)
			isSafe := Binary(Ge, Apply(Math("fabs"), a.Args[1]), Float(t, smallestSafeAddend))
			return append(start, &If{Cond: isSafe, Then: []Stmt{a}, Else: compareAndSwapLoop(a)})
		case a.Op == AtomicLoad || l.HasAtomic(a.Op, t.Kind):
			return []Stmt{a}
		case isSignless && l.HasAtomic(a.Op, Unsigned(t.Size).Kind):
			old := &Var{Name: "old", Type: Unsigned(t.Size)}
			return []Stmt{&Atomic{a.Op, old, mapped(a.Args, asBits), a.Pos}, Set(a.Result, fromBits(t, Use(old)))}
		}
		return append(holdArguments(a), compareAndSwapLoop(a)...)
	})
}

// holdArguments returns statements that evaluate a's arguments, and has a use the results.
func holdArguments(a *Atomic) (list []Stmt) {
	for i, arg := range a.Args {
		v := &Var{Name: "operand", Type: arg.Type, Pos: a.Pos}
		list, a.Args[i] = append(list, Set(v, arg)), Use(v)
	}
	return list
}

// asBits returns a number as the unsigned integer with its bits, or a pointer as one to such an integer.
func asBits(e *Expr) *Expr {
	switch {
	case e.Type.Kind == Pointer:
		return Operation(Bitcast, PointerTo(Unsigned(e.Type.Elem.Size)), e)
	case e.Type.IsFloat():
		return Operation(Bitcast, Unsigned(e.Type.Size), e)
	}
	return Conversion(Unsigned(e.Type.Size), e)
}

func fromBits(t *Type, bits *Expr) *Expr {
	if t.IsFloat() {
		return Operation(Bitcast, t, bits)
	}
	return Conversion(t, bits)
}

// compareAndSwapLoop does a, whose arguments are variables. An update that would change nothing is only a load, so most calls of AtomicMax do not contend.
func compareAndSwapLoop(a *Atomic) []Stmt {
	t, word := a.Result.Type, Unsigned(a.Result.Type.Size)
	seen, next, found := &Var{Name: "seen", Type: word}, &Var{Name: "next", Type: word}, &Var{Name: "found", Type: word}
	old, value, address := Use(a.Result), a.Args[len(a.Args)-1], asBits(a.Args[0])
	updated := value
	if op, ok := a.Op.Operator(); ok {
		updated = Binary(op, old, value)
	} else if a.Op == AtomicCAS {
		updated = Choice(Binary(Eq, old, a.Args[1]), value, old)
	}
	loop := &Block{Loop: true, Cold: true}
	loop.Body = []Stmt{
		Set(a.Result, fromBits(t, Use(seen))),
		Set(next, asBits(updated)),
		When(Binary(Eq, Use(next), Use(seen)), &Exit{loop}),
		&Atomic{AtomicCAS, found, []*Expr{address, Use(seen), Use(next)}, a.Pos},
		When(Binary(Eq, Use(found), Use(seen)), &Exit{loop}),
		Set(seen, Use(found)),
	}
	return []Stmt{&Atomic{AtomicLoad, seen, []*Expr{address}, a.Pos}, loop}
}
