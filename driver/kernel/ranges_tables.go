package kernel

// A table is an array or a struct of a thread's own whose integers are all constants, as the offsets of a stencil are.

// findTables returns the range of the integers in each table.
func findTables(f *Func) map[*Var]Range {
	sources := map[*Var][]*Expr{}
	for s := range Walk(f.Body) {
		if a, ok := s.(*Assign); ok && isInAggregate(a.Place) && !a.Value.Type.IsFloat() && a.Value.Type.Kind != Bool {
			sources[a.Place.Root().Var] = append(sources[a.Place.Root().Var], a.Value)
		}
	}
	for _, p := range f.Params {
		delete(sources, p.Var)
	}
	tables := map[*Var]Range{}
	var rangeOf func(*Expr) Range
	rangeOf = func(e *Expr) Range {
		if e.Op == Const && (e.Type.Kind != Uint64 || int64(e.Bits) >= 0) {
			return Point(int64(e.Bits))
		} else if !isInAggregate(e) || sources[e.Root().Var] == nil {
			return Anything
		}
		v := e.Root().Var
		if _, isKnown := tables[v]; !isKnown {
			tables[v] = Anything // if it is copied from itself
			hull := rangeOf(sources[v][0])
			for _, source := range sources[v][1:] {
				hull = hull.Hull(rangeOf(source))
			}
			tables[v] = hull
		}
		return tables[v]
	}
	for v := range sources {
		rangeOf(Use(v))
	}
	return tables
}

// isInAggregate reports whether e is all or part of an array or a struct that only assignments to it can change.
func isInAggregate(e *Expr) bool {
	root := e.Root()
	return root.Op == Variable && root.Type.IsAggregate() && !root.Var.Addressed && !root.Var.Shared
}

// fromTable returns the value of an integer that is read from a table, or nil.
func (a *analysis) fromTable(e *Expr) *value {
	if !e.Type.IsInteger() || !isInAggregate(e) {
		return nil
	}
	if known, ok := a.tables[e.Root().Var]; ok && known.fitsIn(e.Type) {
		return a.valueIn(known, e.Type)
	}
	return nil
}
