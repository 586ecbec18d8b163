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
	x := l.register(instr.X)
	var length, capacity operand
	switch x.typ.Kind() {
	case reflect.Pointer:
		l.pointer(instr.X)
		length, capacity = l.integer(x.typ.Elem().Len()), l.integer(-1)
	case reflect.String:
		length, capacity = l.length(x), l.integer(-1)
	default:
		length, capacity = l.length(x), l.compute(intType, "cap(%s)", x)
	}
	bound := func(v ssa.Value, otherwise operand) operand {
		if v == nil {
			return otherwise
		}
		return l.asInt(v)
	}
	room := capacity
	if capacity.constant {
		room = length
	}
	low, high, limit, full := bound(instr.Low, l.zero(intType)), bound(instr.High, length), bound(instr.Max, room), instr.Max != nil
	bounds := []operand{length, capacity, low, high, limit}
	check := func(_ *rt.Frame, args []reflect.Value) {
		rt.CheckSlice(int(args[0].Int()), int(args[1].Int()), int(args[2].Int()), int(args[3].Int()), int(args[4].Int()), full)
	}
	if x.typ == l.result(instr).typ && !full {
		l.check(fmt.Sprintf("%[1]s < 0 || %[1]s > %[2]s || %[2]s > %[3]s", low, high, room), bounds, check)
		l.emit("%s = %s[%s:%s]", l.result(instr), x, low, high)
		return
	}
	l.apply(instr, append(bounds, x), func(args []reflect.Value) reflect.Value {
		check(nil, args)
		if args[5].Kind() == reflect.String {
			return args[5].Slice(int(args[2].Int()), int(args[3].Int()))
		}
		return reflect.Indirect(args[5]).Slice3(int(args[2].Int()), int(args[3].Int()), int(args[4].Int()))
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
	l.apply(instr, []operand{l.asInt(instr.Len), l.asInt(instr.Cap)}, func(args []reflect.Value) reflect.Value {
		length, capacity := int(args[0].Int()), int(args[1].Int())
		tooLarge := func(n int) bool { return n < 0 || size > 0 && uintptr(n) > 1<<48/size }
		if tooLarge(length) {
			panic(rt.Error("runtime error: makeslice: len out of range"))
		} else if tooLarge(capacity) || capacity < length {
			panic(rt.Error("runtime error: makeslice: cap out of range"))
		}
		rt.CheckAllocation(capacity, size)
		return reflect.MakeSlice(t, length, capacity)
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
	m, key, results := l.register(instr.X), l.register(instr.Index), l.results(instr)
	if !isScalar(key.typ) {
		l.mark() // the key may be unhashable
	}
	if instr.CommaOk {
		l.emit("%s = %s", results[0], l.zero(results[0].typ))
	}
	l.emit("%s = %s[%s]", join(results), m, key)
}

type stringRange struct {
	text string
	at   int
}

func (r *stringRange) next() (ok bool, at int, c rune) {
	c, size := utf8.DecodeRuneInString(r.text[r.at:])
	r.at += size
	return size > 0, r.at - size, c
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
		return reflect.ValueOf(args[0].MapRange())
	})
}

func (l *lowerer) next(instr *ssa.Next) {
	iterator := l.operand(instr.Iter)
	if instr.IsString {
		l.values[instr] = []operand{l.variable(boolType), l.variable(intType), l.variable(reflect.TypeFor[rune]())}
		l.emitCall(l.values[instr], l.constant(reflect.ValueOf((*stringRange).next)), iterator.text)
		return
	}
	t := l.typeOf(instr.Iter.(*ssa.Range).X.Type())
	l.values[instr] = []operand{l.variable(boolType), l.variable(t.Key()), l.variable(t.Elem())}
	l.helper(l.values[instr], []operand{iterator}, func(_ *rt.Frame, args []reflect.Value) []reflect.Value {
		if entries := (*reflect.MapIter)(args[0].UnsafePointer()); entries.Next() {
			return []reflect.Value{reflect.ValueOf(true), entries.Key(), entries.Value()}
		}
		return []reflect.Value{reflect.ValueOf(false), reflect.Zero(t.Key()), reflect.Zero(t.Elem())}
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
	l.helper(nil, l.operands([]ssa.Value{instr.Chan, instr.X}), func(f *rt.Frame, args []reflect.Value) []reflect.Value {
		f.Send(args[0], args[1])
		return nil
	})
}

func (l *lowerer) receive(instr *ssa.UnOp) {
	l.helper(l.results(instr), []operand{l.operand(instr.X)}, func(f *rt.Frame, args []reflect.Value) []reflect.Value {
		value, ok := f.Receive(args[0])
		return []reflect.Value{value, reflect.ValueOf(ok)}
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
	l.helper(l.results(instr), args, func(f *rt.Frame, args []reflect.Value) []reflect.Value {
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
		results := []reflect.Value{reflect.ValueOf(chosen), reflect.ValueOf(ok)}
		for i, send := range sends {
			if i == chosen && !send {
				results = append(results, received)
			} else if !send {
				results = append(results, reflect.Zero(cases[i].Chan.Type().Elem()))
			}
		}
		return results
	})
}
