package kernel

import "slices"

// maxChecksInARow bounds a group, whose conditions are all held in registers together.
const maxChecksInARow = 8

// groupChecks puts each row of checks behind one branch, so that the loads among and after them can be in flight together.
func groupChecks(l *lowering) {
	l.Body.rewriteLists(func(list []Stmt) (out []Stmt) {
		for len(list) > 0 {
			row := rowAt(list)
			checks := row.checks
			if len(checks) < 2 {
				out, list = append(out, list[0]), list[1:]
				continue
			}
			anyFails, reports := checks[0].When, []Stmt{checks[0]}
			for _, r := range checks[1:] {
				anyFails, reports = Binary(Either, anyFails, r.When), append(reports, r)
			}
			checks[len(checks)-1].When = Truth(true) // none of the others failed
			out, list = append(out, slices.Concat(row.before, copyOf(When(anyFails, reports...)), row.after)...), list[row.length:]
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

// A row is statements that start and end with a check. What lies between the checks may as well come before them all, or after.
type row struct {
	checks        []*Report
	before, after []Stmt // arithmetic that a check may need; loads, and what is worked out from them
	length        int
}

// maxRow is how many statements a row may have.
const maxRow = 64

// rowAt returns the row that list starts with.
func rowAt(list []Stmt) (longest row) {
	var r row
	// The variables that have been read or written by what now comes later than new arithmetic would, and those that the last part writes.
	passed, late := map[*Var]bool{}, map[*Var]bool{}
	for _, s := range list[:min(len(list), maxRow)] {
		needsLate := false
		for e := range Exprs(s) {
			needsLate = needsLate || late[e.Var]
		}
		check, isReport := s.(*Report)
		a, isAssign := s.(*Assign)
		switch r.length++; {
		case isReport && check.isCheck() && check.When.IsArithmetic() && !needsLate && len(r.checks) < maxChecksInARow:
			r.checks = append(r.checks, check)
			longest = r
		case len(r.checks) == 0 || !onlySetsVariables(s):
			return longest
		case isAssign && a.Place.IsArithmetic() && a.Value.IsArithmetic() && !needsLate && !passed[a.Place.Var]:
			r.before = append(r.before, a)
			continue
		default:
			r.after = append(r.after, s)
			for inner := range Walk(s) {
				for _, v := range Assigned(inner) {
					late[v] = true
				}
			}
		}
		for e := range Exprs(s) {
			passed[e.Var] = true
		}
	}
	return longest
}

// onlySetsVariables reports whether s does nothing that outlives a thread which fails just after it.
func onlySetsVariables(s Stmt) bool {
	switch s := s.(type) {
	case *Assign:
		return s.Place.Op == Variable && !s.Place.Var.InMemory()
	case *Block:
		return !s.Loop && !slices.ContainsFunc(s.Body, func(s Stmt) bool { return !onlySetsVariables(s) })
	}
	return false
}
