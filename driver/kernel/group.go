package kernel

import "slices"

// maxChecksInARow bounds a group, whose conditions are all held in registers together.
const maxChecksInARow = 8

// groupChecks puts each row of checks behind one branch, so that the loads which follow can be in flight together.
func groupChecks(l *lowering) {
	l.Body.rewriteLists(func(list []Stmt) (out []Stmt) {
		for len(list) > 0 {
			checks, arithmetic, length := checksInARow(list)
			if len(checks) < 2 {
				out, list = append(out, list[0]), list[1:]
				continue
			}
			anyFails, reports := checks[0].When, []Stmt{checks[0]}
			for _, r := range checks[1:] {
				anyFails, reports = Binary(Either, anyFails, r.When), append(reports, r)
			}
			checks[len(checks)-1].When = Truth(true) // none of the others failed
			out, list = append(append(out, arithmetic...), copyOf(When(anyFails, reports...))...), list[length:]
		}
		return out
	})
}

// IsArithmetic reports whether e reads no memory, and can be worked out whatever the values of its variables.
func (e *Expr) IsArithmetic() bool {
	switch e.Op {
	case Variable:
		return !e.Var.InMemory()
	case Const, Coordinate, Add, Sub, Mul, And, Min, Max, Eq, Ne, Lt, Le, Gt, Ge, Not, Both, Either:
	case Convert:
		if !e.Args[0].Type.IsInteger() {
			return false
		}
	default:
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.IsArithmetic() })
}

// checksInARow returns the checks that list starts with, and the arithmetic among them, which may as well come first.
func checksInARow(list []Stmt) (checks []*Report, arithmetic []Stmt, length int) {
	read, kept := map[*Var]bool{}, 0
	for i, s := range list {
		r, isReport := s.(*Report)
		a, isAssign := s.(*Assign)
		switch {
		case isReport && r.isCheck() && r.When.IsArithmetic() && len(checks) < maxChecksInARow:
			checks, length, kept = append(checks, r), i+1, len(arithmetic)
			for e := range Exprs(r) {
				read[e.Var] = true
			}
		case isAssign && i > 0 && a.Place.Op == Variable && a.Place.IsArithmetic() && a.Value.IsArithmetic() && !read[a.Place.Var]:
			arithmetic = append(arithmetic, a)
		default:
			return checks, arithmetic[:kept], length
		}
	}
	return checks, arithmetic[:kept], length
}
