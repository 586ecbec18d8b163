package kernel

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file makes checks cheap: for a thread that passes them, and for the compiler.

// isArithmetic reports whether e reads no memory, and can be worked out whatever the values of its variables.
func isArithmetic(e *Expr) bool {
	switch e.Op {
	case Variable:
		return !e.Var.Addressed && !e.Var.Shared && !e.Type.IsAggregate()
	case Const, Coordinate, Add, Sub, Mul, And, Eq, Ne, Lt, Le, Gt, Ge, Not, Both, Either:
	case Convert:
		if !e.Args[0].Type.IsInteger() {
			return false
		}
	default:
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !isArithmetic(arg) })
}

func noteVariables(read map[*Var]bool, exprs ...*Expr) {
	for _, e := range exprs {
		read[e.Var] = true
		noteVariables(read, e.Args...)
	}
}

// A run's conditions are held in registers together.
const maxChecksInARow = 8

// checksInARow returns the checks that list starts with, and the arithmetic among them, which may as well come first.
func checksInARow(list []Stmt) (checks []*Report, arithmetic []Stmt, length int) {
	read, kept := map[*Var]bool{}, 0
	for i, s := range list {
		r, isReport := s.(*Report)
		a, isAssign := s.(*Assign)
		switch {
		case isReport && r.When != nil && r.instead == nil && !r.Unchecked && isArithmetic(r.When) && len(checks) < maxChecksInARow:
			checks, length, kept = append(checks, r), i+1, len(arithmetic)
			noteVariables(read, append([]*Expr{r.When}, r.Values...)...)
		case isAssign && i > 0 && a.Place.Op == Variable && isArithmetic(a.Place) && isArithmetic(a.Value) && !read[a.Place.Var]:
			arithmetic = append(arithmetic, a)
		default:
			return checks, arithmetic[:kept], length
		}
	}
	return checks, arithmetic[:kept], length
}

// checks prints the statements that list starts with behind one branch, if they are several checks, and returns how many that took.
func (p *printer) checks(list []Stmt) int {
	checks, arithmetic, length := checksInARow(list)
	if len(checks) < 2 {
		return 0
	}
	for _, s := range arithmetic {
		p.statement(s)
	}
	conditions := make([]string, len(checks))
	for i, r := range checks {
		conditions[i] = "(" + p.bare(r.When) + ")"
	}
	p.line("if (%s) {", strings.Join(conditions, " | "))
	p.depth++
	for _, r := range checks {
		p.report(r)
	}
	p.depth--
	p.line("}")
	return length
}

// jumpToFailure leaves a message and its values for the kernel's end. To report in each place would cost the compiler a fifth more time.
func (p *printer) jumpToFailure(record []string) string {
	var text strings.Builder
	for i, value := range record {
		if i == len(p.fault) {
			p.fault = append(p.fault, p.fresh("fault"))
		}
		fmt.Fprintf(&text, "%s = %s; ", p.fault[i], value)
	}
	if p.failures[len(record)] == "" {
		p.failures[len(record)] = p.fresh("failed")
	}
	return text.String() + "goto " + p.failures[len(record)] + ";"
}

func (p *printer) reportFailures() {
	for _, n := range slices.Sorted(maps.Keys(p.failures)) {
		p.line("return;\n%s:", p.failures[n])
		p.line("%s(status, kernel_id, %s);", p.reporter(true, n-1), strings.Join(p.fault[:n], ", "))
	}
}
