package eval

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/cell"
)

// mergeAtGotos joins the statements between a top-level label and the gotos that lead to it.
func (p *Program) mergeAtGotos() {
	first, last := map[string]int{}, map[string]int{}
	for i, s := range p.steps {
		for _, stmt := range s.stmts {
			ast.Inspect(stmt, func(n ast.Node) bool {
				var label *ast.Ident
				if labeled, ok := n.(*ast.LabeledStmt); ok {
					label = labeled.Label
				} else if branch, ok := n.(*ast.BranchStmt); ok {
					label = branch.Label
				}
				if label != nil {
					if _, ok := first[label.Name]; !ok {
						first[label.Name] = i
					}
					last[label.Name] = i
				}
				_, literal := n.(*ast.FuncLit)
				return !literal
			})
		}
	}
	joined := map[int]bool{} // to the step before
	for label := range first {
		for i := first[label] + 1; i <= last[label]; i++ {
			joined[i] = true
		}
	}
	var steps []*step
	for i, s := range p.steps {
		if !joined[i] {
			steps = append(steps, s)
			continue
		}
		into := steps[len(steps)-1]
		if s.item.Kind != cell.Statements || into.item.Kind != cell.Statements {
			p.errorf(into.stmts[0].Pos(), "a goto across a magic or a shell command is not supported")
		}
		into.stmts, into.defines = append(into.stmts, s.stmts...), append(into.defines, s.defines...)
		into.fails, into.merged = s.fails, true
	}
	p.steps = steps
}

// refuseSharedInLoop refuses a variable that a goto would declare again while something refers to the earlier one.
func (p *Program) refuseSharedInLoop(s *step, fn *ssa.Function) {
	for _, b := range s.defines {
		if global := ssa.Value(p.ssa.Var(storageName(b))); isShared(global, fn) {
			p.errorf(s.stmts[0].Pos(), "a top-level goto loop that declares %s and keeps a reference to it is not supported: put the loop in braces", b.variable.name)
		}
	}
}

// isShared reports whether fn does more with a variable than load and store it.
func isShared(address ssa.Value, fn *ssa.Function) bool {
	for _, block := range fn.Blocks {
		for _, instr := range block.Instrs {
			if !slices.ContainsFunc(instr.Operands(nil), func(v *ssa.Value) bool { return *v == address }) {
				continue
			}
			shared := true
			switch instr := instr.(type) {
			case *ssa.UnOp:
				shared = false
			case *ssa.Store:
				shared = instr.Val == address
			case *ssa.FieldAddr, *ssa.IndexAddr:
				shared = isShared(instr.(ssa.Value), fn)
			}
			if shared || fn.Parent() != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(fn.AnonFuncs, func(inner *ssa.Function) bool { return isShared(address, inner) })
}
