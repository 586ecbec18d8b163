package lower

import (
	"go/token"
	"reflect"

	"golang.org/x/tools/go/ssa"
)

// A Plan is what was decided in lowering a function. The fast tier follows it, so that both
// tiers do the same things in the same order, and so that it can take over an interpreted frame.
type Plan struct {
	Func   *ssa.Function
	Blocks []*ssa.BasicBlock // dominators first
	Steps  [][]Step          // by the index of the block

	AtUse   map[ssa.Value]bool          // computed and checked at each use, not at their own step
	Packed  map[ssa.Value][]ssa.Value   // the elements of slices of variadic arguments, which have no steps
	Presets map[ssa.Value]reflect.Value // pointers to what literals start as

	Slots   map[ssa.Value][]int // of the values that outlive their block; several for a tuple
	Results []int

	finished []int // by the index of the block, in a depth-first search
}

// A Step is an instruction, and the place to report if it panics.
type Step struct {
	Instr ssa.Instruction
	Pos   token.Pos
}

func newPlan(fn *ssa.Function) *Plan {
	p := &Plan{
		Func: fn, Steps: make([][]Step, len(fn.Blocks)), finished: make([]int, len(fn.Blocks)),
		AtUse: map[ssa.Value]bool{}, Slots: map[ssa.Value][]int{},
	}
	for _, b := range fn.DomPreorder() {
		if b != fn.Recover {
			p.Blocks = append(p.Blocks, b)
		}
	}
	const open = -1
	count := 0
	var search func(b *ssa.BasicBlock)
	search = func(b *ssa.BasicBlock) {
		p.finished[b.Index] = open
		for _, next := range b.Succs {
			if p.finished[next.Index] == 0 {
				search(next)
			}
		}
		count++
		p.finished[b.Index] = count
	}
	search(fn.Blocks[0])
	return p
}

// IsBackEdge reports whether an edge starts another round of a loop. Every cycle has such an edge.
func (p *Plan) IsBackEdge(from, to *ssa.BasicBlock) bool {
	return p.finished[to.Index] >= p.finished[from.Index]
}

// completePlan fills in what is known once the function has been compiled.
func (l *lowerer) completePlan() {
	p := l.plan
	p.Packed, p.Presets, p.Results = l.packed, l.presets, slotsOf(l.returns)
	for v := range l.places {
		p.AtUse[v] = true
	}
	for instr := range l.folded {
		if condition, ok := instr.(*ssa.BinOp); ok {
			p.AtUse[condition] = true
		}
	}
	for v, held := range l.values {
		p.Slots[v] = slotsOf(held)
	}
}

// ResultsHeldIn lists the results that a function has in this variable after it has recovered from a panic.
func ResultsHeldIn(variable *ssa.Alloc) (indexes []int) {
	recovery := variable.Parent().Recover
	if recovery == nil {
		return nil
	}
	// That block only loads the result variables and returns them.
	for i, result := range recovery.Instrs[len(recovery.Instrs)-1].(*ssa.Return).Results {
		if load, ok := result.(*ssa.UnOp); ok && load.X == variable {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
