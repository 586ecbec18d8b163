package kernel

import (
	"math"
	"slices"
)

// The analysis of ranges runs a kernel once for all its threads, with symbols for values.
//
// Each integer is a form: a sum of multiples of atoms (linear.go). An operation gives the form of its result only if
// that is proved to fit the type, and otherwise a new atom, so a form always equals the value that a thread really has.
// A condition that is taken, or a check that is passed, adds facts about forms. Where paths meet, only the facts from before
// they parted are kept, and a variable whose values differ becomes a new atom. Loops are in ranges_loops.go.

// maxWork bounds the analysis to some tens of milliseconds. Past it, nothing is proved.
const maxWork = 4_000_000

// Findings are what the analysis has proved of each expression, for every time that any thread evaluates it.
type findings struct {
	ranges map[*Expr]Range // of integers and bools; one that is missing is never evaluated
	exact  map[*Expr]bool  // of arithmetic: it does not wrap
}

// A state is what is known at one point of a path. A nil state is a point that no thread reaches.
type state struct {
	point  *fact
	values []*value // of the variables that are assigned more than once
}

type analysis struct {
	prover
	findings
	*lowering
	finder inputFinder
	tables map[*Var]Range
	slots  map[*Var]int // where a state has a variable
	types  []*Type      // of the slots

	values      []*value // of the current state, or nil
	single      map[*Var]*value
	inputs      map[Input]*value
	coordinates [Coordinates]*value
	results     map[operationKey]result
	exits       map[*Block][]*state
	unsettled   bool // a guess about a loop was wrong
	cautious    bool // guess nothing
}

// maxRounds is how often the guesses about loops may be corrected.
const maxRounds = 16

// analyze reports false if the kernel is too large.
func analyze(l *lowering) (findings, bool) {
	uses := countUses(l.Func)
	a := &analysis{lowering: l, finder: newInputFinder(l.Func, uses), tables: findTables(l.Func), slots: map[*Var]int{}}
	for s := range Walk(l.Body) {
		for _, v := range Assigned(s) {
			if _, known := a.slots[v]; !known && isTracked(v) && uses[v].writes > 1 {
				a.slots[v], a.types = len(a.types), append(a.types, v.Type)
			}
		}
	}
	for round := 0; ; round++ {
		a.cautious = round == maxRounds
		if a.run(); a.work > maxWork {
			return findings{}, false
		} else if !a.unsettled {
			return a.findings, true
		}
	}
}

func isTracked(v *Var) bool { return !v.InMemory() && (v.Type.IsInteger() || v.Type.Kind == Bool) }

func (a *analysis) run() {
	work := a.work
	a.prover, a.unsettled = newProver(), false
	a.work = work
	a.findings = findings{make(map[*Expr]Range, len(a.ranges)), make(map[*Expr]bool, len(a.exact))}
	a.values, a.single = make([]*value, len(a.types), len(a.types)+1), map[*Var]*value{}
	a.inputs, a.results, a.exits = map[Input]*value{}, map[operationKey]result{}, map[*Block][]*state{}
	// Inputs are the earliest atoms, so that a fact such as i < len(x) is one about i.
	for e := range Exprs(a.Body) {
		if input, ok := a.finder.inputOf(e); ok {
			a.input(input, e.Type)
		}
	}
	for axis := range 3 {
		a.defineCoordinates(axis)
	}
	a.statement(a.Body)
}

// inputLimits hold on every device.
var inputLimits = map[Source]Range{GridSize: {1, math.MaxInt32}, BlockSize: {1, 1 << 16}, Length: {0, 1 << 62}}

func (a *analysis) input(input Input, t *Type) *value {
	if a.inputs[input] == nil {
		bounds, isLimited := inputLimits[input.Source]
		if !isLimited {
			bounds = rangeOfType(t)
		}
		if known, ok := a.Facts[input]; ok {
			bounds = Range{max(bounds.Lo, known.Lo), min(bounds.Hi, known.Hi)}
		}
		a.inputs[input] = a.valueIn(bounds, t)
	}
	return a.inputs[input]
}

func (a *analysis) defineCoordinates(axis int) {
	t := Scalar(Int64)
	indexBelow := func(size form) *value {
		index := a.valueIn(Range{0, a.upper(size) - 1}, t)
		if !size.isConstant() {
			a.assume(atMost(index.form, 1, size)...)
		}
		return index
	}
	threads, blocks := a.input(Input{Source: BlockSize, Index: axis}, t), a.input(Input{Source: GridSize, Index: axis}, t)
	block, thread := indexBelow(blocks.form), indexBelow(threads.form)
	global := a.valueIn(Range{0, a.upper(threads.form)*a.upper(blocks.form) - 1}, t)
	if threads.isConstant() {
		global.form, _ = combine(threads.constant, block.form, 1, thread.form) // both are small
	}
	for group, v := range [...]*value{global, thread, block, threads, blocks} {
		a.coordinates[3*group+axis] = v
	}
}

func (a *analysis) isReached() bool { return a.values != nil && a.work <= maxWork }

func (a *analysis) save() *state {
	if a.values == nil {
		return nil
	}
	a.work += len(a.values)
	return &state{a.here(), append([]*value{}, a.values...)}
}

// restore takes s over.
func (a *analysis) restore(s *state) {
	if a.values = nil; s != nil {
		a.values = s.values
		a.moveTo(s.point)
	}
}

func (a *analysis) set(v *Var, to *value) {
	if slot, ok := a.slots[v]; ok {
		a.values[slot] = to
	} else if isTracked(v) {
		a.single[v] = to
	}
}

func (a *analysis) variable(v *Var) *value {
	known := a.single[v]
	if slot, ok := a.slots[v]; ok {
		known = a.values[slot]
	}
	if known == nil {
		return a.unknown(v.Type)
	}
	return known
}

func (a *analysis) list(list []Stmt) {
	for _, s := range list {
		if a.isReached() {
			a.statement(s)
		}
	}
}

func (a *analysis) statement(s Stmt) {
	switch s := s.(type) {
	case *Assign:
		if v := a.expr(s.Value); s.Place.Op == Variable {
			a.set(s.Place.Var, v)
		} else {
			a.expr(s.Place)
		}
	case *If:
		cond, before := a.expr(s.Cond), a.save()
		a.take(s.Cond, cond, true)
		a.list(s.Then)
		afterThen := a.save()
		a.restore(before)
		a.take(s.Cond, cond, false)
		a.list(s.Else)
		a.join(afterThen, a.save())
	case *Block:
		if s.Loop {
			a.loop(s)
		} else {
			a.list(s.Body)
		}
		a.join(append(a.exits[s], a.save())...)
	case *Exit:
		a.exits[s.From] = append(a.exits[s.From], a.save())
		a.values = nil
	case *Report:
		for _, v := range s.Values {
			a.expr(v)
		}
		if when := a.expr(s.When); s.Message.Fatal {
			a.take(s.When, when, false)
		}
	default:
		for _, operand := range s.Operands() {
			a.expr(*operand)
		}
		for _, v := range Assigned(s) {
			a.set(v, a.unknown(v.Type))
		}
	}
}

// take goes on along the path where e, whose value is cond, has one outcome.
func (a *analysis) take(e *Expr, cond *value, holds bool) {
	if o := cond.outcome(holds); o.impossible || !a.assume(o.facts...) {
		a.values = nil
		return
	}
	if e.Op == Not {
		e, holds = e.Args[0], !holds
	}
	if slot, ok := a.slots[e.Var]; ok {
		a.values[slot] = truthValue(holds)
	}
}

// join goes on from where the paths meet.
func (a *analysis) join(paths ...*state) {
	paths = slices.DeleteFunc(paths, func(s *state) bool { return s == nil })
	if len(paths) == 0 {
		a.values = nil
		return
	}
	joined := paths[0]
	fork := joined.point
	for _, s := range paths[1:] {
		fork = commonPoint(fork, s.point)
	}
	for slot, t := range a.types {
		if slices.ContainsFunc(paths, func(s *state) bool { return s.values[slot] != joined.values[slot] }) {
			joined.values[slot] = a.merge(paths, fork, slot, t)
		}
	}
	joined.point = fork
	a.restore(joined)
}

func commonPoint(p, q *fact) *fact {
	for p != q {
		if p.depth > q.depth {
			p = p.before
		} else {
			q = q.before
		}
	}
	return p
}

// merge returns the value of a variable where paths meet.
func (a *analysis) merge(paths []*state, fork *fact, slot int, t *Type) *value {
	if slices.ContainsFunc(paths, func(s *state) bool { return s.values[slot] == nil }) {
		return nil
	}
	if t.Kind == Bool {
		return &value{yes: mergeOutcome(paths, fork, slot, true), no: mergeOutcome(paths, fork, slot, false)}
	}
	hull := Range{noHigh, noLow}
	for _, s := range paths {
		a.moveTo(s.point)
		hull = hull.Hull(a.rangeIn(s.values[slot], t))
	}
	return a.valueIn(hull, t)
}

// mergeOutcome keeps what a && b leaves behind when b needs statements: if only one path
// can give a bool this outcome, then the outcome shows that all of that path's facts hold.
func mergeOutcome(paths []*state, fork *fact, slot int, holds bool) outcome {
	merged := outcome{impossible: true}
	for _, s := range paths {
		o := s.values[slot].outcome(holds)
		if o.impossible {
			continue
		} else if !merged.impossible {
			return outcome{}
		}
		merged = outcome{}
		for f := s.point; f != fork; f = f.before {
			merged.facts = append(merged.facts, f.form)
		}
		slices.Reverse(merged.facts)
		merged.facts = append(merged.facts, o.facts...)
	}
	return merged
}
