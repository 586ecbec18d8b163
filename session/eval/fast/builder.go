package fast

import (
	"reflect"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/session/eval/fast/ir"
	"github.com/gpush/gpush/session/eval/goabi"
	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

// A builder writes the IR of one piece of machine code. It knows Go's run-time types, but not SSA.
type builder struct {
	tier   *Tier
	span   rt.Span
	f      *ir.Func
	block  *ir.Block // being written
	native *rt.Native
	stacks [][]rt.Call // by ir.Value.Site; the last is that of what is being written

	// What the next call is given by address.
	scratchBytes    int64
	scratchPointers []int64

	frame        *ir.Value // the rt.Frame of framed code
	closures     map[*ir.Value]knownClosure
	inlinedSteps int
}

func newBuilder(t *Tier, span rt.Span) *builder {
	b := &builder{tier: t, span: span, f: new(ir.Func), native: new(rt.Native), stacks: [][]rt.Call{nil}, closures: map[*ir.Value]knownClosure{}}
	b.block = b.f.NewBlock(nil, false)
	return b
}

// begin declares the function's signature, and returns its closure and its arguments.
func (b *builder) begin(params, results []reflect.Type) (closure *ir.Value, args []value) {
	b.f.Signature = signatureOf(params, results)
	closure = b.op(ir.Context, ir.Ptr)
	return closure, split(b.receive(ir.Param, b.f.Signature.Params), params)
}

// receive adds a Param or a Result for each place.
func (b *builder) receive(op ir.Op, places []ir.Place, from ...*ir.Value) value {
	words := make(value, len(places))
	for i, p := range places {
		words[i] = b.op(op, p.Word.Type(), from...)
		words[i].Imm = int64(i)
	}
	for i, p := range places {
		words[i] = b.extend(p.Word, words[i]) // Go leaves the upper bits of a register undefined
	}
	return words
}

func (b *builder) add(v *ir.Value) *ir.Value {
	if v.ID > maxValues {
		panic(errTooLarge)
	}
	v.Site = len(b.stacks) - 1
	b.block.Values = append(b.block.Values, v)
	return v
}

func (b *builder) op(op ir.Op, t ir.Type, args ...*ir.Value) *ir.Value {
	return b.add(b.f.NewValue(op, t, append(value(nil), args...)...))
}

// arith adds an operation whose result has the type of its first argument.
func (b *builder) arith(op ir.Op, args ...*ir.Value) *ir.Value {
	return b.op(op, args[0].Type, args...)
}

// conditional adds an operation that compares its first two arguments.
func (b *builder) conditional(op ir.Op, t ir.Type, cond ir.Cond, args ...*ir.Value) *ir.Value {
	v := b.op(op, t, args...)
	v.Cond = cond
	return v
}

func (b *builder) compare(cond ir.Cond, x, y *ir.Value) *ir.Value {
	return b.conditional(ir.Compare, ir.Int, cond, x, y)
}

// choose is an integer: yes if x cond y, or else no.
func (b *builder) choose(cond ir.Cond, x, y, yes, no *ir.Value) *ir.Value {
	return b.conditional(ir.Select, ir.Int, cond, x, y, yes, no)
}

func (b *builder) extend(w ir.Word, x *ir.Value) *ir.Value {
	if !w.IsNarrow() {
		return x
	}
	v := b.op(ir.Extend, ir.Int, x)
	v.Word = w
	return v
}

func (b *builder) int(n int64) *ir.Value      { return b.f.Int(n) }
func (b *builder) zeroOf(t ir.Type) *ir.Value { return b.f.Fixed(ir.Const, t, 0) }

// pointer returns an address as a constant, and keeps what it points to alive.
func (b *builder) pointer(p unsafe.Pointer) *ir.Value {
	b.native.Keep = append(b.native.Keep, p)
	return b.f.Fixed(ir.Const, ir.Ptr, int64(uintptr(p)))
}

func (b *builder) descriptor(t reflect.Type) *ir.Value { return b.pointer(goabi.Descriptor(t)) }

// typeWord is t as the first word of an empty interface.
func (b *builder) typeWord(t reflect.Type) *ir.Value {
	return b.int(int64(uintptr(goabi.Descriptor(t))))
}

func (b *builder) ret(words value) { b.op(ir.Return, ir.None, words...) }

func (b *builder) jump(to *ir.Block) {
	b.op(ir.Jump, ir.None)
	b.block.Link(to)
}

// variables holds one value in ir.Variables.
type variables []ir.Variable

func (b *builder) newVariables(types ...reflect.Type) (all variables) {
	for _, t := range types {
		for _, p := range shapeOf(t).parts {
			all = append(all, b.f.NewVariable(p.word.Type()))
		}
	}
	return all
}

func (b *builder) set(all variables, words value) {
	for i, x := range all {
		b.add(b.f.NewSet(x, words[i]))
	}
}

func (b *builder) get(all variables) value {
	words := make(value, len(all))
	for i, x := range all {
		words[i] = b.add(b.f.NewGet(x))
	}
	return words
}

// either is yes() if x cond y, or else no().
func (b *builder) either(cond ir.Cond, x, y *ir.Value, yes, no func() value) value {
	return b.branch(cond, x, y, yes, no, false)
}

// usually is either, for a no that is rare.
func (b *builder) usually(cond ir.Cond, x, y *ir.Value, yes, no func() value) value {
	return b.branch(cond, x, y, yes, no, true)
}

func (b *builder) branch(cond ir.Cond, x, y *ir.Value, yes, no func() value, noIsCold bool) value {
	b.conditional(ir.If, ir.None, cond, x, y)
	from := b.block
	join := b.f.NewBlock(from.Loop, from.Cold)
	var result variables
	for i, arm := range []func() value{yes, no} {
		b.block = b.f.NewBlock(from.Loop, from.Cold || i == 1 && noIsCold)
		from.Link(b.block)
		words := arm()
		for _, word := range words[len(result):] {
			result = append(result, b.f.NewVariable(word.Type))
		}
		b.set(result, words)
		b.jump(join)
	}
	b.block = join
	return b.get(result)
}

// just returns an arm of a branch that computes nothing.
func just(words ...*ir.Value) func() value { return func() value { return words } }

// A target is what a call jumps to: the code whose address is at an offset in a table.
type target struct {
	name           string
	closure, table *ir.Value
	offset         int64
	signature      *ir.Signature
}

// callee starts the arguments of a call, and describes it. That uses up what has been put in the scratch area.
func (b *builder) callee(to target) (value, *ir.Callee) {
	callee := &ir.Callee{Name: to.name, Signature: to.signature, Offset: to.offset, Pointers: b.scratchPointers}
	b.scratchBytes, b.scratchPointers = 0, nil
	return value{to.closure, to.table}, callee
}

func (b *builder) call(to target, args value) value {
	first, callee := b.callee(to)
	call := b.op(ir.Call, ir.None, append(first, args...)...)
	call.Call = callee
	return b.receive(ir.Result, callee.Results, call)
}

func closureOf(fn any) unsafe.Pointer { return rtype.FuncPointer(reflect.ValueOf(fn)) }

var signatures sync.Map // of compiled functions, by reflect.Type

// goFunction returns the target for a compiled function.
func (b *builder) goFunction(fn any) target {
	v := reflect.ValueOf(fn)
	signature, ok := signatures.Load(v.Type())
	if !ok {
		signature, _ = signatures.LoadOrStore(v.Type(), signatureOf(partsOf(v.Type())))
	}
	closure := b.pointer(closureOf(fn))
	to := target{closure: closure, table: closure, signature: signature.(*ir.Signature)}
	if b.tier.isStrict() {
		name := runtime.FuncForPC(v.Pointer()).Name()
		to.name = name[strings.LastIndexByte(name, '/')+1:]
	}
	return to
}

// callGo calls a compiled function with the words of its arguments.
func (b *builder) callGo(fn any, args ...*ir.Value) value { return b.call(b.goFunction(fn), args) }

// check calls fail, which panics, unless x cond y.
func (b *builder) check(cond ir.Cond, x, y *ir.Value, fail any, args ...*ir.Value) {
	first, callee := b.callee(b.goFunction(fail))
	b.conditional(ir.Check, ir.None, cond, flatten([]value{{x, y}, first, args})...).Call = callee
}

func (b *builder) checkNotNil(p *ir.Value) {
	b.check(ir.NotEqual, p, b.zeroOf(p.Type), rt.NilDereference)
}
