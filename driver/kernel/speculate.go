package kernel

import (
	"maps"
	"slices"
)

// speculate takes the branches out of a loop that only reads, and whose indexes come from data, as a sparse product's do.
// A check is a way out of a loop, and no later load may start before it, so such a loop waits for memory at every step.
//
// A fast copy of the loop goes first. Where an index is bad it notes that, uses index 0 and carries on. It changes nothing but the
// thread's own variables, so if anything was noted, those are put back. Then the loop itself runs, with all its checks:
// usually it finds that it has nothing left to do, and otherwise it fails just as it would have.
//
// This pass comes before prove, which may remove a check because an earlier one has passed. That is not so in the copy.
func speculate(l *lowering) {
	uses, candidates := countUses(l.Func), map[*Block]*countedLoop{}
	for s := range Walk(l.Body) {
		if b, ok := s.(*Block); ok && b.Loop && onlyReads(b) && !indexesOwnArray(b) {
			if loop := asCounted(b, uses); loop != nil {
				candidates[b] = loop
			}
		}
	}
	if len(candidates) == 0 {
		return
	}
	found, ok := analyze(l)
	replace(l.Body, func(b *Block) []Stmt {
		if loop := candidates[b]; ok && loop != nil && loop.gains(found) {
			return loop.withFastCopy(uses)
		}
		return []Stmt{b}
	})
}

const (
	maxSpeculated = 200     // statements in a loop
	maxRestored   = 256     // bytes of a variable
	maxFastSteps  = 1 << 22 // so that a copy which has gone wrong still ends soon
)

// onlyReads reports whether loop is small, has no loop in it, and has no effect but on the thread's own variables.
func onlyReads(loop *Block) bool {
	size, inner := 0, map[*Block]bool{loop: true}
	for s := range Walk(loop.Body...) {
		allowed := false
		switch s := s.(type) {
		case *If:
			allowed = true
		case *Block:
			inner[s], allowed = true, !s.Loop
		case *Exit:
			allowed = inner[s.From]
		case *Report:
			allowed = s.isCheck() && !s.Unchecked
		case *Assign:
			root := s.Place.Root()
			allowed = root.Op == Variable && !root.Var.Shared && root.Type.Size <= maxRestored
		}
		if size++; !allowed || size > maxSpeculated {
			return false
		}
	}
	return true
}

// indexesOwnArray reports whether loop has an index into one of the thread's arrays. The array can
// be in registers only if every such loop is unrolled, and the one that follows the copy cannot be.
func indexesOwnArray(loop *Block) bool {
	for e := range Exprs(loop) {
		if e.Op == Element && e.Args[1].Op != Const && isInAggregate(e) {
			return true
		}
	}
	return false
}

// A countedLoop has one way out, at Body[test], which compares counter with a bound. Its last statement adds step to counter.
type countedLoop struct {
	*Block
	test     int
	counter  *Var
	step     *Expr
	assigned []*Var
}

func asCounted(b *Block, uses map[*Var]useCount) *countedLoop {
	loop := &countedLoop{Block: b, test: slices.IndexFunc(b.Body, func(s Stmt) bool { return testOf(s, b) != nil })}
	exits, writes := 0, map[*Var]int{}
	for s := range Walk(b.Body...) {
		if exit, ok := s.(*Exit); ok && exit.From == b {
			exits++
		} else if a, ok := s.(*Assign); ok {
			v := a.Place.Root().Var
			if writes[v]++; writes[v] == 1 {
				loop.assigned = append(loop.assigned, v)
			}
		}
	}
	if loop.test < 0 || exits != 1 {
		return nil
	}
	for s := range Walk(b.Body[:loop.test]...) { // these run once more, in the loop itself, after the copy has run them
		if a, ok := s.(*Assign); ok && uses[a.Place.Root().Var].writes != 1 {
			return nil
		}
	}
	loop.counter = testOf(b.Body[loop.test], b).Args[0].Var
	last, ok := b.Body[len(b.Body)-1].(*Assign)
	if !ok || last.Place.Var != loop.counter || last.Value.Op != Add || last.Value.Args[0].Var != loop.counter || writes[loop.counter] != 1 {
		return nil
	}
	if loop.step = last.Value.Args[1]; !loop.isInvariant(loop.step) {
		return nil
	}
	return loop
}

// testOf returns the comparison in a statement that leaves loop unless a variable is below a bound, or else nil.
func testOf(s Stmt, loop *Block) *Expr {
	test, ok := s.(*If)
	if !ok || len(test.Then) != 1 || len(test.Else) != 0 || test.Cond.Op != Not {
		return nil
	}
	exit, ok := test.Then[0].(*Exit)
	comparison := test.Cond.Args[0]
	if !ok || exit.From != loop || comparison.Op != Lt && comparison.Op != Le {
		return nil
	}
	if counter := comparison.Args[0]; counter.Op != Variable || counter.Var.InMemory() || !counter.Type.IsSigned() || counter.Type.Size < 4 {
		return nil
	}
	return comparison
}

func (loop *countedLoop) isInvariant(e *Expr) bool {
	for part := range e.Parts() {
		if slices.Contains(loop.assigned, part.Var) {
			return false
		}
	}
	return e.IsArithmetic()
}

// clampable returns the index and the length of a check that the copy can do without a branch.
func (loop *countedLoop) clampable(r *Report) (index *Var, length *Expr, ok bool) {
	if r.Message.Template() != BadIndex || r.Values[0].Op != Variable || r.Values[0].Var.InMemory() || !loop.isInvariant(r.Values[1]) {
		return nil, nil, false
	}
	return r.Values[0].Var, r.Values[1], true
}

// gains reports whether some check of a changing index will stay in the loop.
func (loop *countedLoop) gains(found findings) bool {
	for s := range Walk(loop.Body...) {
		if r, ok := s.(*Report); ok && found.canBe(r.When, true) {
			if index, _, ok := loop.clampable(r); ok && slices.Contains(loop.assigned, index) {
				return true
			}
		}
	}
	return false
}

// A fastCopy is the copy of a loop while it is being made.
type fastCopy struct {
	original *countedLoop
	*Block
	wentWrong *Var
	canRun    *Expr
}

func (loop *countedLoop) withFastCopy(uses map[*Var]useCount) []Stmt {
	t, wide := loop.counter.Type, Scalar(Int64)
	step := Conversion(wide, loop.step)
	fast := &fastCopy{original: loop, Block: copyOf(loop.Block)[0].(*Block), wentWrong: &Var{Name: "wrong", Type: Scalar(Bool)}}
	fast.canRun = Binary(Both, Binary(Gt, step, Int(0)), Binary(Lt, step, Int(1<<30)))
	fast.Body = fast.clamp(fast.Body, map[*Var]*Var{})

	// The limit also keeps the counter from wrapping.
	limit := &Var{Name: "limit", Type: t}
	greatest := Binary(Sub, Int(int(rangeOfType(t).Hi)), step)
	furthest := Binary(Min, Binary(Add, Conversion(wide, Use(loop.counter)), Binary(Mul, step, Int(maxFastSteps))), greatest)
	for _, s := range fast.Body {
		if comparison := testOf(s, fast.Block); comparison != nil {
			s.(*If).Cond = Negation(Binary(comparison.Op, Use(loop.counter), Binary(Min, comparison.Args[1], Use(limit))))
		}
	}
	start, restore := []Stmt{Set(limit, Conversion(t, furthest)), Set(fast.wentWrong, Truth(false))}, []Stmt(nil)
	inLoop, own := countUses(&Func{Body: loop.Block}), map[*Var]*Var{}
	for _, v := range loop.assigned {
		if inLoop[v] == uses[v] {
			own[v] = new(*v)
			continue
		}
		saved := &Var{Name: v.Name, Type: v.Type}
		start, restore = append(start, Set(saved, Use(v))), append(restore, Set(v, Use(saved)))
	}
	rewriteExprs(fast.Body, renaming(own))
	loop.Cold = true
	return []Stmt{When(fast.canRun, append(start, fast.Block, When(Use(fast.wentWrong), restore...))...), loop.Block}
}

// renaming returns a change that puts other variables in the place of some.
func renaming(names map[*Var]*Var) func(*Expr) *Expr {
	return func(e *Expr) *Expr {
		if v := names[e.Var]; v != nil {
			return Use(v)
		}
		return e
	}
}

// clamp replaces the checks in list. safe has, for each index that has been checked, the variable that is used in its place.
func (f *fastCopy) clamp(list []Stmt, safe map[*Var]*Var) (out []Stmt) {
	for _, s := range list {
		if r, ok := s.(*Report); ok {
			out = append(out, f.replaceCheck(r, safe)...)
			continue
		}
		f.useSafe(s, safe)
		switch s := s.(type) {
		case *If:
			s.Then, s.Else = f.clamp(s.Then, maps.Clone(safe)), f.clamp(s.Else, maps.Clone(safe))
		case *Block:
			s.Body = f.clamp(s.Body, maps.Clone(safe))
		}
		for inner := range Walk(s) {
			for _, v := range Assigned(inner) {
				delete(safe, v)
			}
		}
		out = append(out, s)
	}
	return out
}

// useSafe has s read the safe indexes. The loop's own test and step keep the true counter.
func (f *fastCopy) useSafe(s Stmt, safe map[*Var]*Var) {
	switch s := s.(type) {
	case *If:
		if comparison := testOf(s, f.Block); comparison != nil {
			s.Cond = Negation(comparison.with(comparison.Args[0], comparison.Args[1].rewrite(renaming(safe))))
		} else {
			s.Cond = s.Cond.rewrite(renaming(safe))
		}
	case *Assign:
		if s.Place.Op != Variable {
			s.Place = s.Place.rewrite(renaming(safe))
		}
		if s.Place.Var != f.original.counter {
			s.Value = s.Value.rewrite(renaming(safe))
		}
	}
}

func (f *fastCopy) replaceCheck(r *Report, safe map[*Var]*Var) []Stmt {
	fails := r.When.rewrite(renaming(safe))
	index, length, ok := f.original.clampable(r)
	if !ok {
		return []Stmt{When(fails, Set(f.wentWrong, Truth(true)), &Exit{f.Block})}
	}
	// Index 0 must exist. An index that several checks share has been made good for the earlier ones, and 0 is good for all.
	f.canRun = Binary(Both, f.canRun, Binary(Gt, length, Int(0)))
	before, clamped := renaming(safe)(Use(index)), &Var{Name: index.Name, Type: index.Type}
	safe[index] = clamped
	return copyOf(Set(f.wentWrong, Choice(fails, Truth(true), Use(f.wentWrong))), Set(clamped, Choice(fails, Constant(index.Type, 0), before)))
}
