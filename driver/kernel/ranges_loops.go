package kernel

import "math"

// A loop is analysed by induction. The analysis guesses what holds of each variable at the start of every iteration, makes
// sure that this is so on entry, runs the body once, and checks that it holds again at the end. A guess that fails is
// weakened, and the whole kernel is analysed again. Only a round in which no guess failed is believed.

type loopVariable struct {
	loop     *Block
	variable *Var
}

// A guess is about the value of a variable at the start of an iteration. The zero guess is that it never changes.
type guess struct {
	step      int64 // if not 0, each iteration adds this, so the value is entry + step*iterations
	irregular bool  // it has no step
	falls     bool  // it may be less than on entry
	rises     bool
	low, high int // how far its bounds have been widened: indexes of lowBounds and highBounds
}

// The bounds that a guess is widened to, one after another. The first of each leaves the bound on entry as it is.
var (
	lowBounds  = [...]int64{noHigh, 1, 0, math.MinInt32, noLow}
	highBounds = [...]int64{noLow, 1, math.MaxInt32, noHigh}
)

var noGuess = guess{irregular: true, falls: true, rises: true, low: len(lowBounds) - 1, high: len(highBounds) - 1}

// A carried is a variable that a loop may change.
type carried struct {
	*guess
	slot        int
	entry, head *value
	onEntry     Range
}

func (c *carried) bounds(t *Type) Range {
	all := rangeOfType(t)
	return Range{max(all.Lo, min(c.onEntry.Lo, lowBounds[c.low])), min(all.Hi, max(c.onEntry.Hi, highBounds[c.high]))}
}

func (a *analysis) loop(loop *Block) {
	variables := a.carriedBy(loop)
	iterations := a.newLoopAtom(Range{0, noHigh})
	for _, c := range variables {
		a.begin(c, iterations)
	}
	if a.list(loop.Body); a.isReached() {
		for _, c := range variables {
			a.checkGuess(c)
		}
	}
	a.values = nil
}

// carriedBy lists the integers that loop assigns and that have a value on entry. It forgets the values of the other variables that loop assigns.
func (a *analysis) carriedBy(loop *Block) (variables []*carried) {
	for s := range Walk(loop) {
		a.work++
		for _, v := range Assigned(s) {
			slot, isTracked := a.slots[v]
			if !isTracked || a.values[slot] == nil {
				continue
			}
			if v.Type.IsInteger() {
				variables = append(variables, &carried{guess: a.guessFor(loop, v), slot: slot, entry: a.values[slot], onEntry: a.rangeIn(a.values[slot], v.Type)})
			}
			a.values[slot] = nil
		}
	}
	return variables
}

func (a *analysis) guessFor(loop *Block, v *Var) *guess {
	key := loopVariable{loop, v}
	if a.cautious {
		a.guesses[key] = new(noGuess)
	} else if a.guesses[key] == nil {
		a.guesses[key] = &guess{}
	}
	return a.guesses[key]
}

// begin gives a variable the value that is guessed for it.
func (a *analysis) begin(c *carried, iterations form) {
	bounds := c.bounds(a.types[c.slot])
	if stepped, ok := combine(1, c.entry.form, c.step, iterations); ok && c.step != 0 {
		c.head = &value{form: stepped}
		a.noteAll(atMost(form{constant: bounds.Lo}, 0, stepped), atMost(stepped, 0, form{constant: bounds.Hi}))
	} else {
		c.head = &value{form: a.newLoopAtom(bounds)}
		if !c.falls {
			a.noteAll(atMost(c.entry.form, 0, c.head.form))
		}
		if !c.rises {
			a.noteAll(atMost(c.head.form, 0, c.entry.form))
		}
	}
	a.values[c.slot] = c.head
}

func (a *analysis) noteAll(lists ...[]form) {
	for _, facts := range lists {
		for _, f := range facts {
			a.note(f)
		}
	}
}

// checkGuess weakens a guess until it holds of the value at the end of the body.
func (a *analysis) checkGuess(c *carried) {
	was, t, next := *c.guess, a.types[c.slot], a.values[c.slot]
	if next == nil {
		next = a.unknown(t)
	}
	step, ok := combine(1, next.form, -1, c.head.form)
	isSameStep := ok && step.isConstant() && (c.step == 0 || c.step == step.constant)
	if isSameStep && !c.irregular {
		c.step = step.constant
	} else {
		c.step, c.irregular = 0, true
	}
	change := Anything
	if difference, ok := combine(1, next.form, -1, c.entry.form); ok {
		change = a.rangeOf(difference)
	}
	c.falls, c.rises = c.falls || change.Lo < 0, c.rises || change.Hi > 0
	reached := a.rangeIn(next, t)
	for reached.Lo < c.bounds(t).Lo {
		c.low++
	}
	for reached.Hi > c.bounds(t).Hi {
		if c.high++; highBounds[c.high] == 1 && !c.irregular { // that bound is for a variable that goes back and forth
			c.high++
		}
	}
	a.unsettled = a.unsettled || *c.guess != was
}
