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
			switch n.(type) {
			case *ast.BlockStmt: // that of a top-level statement has no true place
			case ast.Stmt:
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

// schedule orders a block as the Go compiler would. The language leaves it open, but in
// `return x, fill(&x)` the compiler reads x after the call, and programs rely on that.
//
// The calls, slice expressions, && and || of a statement happen first, from left to right, and
// each reads its own operands. So within a statement, a load waits until something needs it, and
// so does what is computed from it. At an && or ||, they go on waiting until the block where that ends.
func (l *lowerer) schedule(b *ssa.BasicBlock) []ssa.Instruction {
	s := l.unfinished[b]
	if s == nil {
		s = &scheduler{lowerer: l, statement: -1, waiting: map[ssa.Instruction]bool{}, filling: map[ssa.Value][]ssa.Instruction{}}
	}
	s.order = nil
	for _, instr := range b.Instrs {
		s.add(instr)
	}
	return s.order
}

func (s *scheduler) add(instr ssa.Instruction) {
	at, kind, literal := s.statementAt(positionOf(instr)), effectOf(instr), s.literalFilledBy(instr)
	if literal != nil {
		kind = computes
	}
	_, isPhi := instr.(*ssa.Phi)
	switch within := at < 0 || at == s.statement; {
	case s.folded[instr]:
	case isPhi:
		s.order = append(s.order, instr)
	case kind == computes && within && slices.ContainsFunc(s.inputs(instr), s.isWaiting):
		if s.wait(instr); literal != nil {
			s.filling[literal] = append(s.filling[literal], instr)
		}
	case kind == computes && within, kind == calls && within && at >= 0:
		s.release(instr)
	case kind == loads && at >= 0:
		if !within {
			s.flush()
			s.statement = at
		}
		s.wait(instr)
	case s.shortCircuitEnd(instr) != nil:
		s.release(instr)
		s.unfinished[s.shortCircuitEnd(instr)] = s
	default:
		s.flush()
		s.order = append(s.order, instr)
	}
}

// shortCircuitEnd returns the block that has the value of the && or || that instr starts, if that is in the current statement.
func (s *scheduler) shortCircuitEnd(instr ssa.Instruction) *ssa.BasicBlock {
	if _, ok := instr.(*ssa.If); ok {
		for _, b := range instr.Block().Dominees() {
			if b.Comment == "binop.done" && s.statement >= 0 && s.statementAt(b.Instrs[0].Pos()) == s.statement {
				return b
			}
		}
	}
	return nil
}

type scheduler struct {
	*lowerer
	statement    int // that the waiting instructions belong to
	order, queue []ssa.Instruction
	waiting      map[ssa.Instruction]bool        // those of queue that are not in order yet
	filling      map[ssa.Value][]ssa.Instruction // the queued stores of each composite literal
}

func (s *scheduler) isWaiting(instr ssa.Instruction) bool { return s.waiting[instr] }

func (s *scheduler) wait(instr ssa.Instruction) {
	s.queue, s.waiting[instr] = append(s.queue, instr), true
}

func (s *scheduler) release(instr ssa.Instruction) {
	delete(s.waiting, instr)
	for _, input := range s.inputs(instr) {
		if s.waiting[input] {
			s.release(input)
		}
	}
	s.order = append(s.order, instr)
}

func (s *scheduler) flush() {
	for _, instr := range s.queue {
		if s.waiting[instr] {
			s.order = append(s.order, instr)
			delete(s.waiting, instr)
		}
	}
	if s.queue = nil; len(s.filling) > 0 {
		s.filling = map[ssa.Value][]ssa.Instruction{}
	}
}

// inputs lists what must come before instr.
func (s *scheduler) inputs(instr ssa.Instruction) []ssa.Instruction {
	var inputs []ssa.Instruction
	for _, operand := range instr.Operands(nil) {
		values, ok := s.packed[*operand]
		if !ok {
			values = []ssa.Value{*operand}
		}
		for _, v := range values {
			if condition, ok := v.(*ssa.BinOp); ok && s.folded[condition] {
				inputs = append(inputs, s.inputs(condition)...)
			} else if input, ok := v.(ssa.Instruction); ok {
				inputs = append(inputs, input)
			}
			if self, _ := instr.(ssa.Value); wholeOf(v) != wholeOf(self) && wholeOf(v) != s.literalFilledBy(instr) {
				inputs = append(inputs, s.filling[wholeOf(v)]...)
			}
		}
	}
	return inputs
}

// wholeOf returns what address is a field or an element of, or else address itself.
func wholeOf(address ssa.Value) ssa.Value {
	switch part := address.(type) {
	case *ssa.FieldAddr:
		return wholeOf(part.X)
	case *ssa.IndexAddr:
		return wholeOf(part.X)
	}
	return address
}

func isLiteral(v ssa.Value) bool {
	memory, ok := v.(*ssa.Alloc)
	return ok && (memory.Comment == "complit" || memory.Comment == "slicelit")
}

// literalFilledBy returns the composite literal that instr sets an element of, or nil.
func (l *lowerer) literalFilledBy(instr ssa.Instruction) ssa.Value {
	if store, ok := instr.(*ssa.Store); ok {
		if whole := wholeOf(store.Addr); isLiteral(whole) && whole != store.Addr && l.statementAt(whole.Pos()) == l.statementAt(store.Pos()) {
			return whole
		}
	}
	return nil
}

// positionOf gives the implicit *p of p.method() the position of that call.
func positionOf(instr ssa.Instruction) token.Pos {
	if load, ok := instr.(*ssa.UnOp); ok && !load.Pos().IsValid() && len(*load.Referrers()) == 1 {
		_, ranged := load.X.(*ssa.IndexAddr)
		if call, ok := (*load.Referrers())[0].(*ssa.Call); ok && !ranged && call.Call.Signature().Recv() != nil && !call.Call.IsInvoke() && call.Call.Args[0] == load {
			return call.Pos()
		}
	}
	return instr.Pos()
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
	case *ssa.Slice:
		if isLiteral(instr.X) && instr.Low == nil && instr.High == nil {
			return computes
		}
		return calls
	case *ssa.Lookup:
		return loads
	case *ssa.Call, *ssa.MakeSlice, *ssa.MakeChan:
		return calls
	}
	return other
}
