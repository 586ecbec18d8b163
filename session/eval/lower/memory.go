package lower

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
)

// At every call yaegi allocates room for each subexpression, even one that is
// only passed through. Past this size, an address is worked out by arithmetic.
const largeValue = 256

func (l *lowerer) alloc(instr *ssa.Alloc) {
	p := l.result(instr)
	if t := p.typ.Elem(); t.Size() > 1<<30 {
		l.apply(instr, nil, func([]reflect.Value) reflect.Value {
			rt.CheckAllocation(1, t.Size())
			return reflect.New(t)
		})
	} else {
		l.emit("%s = new(%s)", p, l.typeName(t))
	}
	if l.fn.Recover == nil {
		return
	}
	// The recover block only loads the result variables and returns them.
	for i, result := range l.fn.Recover.Instrs[len(l.fn.Recover.Instrs)-1].(*ssa.Return).Results {
		if load, ok := result.(*ssa.UnOp); ok && load.X == instr {
			l.helper(nil, []operand{p}, func(f *rt.Frame, args []reflect.Value) []reflect.Value {
				f.KeepResult(i, args[0])
				return nil
			})
		}
	}
}

func (l *lowerer) store(instr *ssa.Store) {
	if field, ok := instr.Addr.(*ssa.FieldAddr); ok {
		if field.X.Type().Underlying().(*types.Pointer).Elem().Underlying().(*types.Struct).Field(field.Field).Name() == "_" {
			return
		}
	}
	value := l.operand(instr.Val)
	l.emit("%s = %s", l.deref(instr.Addr), value)
}

func (l *lowerer) checkNil(x operand) {
	l.check(x.text+" == nil", nil, func(*rt.Frame, []reflect.Value) { rt.NilDereference() })
}

// pointer returns the operand that holds p, after checking that it is not nil.
func (l *lowerer) pointer(p ssa.Value) operand {
	switch p.(type) {
	case *ssa.Alloc, *ssa.Global, *ssa.FieldAddr, *ssa.IndexAddr:
		return l.operand(p)
	case *ssa.FreeVar:
		if l.fn.Parent() != nil {
			return l.operand(p)
		}
	}
	x := l.operand(p)
	if !slices.Contains(l.checked, p) {
		l.checkNil(x)
		l.checked = append(l.checked, p)
	}
	return x
}

// deref returns an expression for the variable that p points to.
func (l *lowerer) deref(p ssa.Value) string {
	if place, ok := l.places[p]; ok {
		return place
	}
	return "(*" + l.pointer(p).text + ")"
}

// setAddress makes v the address of place. If v is only loaded, stored to or
// selected from in its own block, place is written out there instead.
func (l *lowerer) setAddress(v interface {
	ssa.Value
	ssa.Instruction
}, place string,
) {
	for _, use := range *v.Referrers() {
		inline := false
		switch use := use.(type) {
		case *ssa.UnOp:
			inline = use.Op == token.MUL
		case *ssa.Store:
			inline = use.Val != v
		case *ssa.FieldAddr, *ssa.IndexAddr:
			inline = true
		}
		if !inline || use.Block() != v.Block() {
			l.emit("%s = &%s", l.result(v), place)
			return
		}
	}
	l.places[v] = place
}

// setOffset makes v the address base + index*size. base keeps the memory alive, and the heap does not move.
func (l *lowerer) setOffset(v ssa.Value, base, index operand, size uintptr) {
	address := l.compute(uintptrType, "%s(%s(%s))", l.typeName(uintptrType), l.typeName(rawPointer), base)
	offset := l.constant(reflect.ValueOf(size))
	if index.typ != nil {
		offset = l.compute(uintptrType, "%s * %s", l.compute(uintptrType, "%s(%s)", l.typeName(uintptrType), index), offset)
	}
	sum := l.compute(uintptrType, "%s + %s", address, offset)
	l.emit("%s = %s(%s(%s)) // %s", l.result(v), l.typeName(l.result(v).typ), l.typeName(rawPointer), sum, base)
}

// field returns an expression for field i of the struct at place.
func (l *lowerer) field(place string, t reflect.Type, i int) string {
	if f := t.Field(i); f.IsExported() {
		return place + "." + f.Name
	}
	return l.fieldThrough("&"+place, t, i)
}

// fieldThrough is field, given an expression for the struct's address. reflect
// cannot set an unexported field, so it is seen through a struct that exports it.
func (l *lowerer) fieldThrough(address string, t reflect.Type, i int) string {
	f := t.Field(i)
	view := reflect.StructOf([]reflect.StructField{
		{Name: "Before", Type: reflect.ArrayOf(int(f.Offset), reflect.TypeFor[byte]())},
		{Name: "Field", Type: f.Type},
	})
	return fmt.Sprintf("%s(%s(%s)).Field", l.typeName(reflect.PointerTo(view)), l.typeName(rawPointer), address)
}

func (l *lowerer) fieldAddr(instr *ssa.FieldAddr) {
	t := l.typeOf(instr.X.Type()).Elem()
	if place, ok := l.places[instr.X]; ok {
		l.setAddress(instr, l.field(place, t, instr.Field))
		return
	}
	p := l.pointer(instr.X)
	if p.constant {
		p = l.register(instr.X)
	}
	switch f := t.Field(instr.Field); {
	case f.Type.Size() > largeValue || f.Type.Size() == 0:
		l.setOffset(instr, p, operand{}, f.Offset*min(f.Type.Size(), 1))
	case f.IsExported() && p.typ.Name() == "":
		l.setAddress(instr, p.text+"."+f.Name)
	default:
		l.setAddress(instr, l.fieldThrough(p.text, t, instr.Field))
	}
}

func (l *lowerer) indexAddr(instr *ssa.IndexAddr) {
	t := l.typeOf(instr.X.Type())
	if t.Kind() == reflect.Slice {
		x := l.register(instr.X)
		i := l.index(instr.Index, l.length(x))
		if size := t.Elem().Size(); size > largeValue {
			first := l.variable(rawPointer)
			l.helper([]operand{first}, []operand{x}, func(_ *rt.Frame, args []reflect.Value) []reflect.Value {
				return []reflect.Value{reflect.ValueOf(args[0].UnsafePointer())}
			})
			l.setOffset(instr, first, i, size)
		} else {
			l.setAddress(instr, fmt.Sprintf("%s[%s]", x, i))
		}
		return
	}
	if array := t.Elem(); array.Size() > largeValue {
		l.pointer(instr.X)
		l.setOffset(instr, l.register(instr.X), l.index(instr.Index, l.integer(array.Len())), array.Elem().Size())
	} else {
		place := l.deref(instr.X)
		l.setAddress(instr, fmt.Sprintf("%s[%s]", place, l.index(instr.Index, l.integer(array.Len()))))
	}
}

func (l *lowerer) length(x operand) operand {
	if x.typ.Kind() == reflect.Array {
		return l.integer(x.typ.Len())
	}
	return l.compute(intType, "len(%s)", x)
}

// asInt converts an index or a size. An unsigned one that does not fit becomes negative, and so fails its check.
func (l *lowerer) asInt(v ssa.Value) operand {
	x := l.register(v)
	if x.typ != intType {
		return l.compute(intType, "%s(%s)", l.typeName(intType), x)
	}
	return x
}

// index checks v against length and returns it as an int.
func (l *lowerer) index(v ssa.Value, length operand) operand {
	i := l.asInt(v)
	if _, fixed := v.(*ssa.Const); fixed && length.constant && int(v.(*ssa.Const).Uint64()) < l.integerValue(length) && nonNegative(v) {
		return i
	}
	failed := fmt.Sprintf("%s >= %s", i, length)
	if !nonNegative(v) {
		failed += fmt.Sprintf(" || %s < 0", i)
	}
	l.check(failed, []operand{l.operand(v), length}, func(_ *rt.Frame, args []reflect.Value) { rt.BadIndex(args[0], int(args[1].Int())) })
	return i
}

// nonNegative recognises constants and the counters of range loops.
func nonNegative(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Const:
		return v.Int64() >= 0
	case *ssa.Phi:
		return v.Comment == "rangeint.iter" && v.Type() == types.Typ[types.Int]
	case *ssa.BinOp:
		phi, ok := v.X.(*ssa.Phi)
		return ok && phi.Comment == "rangeindex" && v.Op == token.ADD && v.Block() == phi.Block()
	}
	return false
}
