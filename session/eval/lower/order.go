package lower

import (
	"go/ast"
	"go/token"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
)

// fold finds the instructions that instr will do as part of its own work.
func (l *lowerer) fold(instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.If:
		instrs := instr.Block().Instrs
		if op, ok := instr.Cond.(*ssa.BinOp); ok && len(*op.Referrers()) == 1 && len(instrs) > 1 && instrs[len(instrs)-2] == op {
			l.folded[op] = true
		}
	case *ssa.Call:
		call := instr.Common()
		if builtin, ok := call.Value.(*ssa.Builtin); ok && builtin.Name() == "append" {
			// yaegi mistakes an element that has elements of its own for a spread slice.
			if kind := l.typeOf(instr.Type()).Elem().Kind(); kind != reflect.Slice && kind != reflect.Array {
				l.unpack(instr, 1)
			}
		} else if callee := l.staticCallee(call); callee.IsValid() && rt.ClosureOf(callee) == nil && call.Signature().Variadic() {
			l.unpack(instr, 64)
		}
	}
}

// unpack undoes the packing of at most limit variadic arguments into a slice.
func (l *lowerer) unpack(call *ssa.Call, limit int) {
	slice, ok := call.Call.Args[len(call.Call.Args)-1].(*ssa.Slice)
	if !ok {
		return
	}
	array, ok := slice.X.(*ssa.Alloc)
	if !ok || array.Comment != "varargs" || array.Block() != call.Block() || len(*array.Referrers())-1 > limit {
		return
	}
	if slice.Pos().IsValid() {
		return // a variable that the user named varargs
	}
	elements := make([]ssa.Value, len(*array.Referrers())-1)
	for _, use := range *array.Referrers() {
		if address, ok := use.(*ssa.IndexAddr); ok {
			store := (*address.Referrers())[0].(*ssa.Store)
			elements[address.Index.(*ssa.Const).Int64()] = store.Val
			l.folded[store] = true
		}
		l.folded[use] = true
	}
	l.folded[array], l.packed[slice] = true, elements
}

func statementCuts(syntax ast.Node) []token.Pos {
	var cuts []token.Pos
	if syntax != nil {
		ast.Inspect(syntax, func(n ast.Node) bool {
			if _, ok := n.(ast.Stmt); ok {
				cuts = append(cuts, n.Pos(), n.End())
			}
			return true
		})
	}
	slices.Sort(cuts)
	return cuts
}

// statementAt numbers the stretch of source around pos in which no statement starts or ends.
func (l *lowerer) statementAt(pos token.Pos) int {
	if !pos.IsValid() {
		return -1
	}
	i, _ := slices.BinarySearch(l.cuts, pos+1)
	return i
}

// schedule orders a block as the Go compiler would. The language leaves it open,
// but in `return x, fill(&x)` the compiler reads x after the call, and programs
// rely on that. So within a statement, loads wait until something needs them.
func (l *lowerer) schedule(instrs []ssa.Instruction) []ssa.Instruction {
	var order, waiting []ssa.Instruction
	statement := -1
	var release func(instr ssa.Instruction)
	release = func(instr ssa.Instruction) {
		for _, input := range l.inputs(instr) {
			if i := slices.Index(waiting, input); i >= 0 {
				waiting = slices.Delete(waiting, i, i+1)
				release(input)
			}
		}
		order = append(order, instr)
	}
	for _, instr := range instrs {
		at := l.statementAt(instr.Pos())
		switch kind := effectOf(instr); {
		case l.folded[instr]:
		case kind == computes && slices.ContainsFunc(l.inputs(instr), func(input ssa.Instruction) bool { return slices.Contains(waiting, input) }) && (at < 0 || at == statement):
			waiting = append(waiting, instr)
		case kind == computes && (at < 0 || at == statement), kind == calls && at >= 0 && at == statement:
			release(instr)
		case kind == loads && at >= 0:
			if at != statement {
				order, waiting, statement = append(order, waiting...), nil, at
			}
			waiting = append(waiting, instr)
		default:
			order, waiting = append(append(order, waiting...), instr), nil
		}
	}
	return order
}

func (l *lowerer) inputs(instr ssa.Instruction) []ssa.Instruction {
	var inputs []ssa.Instruction
	for _, operand := range instr.Operands(nil) {
		values, ok := l.packed[*operand]
		if !ok {
			values = []ssa.Value{*operand}
		}
		for _, v := range values {
			if input, ok := v.(ssa.Instruction); ok {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}

type effect int

const (
	other effect = iota
	computes
	loads
	calls
)

func effectOf(instr ssa.Instruction) effect {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		switch instr.Op {
		case token.MUL:
			if len(*instr.Referrers()) == 0 {
				return other // the nil check of &*p
			}
			return loads
		case token.ARROW:
			return calls
		}
		return computes
	case *ssa.BinOp, *ssa.Convert, *ssa.ChangeType, *ssa.MakeInterface, *ssa.ChangeInterface,
		*ssa.FieldAddr, *ssa.IndexAddr, *ssa.Field, *ssa.Index, *ssa.Extract, *ssa.MakeClosure, *ssa.Alloc:
		return computes
	case *ssa.Lookup:
		return loads
	case *ssa.Call:
		return calls
	}
	return other
}
