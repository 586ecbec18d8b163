package kernel

// prove removes the checks that the analysis of ranges shows can never fail, and the guards of divisions and shifts that are never needed.
//
// Only a specialized variant also loses its branches that are never taken. The others keep them,
// so that launches of many sizes come to the same code, and need no compiler.
func prove(l *lowering) {
	found, ok := analyze(l)
	if !ok {
		return
	}
	replace(l.Body, func(r *Report) []Stmt {
		if r.isCheck() && !found.canBe(r.When, true) {
			return nil
		}
		return []Stmt{r}
	})
	for s := range Walk(l.Body) {
		for _, operand := range s.Operands() {
			*operand = found.withoutGuards(*operand)
		}
	}
	if l.Specialize {
		replace(l.Body, found.takenBranch)
	}
}

// canBe reports whether some thread may find a bool to have this value.
func (f findings) canBe(cond *Expr, holds bool) bool {
	r, isReached := f.ranges[cond]
	return isReached && (holds && r.Hi == 1 || !holds && r.Lo == 0)
}

func (f findings) withoutGuards(e *Expr) *Expr {
	switch {
	case len(e.Args) == 0:
		return e
	case e.Op == Select && !f.canBe(e.Args[0], true):
		return f.withoutGuards(e.Args[2])
	case e.Op == Select && !f.canBe(e.Args[0], false):
		return f.withoutGuards(e.Args[1])
	}
	simplified := e.with(mapped(e.Args, f.withoutGuards)...)
	if r, isReached := f.ranges[e]; isReached {
		f.ranges[simplified] = r
	}
	return simplified
}

func (f findings) takenBranch(s *If) []Stmt {
	switch then, otherwise := f.canBe(s.Cond, true), f.canBe(s.Cond, false); {
	case then && !otherwise:
		return s.Then
	case otherwise && !then:
		return s.Else
	}
	return []Stmt{s}
}
