// Package lower turns a function in SSA form into code that yaegi runs correctly.
//
// Used bare, yaegi miscomputes much ordinary Go, so it is given a closed core:
// one function at a time, with flat variables, one operation a statement, labels
// and gotos. It never sees a declared type, a literal, a closure, a defer or a
// call to another interpreted function. Types and constants reach it as symbols
// of a compiled package k, and what is left is a call to a helper made for that
// one place. Every check that Go makes is written out, so panics have Go's text.
package lower

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

// A Linker supplies what a function refers to.
type Linker interface {
	Type(types.Type) reflect.Type
	Global(*ssa.Global) reflect.Value // its address
	Func(*ssa.Function) reflect.Value // a function that captures nothing; a method takes its receiver first
	Literal(*ssa.Function) rt.Proc    // one that does
	Machine() *rt.Machine
}

// An Error is a valid construct that cannot be run.
type Error struct {
	Pos token.Pos
	Err rtype.Unsupported
}

func (e *Error) Error() string { return e.Err.Error() }

// Position is where the construct stands.
func (e *Error) Position() token.Pos { return e.Pos }

type lowerer struct {
	*text
	link    Linker
	fn      *ssa.Function
	values  map[ssa.Value][]operand // several for a tuple
	places  map[ssa.Value]string    // addresses that are written out where they are used
	packed  map[ssa.Value][]ssa.Value
	folded  map[ssa.Instruction]bool // done as part of another instruction
	checked []ssa.Value              // pointers that this block has compared with nil
	sites   []token.Pos
	pos     token.Pos
	cuts    []token.Pos // where statements start and end
}

// Function lowers fn and compiles it with yaegi.
func Function(fn *ssa.Function, link Linker) (code *rt.Code, err error) {
	l := &lowerer{
		text: newText(), link: link, fn: fn, pos: fn.Pos(), sites: []token.Pos{fn.Pos()}, cuts: statementCuts(fn.Syntax()),
		values: map[ssa.Value][]operand{}, places: map[ssa.Value]string{},
		packed: map[ssa.Value][]ssa.Value{}, folded: map[ssa.Instruction]bool{},
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case rtype.Unsupported:
			err = &Error{l.pos, r}
		default:
			panic(r)
		}
	}()
	code = &rt.Code{}
	for _, v := range fn.FreeVars {
		code.Params = append(code.Params, l.param(v))
	}
	for _, v := range fn.Params {
		code.Params = append(code.Params, l.param(v))
	}
	for result := range fn.Signature.Results().Variables() {
		code.Results = append(code.Results, link.Type(result.Type()))
	}
	// Dominators come first, so a value is known before its uses.
	blocks := slices.DeleteFunc(fn.DomPreorder(), func(b *ssa.BasicBlock) bool { return b == fn.Recover })
	for i, block := range blocks {
		l.block(block, blocks[:i+1], blocks[min(i+1, len(blocks)-1)])
	}
	code.Sites = l.sites
	code.Run = l.compile(code.Results)
	return code, nil
}

func (l *lowerer) param(v ssa.Value) reflect.Type {
	t := l.typeOf(v.Type())
	l.values[v] = []operand{l.parameter(t)}
	return t
}

// block writes b, the last of done; next follows it in the text.
func (l *lowerer) block(b *ssa.BasicBlock, done []*ssa.BasicBlock, next *ssa.BasicBlock) {
	l.startBlock(b.Index)
	l.checked = nil
	for _, instr := range b.Instrs {
		l.fold(instr)
	}
	for _, instr := range l.schedule(b.Instrs) {
		if pos := instr.Pos(); pos.IsValid() {
			l.pos = pos
		}
		switch instr := instr.(type) {
		case *ssa.Jump:
			l.edge(b, b.Succs[0], done, next)
		case *ssa.If:
			condition, taken, other := l.condition(instr.Cond), b.Succs[0], b.Succs[1]
			l.emit("if %s {", condition)
			if taken == next && !slices.Contains(done, taken) {
				l.edge(b, taken, done, next)
				l.emit("} else {")
				l.edge(b, other, done, nil)
				l.emit("}")
			} else {
				l.edge(b, taken, done, nil)
				l.emit("}")
				l.edge(b, other, done, next)
			}
		default:
			l.instruction(instr)
		}
	}
}

// edge sets the φ-nodes of to, all at once, and jumps there.
func (l *lowerer) edge(from, to *ssa.BasicBlock, done []*ssa.BasicBlock, next *ssa.BasicBlock) {
	var targets, sources []operand
	for _, instr := range to.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok {
			break
		}
		if target, source := l.result(phi), l.operand(phi.Edges[slices.Index(to.Preds, from)]); target != source {
			targets, sources = append(targets, target), append(sources, source)
		}
	}
	for i, source := range sources {
		if slices.Contains(targets[:i], source) {
			sources[i] = l.compute(source.typ, "%s", source)
		}
	}
	for i, target := range targets {
		l.emit("%s = %s", target, sources[i])
	}
	backward := slices.Contains(done, to)
	if backward {
		l.check("*"+l.stopFlag(), nil, func(f *rt.Frame, _ []reflect.Value) { f.Poll() })
	}
	if backward || to != next {
		l.jump(to.Index)
	}
}

func (l *lowerer) instruction(instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.Phi, *ssa.DebugRef:
	case *ssa.Extract:
		l.values[instr] = []operand{l.values[instr.Tuple][instr.Index]}
	case *ssa.Return:
		l.emit("return %s", join(l.operands(instr.Results)))
	case *ssa.Panic:
		l.helper(nil, []operand{l.operand(instr.X)}, func(f *rt.Frame, args []reflect.Value) []reflect.Value {
			f.Panic(args[0].Interface())
			return nil
		})
	case *ssa.BinOp:
		l.emit("%s = %s", l.result(instr), l.binary(instr))
	case *ssa.UnOp:
		l.unary(instr)
	case *ssa.Convert:
		l.convert(instr, instr.X)
	case *ssa.ChangeType:
		l.convert(instr, instr.X)
	case *ssa.MakeInterface:
		l.emit("%s = %s", l.result(instr), l.register(instr.X))
	case *ssa.ChangeInterface:
		l.changeInterface(instr, instr.X)
	case *ssa.TypeAssert:
		l.typeAssert(instr)
	case *ssa.Alloc:
		l.alloc(instr)
	case *ssa.Store:
		l.store(instr)
	case *ssa.FieldAddr:
		l.fieldAddr(instr)
	case *ssa.IndexAddr:
		l.indexAddr(instr)
	case *ssa.Field:
		x := l.register(instr.X)
		l.emit("%s = %s", l.result(instr), l.field(x.text, x.typ, instr.Field))
	case *ssa.Index:
		x := l.register(instr.X)
		l.emit("%s = %s[%s]", l.result(instr), x, l.index(instr.Index, l.length(x)))
	case *ssa.Slice:
		l.slice(instr)
	case *ssa.SliceToArrayPointer:
		l.sliceToArrayPointer(instr)
	case *ssa.MakeSlice:
		l.makeSlice(instr)
	case *ssa.MakeMap:
		l.makeMap(instr)
	case *ssa.Lookup:
		l.lookup(instr)
	case *ssa.MapUpdate:
		m, key, value := l.register(instr.Map), l.register(instr.Key), l.register(instr.Value)
		l.mark()
		l.emit("%s[%s] = %s", m, key, value)
	case *ssa.Range:
		l.startRange(instr)
	case *ssa.Next:
		l.next(instr)
	case *ssa.MakeChan:
		l.makeChan(instr)
	case *ssa.Send:
		l.send(instr)
	case *ssa.Select:
		l.selectCases(instr)
	case *ssa.MakeClosure:
		l.makeClosure(instr)
	case *ssa.Call:
		l.call(instr)
	case *ssa.Defer:
		l.deferCall(instr)
	case *ssa.Go:
		l.goCall(instr)
	case *ssa.RunDefers:
		l.helper(nil, nil, func(f *rt.Frame, _ []reflect.Value) []reflect.Value { f.RunDefers(); return nil })
	default:
		panic(rtype.Unsupported(fmt.Sprint("the operation ", instr)))
	}
}

// results returns the variables that hold v, one for each member of a tuple.
func (l *lowerer) results(v ssa.Value) []operand {
	if held, ok := l.values[v]; ok {
		return held
	}
	var held []operand
	if tuple, ok := v.Type().(*types.Tuple); ok {
		for member := range tuple.Variables() {
			held = append(held, l.variable(l.typeOf(member.Type())))
		}
	} else {
		held = []operand{l.variable(l.typeOf(v.Type()))}
	}
	if _, ok := v.(*ssa.Phi); ok {
		l.pin(held[0])
	}
	l.values[v] = held
	return held
}

func (l *lowerer) result(v ssa.Value) operand { return l.results(v)[0] }

// typeOf also knows the types that only SSA has.
func (l *lowerer) typeOf(t types.Type) reflect.Type {
	if t == types.Typ[types.Invalid] {
		return boolType // a loop variable that is not used
	}
	if pointer, ok := t.(*types.Pointer); ok && isDeferStack(pointer.Elem()) {
		return reflect.PointerTo(frameType)
	}
	if isDeferStack(t) {
		return frameType
	}
	return l.link.Type(t)
}

func isDeferStack(t types.Type) bool {
	named, ok := t.(*types.Named)
	return ok && named.Obj().Name() == "deferStack" && !rtype.IsUser(named.Obj())
}

// operand returns a variable or a constant that holds v.
func (l *lowerer) operand(v ssa.Value) operand {
	switch v := v.(type) {
	case *ssa.Const:
		t := l.typeOf(v.Type())
		if v.Value == nil {
			return l.zero(t)
		}
		return l.constant(constantValue(v, t))
	case *ssa.Global:
		return l.constant(l.link.Global(v))
	case *ssa.Function:
		return l.constant(rtype.Reinterpret(l.link.Func(v), l.signature(v)))
	}
	return l.result(v)
}

// signature is the type of fn as a plain function.
func (l *lowerer) signature(fn *ssa.Function) reflect.Type {
	return l.link.Type(Signature(fn.Signature))
}

// Signature moves a method's receiver to the front of its parameters.
func Signature(s *types.Signature) *types.Signature {
	params := slices.Collect(s.Params().Variables())
	if s.Recv() != nil {
		params = slices.Insert(params, 0, s.Recv())
	}
	return types.NewSignatureType(nil, nil, nil, types.NewTuple(params...), s.Results(), s.Variadic())
}

// register is operand, but never a constant, which yaegi would fold by its own rules.
func (l *lowerer) register(v ssa.Value) operand {
	x := l.operand(v)
	if x.constant {
		return l.compute(x.typ, "%s", x)
	}
	return x
}

func (l *lowerer) operands(values []ssa.Value) []operand {
	all := make([]operand, len(values))
	for i, v := range values {
		all[i] = l.operand(v)
	}
	return all
}

func (l *lowerer) site() int {
	if l.sites[len(l.sites)-1] != l.pos {
		l.sites = append(l.sites, l.pos)
	}
	return len(l.sites) - 1
}

// mark records the place, before something that may panic without a helper.
func (l *lowerer) mark() { l.emit("fr.At = %d", l.site()) }

// helper writes a call to body. Each result is converted to the type of its variable.
func (l *lowerer) helper(results, args []operand, body func(f *rt.Frame, args []reflect.Value) []reflect.Value) {
	in, out := append([]reflect.Type{frameType}, typesOf(args)...), typesOf(results)
	// yaegi rebinds the variable that receives a lone function result, and it can then not be set.
	padded := len(out) == 1 && out[0].Kind() == reflect.Func
	if padded {
		results, out = append(results[:1:1], l.variable(boolType)), append(out, boolType)
	}
	site := l.site()
	fn := reflect.MakeFunc(rtype.FuncOf(in, out, false), func(args []reflect.Value) []reflect.Value {
		f := (*rt.Frame)(args[0].UnsafePointer())
		f.At = site
		values := body(f, args[1:])
		if padded {
			values = append(values[:1:1], reflect.ValueOf(true))
		}
		for i, t := range out {
			values[i] = rtype.Reinterpret(values[i], t)
		}
		return values[:len(out)]
	})
	l.emitCall(results, l.constant(fn), join(append([]operand{{text: "fr"}}, args...)))
}

// apply is helper for an operation with one result that needs no frame.
func (l *lowerer) apply(v ssa.Value, args []operand, op func(args []reflect.Value) reflect.Value) {
	l.helper(l.results(v), args, func(_ *rt.Frame, args []reflect.Value) []reflect.Value { return []reflect.Value{op(args)} })
}

// check writes a test whose failure calls fail, which panics.
func (l *lowerer) check(failed string, args []operand, fail func(f *rt.Frame, args []reflect.Value)) {
	l.emit("if %s {", failed)
	l.helper(nil, args, func(f *rt.Frame, args []reflect.Value) []reflect.Value { fail(f, args); return nil })
	l.emit("}")
}

func typesOf(operands []operand) []reflect.Type {
	all := make([]reflect.Type, len(operands))
	for i, x := range operands {
		all[i] = x.typ
	}
	return all
}
