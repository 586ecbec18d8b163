package ptx

import (
	"math"

	"github.com/gpush/gpush/driver/kernel"
)

// The ways in which two numbers can be related. A comparison is the set of those for which it holds.
const (
	less = 1 << iota
	equal
	greater
	unordered
)

var comparisons = map[string]int{
	"eq": equal, "ne": less | greater, "lt": less, "le": less | equal, "gt": greater, "ge": greater | equal,
	"lo": less, "ls": less | equal, "hi": greater, "hs": greater | equal, "num": less | equal | greater, "nan": unordered,
	"equ": unordered | equal, "neu": unordered | less | greater, "ltu": unordered | less, "leu": unordered | less | equal,
	"gtu": unordered | greater, "geu": unordered | greater | equal,
}

// relations are the comparisons that the IR has for floats. For integers, unordered makes no difference.
var relations = map[int]kernel.Op{
	equal: kernel.Eq, unordered | less | greater: kernel.Ne, less: kernel.Lt, less | equal: kernel.Le, greater: kernel.Gt, greater | equal: kernel.Ge,
}

func relation(a, b float64) int {
	switch {
	case a < b:
		return less
	case a > b:
		return greater
	case a == b:
		return equal
	}
	return unordered
}

// compare translates setp, which gives predicates, and set, which gives a number.
func (t *translator) compare(givesPredicate bool) {
	holds := comparisons[t.takeIf(func(modifier string) bool { return comparisons[modifier] != 0 })]
	joiner, resultName := integerOps[t.take("and", "or", "xor")], "pred"
	if !givesPredicate {
		resultName = t.takeType()
	}
	name := t.takeType()
	t.arity(3 + int(truth(joiner != 0)))
	first, second := t.targets()
	outcomes := t.outcomes(holds, name, second != nil)
	if joiner != 0 {
		other := t.temporary(pred)
		t.set(other, t.source(3, "pred"))
		for i, outcome := range outcomes {
			outcomes[i] = kernel.Binary(joiner, outcome, kernel.Use(other))
		}
	}
	if givesPredicate {
		if t.set(first, outcomes[0]); second != nil {
			t.set(second, outcomes[1])
		}
		return
	}
	yes := choose(len(outcomes) == 2, math.MaxUint16, ones(8*types[resultName].Size))
	if f := formats[resultName]; f != nil {
		yes = f.encode(1, nearest)
	}
	t.emit(&Compute{Result: first, Args: outcomes, Func: func(low, high, _, _ uint64) uint64 { return low*yes | high*yes<<16 }})
}

// outcomes returns whether a comparison of operands 1 and 2 holds. A second outcome is for the upper halves of pairs, or else is the opposite.
func (t *translator) outcomes(holds int, name string, wantsSecond bool) []*kernel.Expr {
	x, y, f, m := t.source(1, name), t.source(2, name), formats[name], floatMode{flushes: t.has("ftz")}
	if f == nil && holds == less|greater {
		holds |= unordered
	}
	byFunc := func(shift int) *kernel.Expr {
		read, result := m.reader(f), t.temporary(pred)
		t.emit(&Compute{Result: result, Args: []*kernel.Expr{x, y}, Func: func(a, b, _, _ uint64) uint64 {
			return truth(relation(read(a>>shift), read(b>>shift))&holds != 0)
		}})
		return kernel.Use(result)
	}
	var outcome *kernel.Expr
	switch isNative := f == nil || x.Type.IsFloat() && !m.flushes; {
	case isNative && relations[holds] != 0:
		outcome = kernel.Binary(relations[holds], x, y)
	case f == nil:
		t.unsupported()
	case f.isPaired:
		return []*kernel.Expr{byFunc(0), byFunc(16)}
	default:
		outcome = byFunc(0)
	}
	if !wantsSecond {
		return []*kernel.Expr{outcome}
	}
	held := t.temporary(pred)
	t.set(held, outcome)
	return []*kernel.Expr{kernel.Use(held), kernel.Negation(kernel.Use(held))}
}
