package lower

import (
	"fmt"
	"reflect"
	"unicode/utf8"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

func (l *lowerer) slice(instr *ssa.Slice) {
	args := []operand{l.operand(instr.X)}
	given := [3]bool{instr.Low != nil, instr.High != nil, instr.Max != nil}
	for _, bound := range []ssa.Value{instr.Low, instr.High, instr.Max} {
		if bound != nil {
			args = append(args, l.asInt(bound))
		}
	}
	l.apply(instr, args, func(args []reflect.Value) reflect.Value {
		x := reflect.Indirect(args[0])
		if !x.IsValid() {
			rt.NilDereference()
		}
		bounds, capacity := [3]int{0, x.Len(), x.Len()}, -1
		if x.Kind() == reflect.Slice {
			bounds[2], capacity = x.Cap(), x.Cap()
		}
		for i := range bounds {
			if given[i] {
				args = args[1:]
				bounds[i] = int(args[0].Int())
			}
		}
		if rt.CheckSlice(x.Len(), capacity, bounds[0], bounds[1], bounds[2], given[2]); given[2] {
			return x.Slice3(bounds[0], bounds[1], bounds[2])
		}
		return x.Slice(bounds[0], bounds[1])
	})
}

func (l *lowerer) sliceToArrayPointer(instr *ssa.SliceToArrayPointer) {
	n := l.typeOf(instr.Type()).Elem().Len()
	l.apply(instr, []operand{l.operand(instr.X)}, func(args []reflect.Value) reflect.Value {
		if args[0].Len() < n {
			panic(rt.Error(fmt.Sprintf("runtime error: cannot convert slice with length %d to array or pointer to array with length %d", args[0].Len(), n)))
		}
		return reflect.ValueOf(args[0].UnsafePointer())
	})
}

func (l *lowerer) makeSlice(instr *ssa.MakeSlice) {
	t := l.typeOf(instr.Type())
	size := t.Elem().Size()
	l.releasing(l.results(instr), []operand{l.asInt(instr.Len), l.asInt(instr.Cap)}, func(_ *rt.Frame, args, out []reflect.Value) {
		length, capacity := int(args[0].Int()), int(args[1].Int())
		tooLarge := func(n int) bool { return n < 0 || size > 0 && uintptr(n) > 1<<48/size }
		if tooLarge(length) {
			panic(rt.Error("runtime error: makeslice: len out of range"))
		} else if tooLarge(capacity) || capacity < length {
			panic(rt.Error("runtime error: makeslice: cap out of range"))
		}
		rt.CheckAllocation(capacity, size)
		out[0].Set(reflect.MakeSlice(t, length, capacity))
	})
}

func (l *lowerer) makeMap(instr *ssa.MakeMap) {
	t, hint := l.typeOf(instr.Type()), l.zero(intType)
	if instr.Reserve != nil {
		hint = l.asInt(instr.Reserve)
	}
	l.apply(instr, []operand{hint}, func(args []reflect.Value) reflect.Value {
		return reflect.MakeMapWithSize(t, int(min(max(args[0].Int(), 0), 1<<24))) // only a hint, so never the cause of running out of memory
	})
}

func (l *lowerer) lookup(instr *ssa.Lookup) {
	m, key, results := l.operand(instr.X), l.operand(instr.Index), l.results(instr)
	if !instr.CommaOk && results[0].typ.Size() > largeValue {
		results = append(results, l.variable(boolType)) // this form needs no temporary
	}
	if len(results) > 1 {
		l.emit("%s = %s", results[0], l.zero(results[0].typ))
	}
	l.emit("%s = %s[%s]", join(results), m, key)
}

type stringRange struct {
	text string
	at   int
}

func (l *lowerer) startRange(instr *ssa.Range) {
	x, iterator := l.operand(instr.X), reflect.TypeFor[*reflect.MapIter]()
	if x.typ.Kind() == reflect.String {
		iterator = reflect.TypeFor[*stringRange]()
	}
	l.values[instr] = []operand{l.variable(iterator)}
	l.apply(instr, []operand{x}, func(args []reflect.Value) reflect.Value {
		if args[0].Kind() == reflect.String {
			return reflect.ValueOf(&stringRange{text: args[0].String()})
		}
		return reflect.ValueOf(rt.Copy(args[0]).MapRange())
	})
}

func (l *lowerer) next(instr *ssa.Next) {
	iterator := l.operand(instr.Iter)
	if instr.IsString {
		l.values[instr] = []operand{l.variable(boolType), l.variable(intType), l.variable(reflect.TypeFor[rune]())}
		l.helper(l.values[instr], []operand{iterator}, func(_ *rt.Frame, in, out []reflect.Value) {
			r := (*stringRange)(in[0].UnsafePointer())
			c, size := utf8.DecodeRuneInString(r.text[r.at:])
			out[0].SetBool(size > 0)
			out[1].SetInt(int64(r.at))
			out[2].SetInt(int64(c))
			r.at += size
		})
		return
	}
	t := l.typeOf(instr.Iter.(*ssa.Range).X.Type())
	l.values[instr] = []operand{l.variable(boolType), l.variable(t.Key()), l.variable(t.Elem())}
	l.helper(l.values[instr], []operand{iterator}, func(_ *rt.Frame, in, out []reflect.Value) {
		entries := (*reflect.MapIter)(in[0].UnsafePointer())
		if out[0].SetBool(entries.Next()); out[0].Bool() {
			out[1].SetIterKey(entries)
			out[2].SetIterValue(entries)
		}
	})
}

func (l *lowerer) makeChan(instr *ssa.MakeChan) {
	t := reflect.ChanOf(reflect.BothDir, l.typeOf(instr.Type()).Elem())
	l.apply(instr, []operand{l.asInt(instr.Size)}, func(args []reflect.Value) reflect.Value {
		size := int(args[0].Int())
		if size < 0 {
			panic(rt.Error("makechan: size out of range"))
		}
		rt.CheckAllocation(size, t.Elem().Size())
		return reflect.MakeChan(t, size)
	})
}

func (l *lowerer) send(instr *ssa.Send) {
	l.releasing(nil, l.operands([]ssa.Value{instr.Chan, instr.X}), func(f *rt.Frame, in, _ []reflect.Value) { f.Send(in[0], in[1]) })
}

func (l *lowerer) receive(instr *ssa.UnOp) {
	l.releasing(l.results(instr), []operand{l.operand(instr.X)}, func(f *rt.Frame, in, out []reflect.Value) {
		value, ok := f.Receive(in[0])
		if rt.Set(out[0], value); len(out) > 1 {
			out[1].SetBool(ok)
		}
	})
}

// selectCases yields the index of the chosen case or -1, whether a value was received, and one value for each receive.
func (l *lowerer) selectCases(instr *ssa.Select) {
	var args []operand
	var sends []bool
	for _, state := range instr.States {
		args, sends = append(args, l.operand(state.Chan)), append(sends, state.Send != nil)
		if state.Send != nil {
			args = append(args, l.operand(state.Send))
		}
	}
	blocking := instr.Blocking
	l.releasing(l.results(instr), args, func(f *rt.Frame, args, out []reflect.Value) {
		cases := make([]reflect.SelectCase, len(sends), len(sends)+2)
		for i, send := range sends {
			cases[i], args = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: args[0]}, args[1:]
			if send {
				cases[i].Dir, cases[i].Send, args = reflect.SelectSend, rtype.Reinterpret(args[0], cases[i].Chan.Type().Elem()), args[1:]
			}
		}
		if !blocking {
			cases = append(cases, reflect.SelectCase{Dir: reflect.SelectDefault})
		}
		chosen, received, ok := f.Select(cases)
		if chosen == len(sends) {
			chosen = -1
		}
		out[0].SetInt(int64(chosen))
		out[1].SetBool(ok)
		for i, send := range sends {
			if send {
				continue
			}
			if out = out[1:]; i == chosen {
				rt.Set(out[1], received)
			}
		}
	})
}
