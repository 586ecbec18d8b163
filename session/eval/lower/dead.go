package lower

import (
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/gpush/gpush/session/eval/rt"
)

// A frame's variables keep their values until they are next set, where compiled Go would
// have forgotten them. So a loop would hold the last round's buffer while it makes the next.
// Before each step that may allocate or wait, the variables that are no longer needed are cleared.

// deadSlots are those of a step that hold pointers which nothing will read.
type deadSlots struct {
	before []int
	after  []int // its arguments, once a callee has its own copies
}

// releasing is helper for such a step.
func (l *lowerer) releasing(results, args []operand, run Body) {
	dead := new(deadSlots)
	l.helper(results, args, func(f *rt.Frame, in, out []reflect.Value) {
		f.Release(dead.before)
		f.Spent = dead.after
		run(f, in, out)
		f.Spent = nil
	})
	l.lines[len(l.lines)-1].dead = dead
}

// findDead lists, for each line that asks, the slots with pointers that neither it nor a later line reads.
func (t *text) findDead() {
	if !slices.ContainsFunc(t.lines, func(l line) bool { return l.dead != nil }) {
		return
	}
	bitOf, slots := map[int]int{}, []int(nil)
	for _, v := range t.variables {
		if _, seen := bitOf[v.slot]; !seen && v.name != "" && v.base == nil && !v.fixed.IsValid() && holdsPointers(v.typ) {
			bitOf[v.slot], slots = len(slots), append(slots, v.slot)
		}
	}
	live := t.liveBefore(bitOf)
	for i, line := range t.lines {
		if line.dead == nil {
			continue
		}
		for bit, slot := range slots {
			if live[i].Bit(bit) == 0 {
				line.dead.before = append(line.dead.before, slot)
			} else if live[i+1].Bit(bit) == 0 {
				line.dead.after = append(line.dead.after, slot)
			}
		}
	}
}

func holdsPointers(t reflect.Type) bool { return !isScalar(t) || t.Kind() == reflect.String }

// liveBefore returns for each line the set of slots that may be read before they are set again.
func (t *text) liveBefore(bitOf map[int]int) []big.Int {
	live, successors := make([]big.Int, len(t.lines)+1), t.successors()
	mark := func(set *big.Int, variables []operand, bit uint) {
		for _, v := range variables {
			if index, ok := bitOf[v.storage().slot]; ok {
				set.SetBit(set, index, bit)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for i, line := range slices.Backward(t.lines) {
			var before big.Int
			for _, next := range successors[i] {
				before.Or(&before, &live[next])
			}
			mark(&before, line.sets, 0)
			mark(&before, line.reads, 1)
			if before.Cmp(&live[i]) != 0 {
				live[i], changed = before, true
			}
		}
	}
	return live
}

// successors returns the lines that may run after each line.
func (t *text) successors() [][]int {
	starts := map[int]int{}
	for i, line := range t.lines {
		if line.text == blockStart {
			starts[line.block] = i
		}
	}
	next := make([][]int, len(t.lines))
	var open []int // lines that skip to the end of their braces
	for i, line := range t.lines {
		if strings.HasPrefix(line.text, "}") {
			skipping := open[len(open)-1]
			next[skipping], open = append(next[skipping], i+1), open[:len(open)-1]
		}
		if strings.HasSuffix(line.text, "{") {
			open = append(open, i)
		}
		switch {
		case line.jumps:
			next[i] = []int{starts[line.target]}
		case line.text != "return" && line.text != "} else {":
			next[i] = []int{i + 1}
		}
	}
	return next
}

// A holder is a variable with pointers. Most are empty already when they are cleared, which is quicker to test than to ensure.
type holder struct {
	variable reflect.Value
	first    *uintptr // for a type that holds nothing if its first word is zero
}

func holderOf(variable reflect.Value) holder {
	if kind := variable.Kind(); kind == reflect.Struct || kind == reflect.Array {
		return holder{variable: variable}
	}
	return holder{variable, (*uintptr)(addressOf(variable))}
}

func (h *holder) clear() {
	if h.first == nil || *h.first != 0 {
		h.variable.SetZero()
	}
}
