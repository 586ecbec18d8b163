package kernel

import (
	"iter"
	"slices"
)

func pointersTo(exprs []*Expr) []**Expr {
	pointers := make([]**Expr, len(exprs))
	for i := range exprs {
		pointers[i] = &exprs[i]
	}
	return pointers
}

// Operands implements Stmt.
func (s *Assign) Operands() []**Expr { return []**Expr{&s.Place, &s.Value} }

// Operands implements Stmt.
func (s *If) Operands() []**Expr { return []**Expr{&s.Cond} }

// Operands implements Stmt.
func (*Block) Operands() []**Expr { return nil }

// Operands implements Stmt.
func (*Exit) Operands() []**Expr { return nil }

// Operands implements Stmt.
func (*Barrier) Operands() []**Expr { return nil }

// Operands implements Stmt.
func (*Fence) Operands() []**Expr { return nil }

// Operands implements Stmt.
func (s *Report) Operands() []**Expr { return append(pointersTo(s.Values), &s.When) }

// Operands implements Stmt.
func (s *Atomic) Operands() []**Expr { return pointersTo(s.Args) }

// Operands implements Stmt.
func (s *Warp) Operands() []**Expr { return pointersTo(s.Args) }

// Operands implements Stmt.
func (s *Invoke) Operands() []**Expr { return pointersTo(s.Args) }

// Assigned returns the variables that s itself assigns as a whole.
func Assigned(s Stmt) []*Var {
	switch s := s.(type) {
	case *Assign:
		if s.Place.Op == Variable {
			return []*Var{s.Place.Var}
		}
	case *Atomic:
		return []*Var{s.Result}
	case *Warp:
		return []*Var{s.Result}
	case *Invoke:
		return s.Results
	}
	return nil
}

// Walk visits the statements of list and all those inside them.
func Walk(list ...Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) { walk(list, yield) }
}

func walk(list []Stmt, yield func(Stmt) bool) bool {
	for _, s := range list {
		more := yield(s)
		switch s := s.(type) {
		case *If:
			more = more && walk(s.Then, yield) && walk(s.Else, yield)
		case *Block:
			more = more && walk(s.Body, yield)
		}
		if !more {
			return false
		}
	}
	return true
}

// Has reports whether a statement of type S is in list, at any depth.
func Has[S Stmt](list ...Stmt) bool {
	for s := range Walk(list...) {
		if _, ok := s.(S); ok {
			return true
		}
	}
	return false
}

// Parts visits e and all the expressions inside it.
func (e *Expr) Parts() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.parts(yield) }
}

func (e *Expr) parts(yield func(*Expr) bool) bool {
	if !yield(e) {
		return false
	}
	for _, arg := range e.Args {
		if !arg.parts(yield) {
			return false
		}
	}
	return true
}

// Exprs visits every expression in list, at any depth.
func Exprs(list ...Stmt) iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		for s := range Walk(list...) {
			for _, operand := range s.Operands() {
				if !(*operand).parts(yield) {
					return
				}
			}
		}
	}
}

// rewrite returns e with change applied to each of its parts, innermost first.
func (e *Expr) rewrite(change func(*Expr) *Expr) *Expr {
	args, copied := e.Args, false
	for i, arg := range e.Args {
		if changed := arg.rewrite(change); changed != arg {
			if !copied {
				args, copied = slices.Clone(args), true
			}
			args[i] = changed
		}
	}
	if copied {
		e = e.with(args...)
	}
	return change(e)
}

// rewriteExprs applies change to every expression in list, innermost first.
func rewriteExprs(list []Stmt, change func(*Expr) *Expr) {
	for s := range Walk(list...) {
		for _, operand := range s.Operands() {
			*operand = (*operand).rewrite(change)
		}
	}
}

// rewriteLists replaces each list of statements in b with what change returns, innermost first.
func (b *Block) rewriteLists(change func([]Stmt) []Stmt) {
	var rewrite func(list []Stmt) []Stmt
	rewrite = func(list []Stmt) []Stmt {
		for _, s := range list {
			switch s := s.(type) {
			case *If:
				s.Then, s.Else = rewrite(s.Then), rewrite(s.Else)
			case *Block:
				s.Body = rewrite(s.Body)
			}
		}
		return change(list)
	}
	b.Body = rewrite(b.Body)
}

// replace puts what change returns in the place of each statement of type S in b.
func replace[S Stmt](b *Block, change func(S) []Stmt) {
	b.rewriteLists(func(list []Stmt) []Stmt {
		out := make([]Stmt, 0, len(list))
		for _, s := range list {
			if match, ok := s.(S); ok {
				out = append(out, change(match)...)
			} else {
				out = append(out, s)
			}
		}
		return out
	})
}
