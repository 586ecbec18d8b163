package kernel

// A useCount says how many places of a function read and write a variable. Passing a parameter is a write.
type useCount struct{ reads, writes int }

func countUses(f *Func) map[*Var]useCount {
	uses := map[*Var]useCount{}
	add := func(v *Var, reads, writes int) { uses[v] = useCount{uses[v].reads + reads, uses[v].writes + writes} }
	for _, p := range f.Params {
		add(p.Var, 0, 1)
		add(p.Len, 0, 1)
	}
	for e := range Exprs(f.Body) {
		if e.Op == Variable {
			add(e.Var, 1, 0)
		}
	}
	for s := range Walk(f.Body) {
		if a, ok := s.(*Assign); ok {
			if root := a.Place.Root(); root.Op == Variable {
				add(root.Var, -1, 1) // it was counted as a read above
			}
			continue
		}
		for _, v := range Assigned(s) {
			add(v, 0, 1)
		}
	}
	return uses
}

// sourcesOf follows values back through the assignments of body. It calls visit with each part of roots, and with each
// part of what is assigned to a variable that it has met. If visit returns false, it does not look inside that expression.
func sourcesOf(body *Block, roots []*Expr, visit func(*Expr) bool) {
	values := map[*Var][]*Expr{}
	for s := range Walk(body) {
		if a, ok := s.(*Assign); ok && a.Place.Op == Variable {
			values[a.Place.Var] = append(values[a.Place.Var], a.Value)
		}
	}
	for len(roots) > 0 {
		e := roots[len(roots)-1]
		if roots = roots[:len(roots)-1]; !visit(e) {
			continue
		}
		roots = append(append(roots, e.Args...), values[e.Var]...)
		delete(values, e.Var)
	}
}

// neededVariables returns the variables whose values have some effect.
func neededVariables(body *Block) map[*Var]bool {
	var roots []*Expr
	for s := range Walk(body) {
		if a, ok := s.(*Assign); ok && a.Place.Op == Variable && !a.Place.Var.InMemory() {
			continue
		}
		for _, operand := range s.Operands() {
			roots = append(roots, *operand)
		}
	}
	needed := map[*Var]bool{}
	sourcesOf(body, roots, func(e *Expr) bool {
		needed[e.Var] = true
		return true
	})
	return needed
}
