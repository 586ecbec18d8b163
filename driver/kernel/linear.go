package kernel

import (
	"encoding/binary"
	"slices"
)

// An atom is an integer that the analysis of ranges does not look inside: an input, a coordinate, a loaded value,
// a quotient, a count of iterations. It is a mathematical integer, and it never changes.
type atom struct {
	age    int     // a later atom has a greater one
	bounds Range   // true wherever the atom is defined
	facts  []*fact // those in which it is the latest atom, on any path
	ofLoop bool    // it counts a loop's iterations, or is the value that a variable has at the start of one
}

type term struct {
	atom  *atom
	times int64
}

// A form is a constant plus multiples of atoms, earliest first.
type form struct {
	constant int64
	terms    []term
}

func (f form) isConstant() bool { return len(f.terms) == 0 }

// combine returns a*x + b*y, or false if a coefficient would not be finite.
func combine(a int64, x form, b int64, y form) (form, bool) {
	ok := true
	mix := func(p, q int64) int64 {
		left, leftFits := product(a, p)
		right, rightFits := product(b, q)
		total, fits := sum(left, right)
		ok = ok && leftFits && rightFits && fits
		return total
	}
	result := form{constant: mix(x.constant, y.constant)}
	xs, ys := x.terms, y.terms
	if n := len(xs) + len(ys); n > 0 {
		result.terms = make([]term, 0, n)
	}
	for len(xs)+len(ys) > 0 {
		var next term
		switch {
		case len(ys) == 0 || len(xs) > 0 && xs[0].atom.age < ys[0].atom.age:
			next, xs = term{xs[0].atom, mix(xs[0].times, 0)}, xs[1:]
		case len(xs) == 0 || ys[0].atom.age < xs[0].atom.age:
			next, ys = term{ys[0].atom, mix(0, ys[0].times)}, ys[1:]
		default:
			next, xs, ys = term{xs[0].atom, mix(xs[0].times, ys[0].times)}, xs[1:], ys[1:]
		}
		if next.times != 0 {
			result.terms = append(result.terms, next)
		}
	}
	return result, ok
}

// negated cannot fail, since no coefficient is the least int64.
func (f form) negated() form {
	negated, _ := combine(-1, f, 0, form{})
	return negated
}

// atMost returns the facts that say low + gap <= high: one, or none if that cannot be written.
func atMost(low form, gap int64, high form) []form {
	slack, ok := combine(1, high, -1, low)
	constant, fits := sum(slack.constant, -gap)
	if !ok || !fits {
		return nil
	}
	return []form{{constant, slack.terms}}
}

// key is equal for equal forms.
func (f form) key() string {
	key := binary.AppendVarint(nil, f.constant)
	for _, t := range f.terms {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(t.atom.age)), t.times)
	}
	return string(key)
}

// A fact says that a form is not negative. With the facts before it, it also stands for a point on a path through the kernel.
type fact struct {
	form
	before *fact
	depth  int
}

// A prover holds the facts of one path, and bounds forms by them.
type prover struct {
	path  []*fact // path[i] has depth i
	atoms int
	steps int // left for the current question
	work  int // done in all
}

const (
	maxSteps   = 64 // uses of facts for one bound
	maxDerived = 3  // atoms that noteForLoop gets rid of, and facts that it uses for each
	maxTerms   = 12 // of a form that a value is kept as
)

func newProver() prover { return prover{path: []*fact{{}}} }

func (p *prover) here() *fact { return p.path[len(p.path)-1] }

func (p *prover) knows(f *fact) bool { return f.depth < len(p.path) && p.path[f.depth] == f }

// moveTo makes the facts those of another point.
func (p *prover) moveTo(point *fact) {
	if p.knows(point) {
		p.path = p.path[:point.depth+1]
		return
	}
	p.moveTo(point.before)
	p.path = append(p.path, point)
	p.work++
}

func (p *prover) newAtom(bounds Range) form {
	p.atoms++
	return form{terms: []term{{&atom{age: p.atoms, bounds: bounds}, 1}}}
}

func (p *prover) newLoopAtom(bounds Range) form {
	f := p.newAtom(bounds)
	f.terms[0].atom.ofLoop = true
	return f
}

// note adds the fact f >= 0. Dividing by the common factor rounds it: 8t <= 100 becomes t <= 12.
func (p *prover) note(f form) {
	if f.isConstant() {
		return
	}
	var factor int64
	for _, t := range f.terms {
		factor = gcd(factor, t.times)
	}
	if factor > 1 {
		terms := make([]term, len(f.terms))
		for i, t := range f.terms {
			terms[i] = term{t.atom, t.times / factor}
		}
		f = form{floorDivide(f.constant, factor), terms}
	}
	added := &fact{f, p.here(), len(p.path)}
	latest := f.terms[len(f.terms)-1].atom
	p.path, latest.facts = append(p.path, added), append(latest.facts, added)
}

// assume adds facts, and reports false if they cannot hold here.
func (p *prover) assume(facts ...form) bool {
	for _, f := range facts {
		if p.upper(f) < 0 {
			return false
		}
		// A fact is found through its latest atom. With two atoms, as in low < high, the earlier one gets a bound of its own.
		if len(f.terms) == 2 {
			if rest := p.upper(form{f.constant, f.terms[1:]}); rest != noHigh {
				p.note(form{rest, f.terms[:1]})
			}
		}
		p.noteForLoop(f, maxDerived)
		p.note(f)
	}
	return true
}

// noteForLoop adds what f says of a loop's atom, by getting rid of the later ones. Those come from a bound that the loop
// works out each time, as in i < min(start+size, n), and the fact would otherwise be found only through them.
func (p *prover) noteForLoop(f form, depth int) {
	last := len(f.terms) - 1
	if last < 1 || depth == 0 || f.terms[last].atom.ofLoop || !slices.ContainsFunc(f.terms, func(t term) bool { return t.atom.ofLoop }) {
		return
	}
	derive := func(g form) {
		if without, _, ok := cancelLatest(f, g); ok && len(without.terms) > 0 && without.terms[len(without.terms)-1].atom.ofLoop {
			p.note(without)
		} else if ok {
			p.noteForLoop(without, depth-1)
		}
	}
	latest := f.terms[last]
	if alone := (form{terms: []term{{latest.atom, 1}}}); latest.times > 0 && latest.atom.bounds.Hi != noHigh {
		for _, g := range atMost(alone, 0, form{constant: latest.atom.bounds.Hi}) {
			derive(g)
		}
	}
	// The first facts of an atom are those that define it.
	for _, g := range latest.atom.facts[:min(len(latest.atom.facts), maxDerived)] {
		if p.work++; p.knows(g) && (g.terms[len(g.terms)-1].times < 0) != (latest.times < 0) {
			derive(g.form)
		}
	}
}

// cancelLatest returns the sum of positive multiples of two facts, in which their latest atom has opposite signs and cancels. m is the multiple of f.
func cancelLatest(f, g form) (without form, m int64, ok bool) {
	inF, inG := f.terms[len(f.terms)-1].times, g.terms[len(g.terms)-1].times
	factor := gcd(inF, inG)
	m = abs(inG) / factor
	without, ok = combine(m, f, abs(inF)/factor, g)
	return without, m, ok
}

func (p *prover) upper(f form) int64 {
	p.steps = maxSteps
	return p.eliminate(f)
}

func (p *prover) rangeOf(f form) Range {
	if f.isConstant() {
		return Range{f.constant, f.constant}
	}
	r := Range{noLow, p.upper(f)}
	if negated := p.upper(f.negated()); negated != noHigh {
		r.Lo = -negated
	}
	return r
}

// eliminate returns an upper bound of f, or noHigh.
//
// It gets rid of f's latest atom, a, in every way that it can, and takes the best result. One way is to put in a's own bound.
// The others use a fact g >= 0 in which a has the opposite sign: for positive m and n, m*f <= m*f + n*g, and m and n can be
// chosen so that a cancels. Since a is the latest atom of g too, only earlier atoms are left, and so the recursion ends.
func (p *prover) eliminate(f form) int64 {
	if p.work++; f.isConstant() {
		return f.constant
	}
	latest := f.terms[len(f.terms)-1]
	best, bound := int64(noHigh), latest.atom.bounds.Hi
	if latest.times < 0 {
		bound = latest.atom.bounds.Lo
	}
	for _, g := range slices.Backward(latest.atom.facts) {
		opposite := g.terms[len(g.terms)-1].times
		switch p.work++; {
		case (opposite < 0) == (latest.times < 0) || !p.knows(g):
		case len(g.terms) == 1 && opposite < 0: // note has made the coefficient -1 or 1
			bound = min(bound, g.constant)
		case len(g.terms) == 1:
			bound = max(bound, -g.constant)
		case p.steps > 0:
			p.steps--
			if without, m, ok := cancelLatest(f, g.form); ok {
				if scaled := p.eliminate(without); scaled != noHigh {
					best = min(best, floorDivide(scaled, m))
				}
			}
		}
	}
	if part, ok := product(latest.times, bound); ok {
		if total, ok := sum(part, p.eliminate(form{f.constant, f.terms[:len(f.terms)-1]})); ok {
			best = min(best, total)
		}
	}
	return best
}
