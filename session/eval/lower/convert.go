package lower

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

func (l *lowerer) convert(v, operandOf ssa.Value) {
	x, to := l.operand(operandOf), l.typeOf(v.Type())
	switch from := x.typ; {
	case from == to:
		l.emit("%s = %s", l.result(v), x)
	case from.Kind() == reflect.Interface:
		l.changeInterface(v, operandOf)
	case isScalar(from) && isScalar(to) && converter(from, to) != nil:
		l.emit("%s = %s(%s)", l.result(v), l.typeName(to), x)
	case from.Kind() == to.Kind() || from.Kind() == reflect.UnsafePointer || to.Kind() == reflect.UnsafePointer:
		l.apply(v, []operand{x}, func(args []reflect.Value) reflect.Value { return rtype.Reinterpret(args[0], to) })
	default:
		l.apply(v, []operand{x}, func(args []reflect.Value) reflect.Value { return convertText(args[0], to) })
	}
}

// convertText converts between strings and integers, bytes or runes, whatever their names.
func convertText(x reflect.Value, to reflect.Type) reflect.Value {
	plain := func(t reflect.Type) reflect.Type {
		switch {
		case t.Kind() != reflect.Slice:
			return t
		case t.Elem().Kind() == reflect.Uint8:
			return reflect.TypeFor[[]byte]()
		}
		return reflect.TypeFor[[]rune]()
	}
	return rtype.Reinterpret(x, plain(x.Type())).Convert(plain(to))
}

// converter is yaegi's hook for conversions. Its own goes through reflect, which
// allocates, and rounds twice on the way from an integer to a float32.
func converter(from, to reflect.Type) func(src, dst reflect.Value) {
	switch {
	case isSigned(from):
		return numberConverter(reflect.Value.Int, to)
	case isUnsigned(from):
		return numberConverter(reflect.Value.Uint, to)
	case isFloat(from):
		return numberConverter(reflect.Value.Float, to)
	case isComplex(from):
		return func(src, dst reflect.Value) { dst.SetComplex(src.Complex()) }
	case from.Kind() == reflect.Bool:
		return func(src, dst reflect.Value) { dst.SetBool(src.Bool()) }
	case from.Kind() == reflect.String && to.Kind() == reflect.String:
		return func(src, dst reflect.Value) { dst.SetString(src.String()) }
	case from.Kind() == reflect.UnsafePointer || to.Kind() == reflect.UnsafePointer:
		return func(src, dst reflect.Value) {
			*(*unsafe.Pointer)(unsafe.Pointer(dst.UnsafeAddr())) = src.UnsafePointer()
		}
	}
	return nil
}

type number interface{ int64 | uint64 | float64 }

func numberConverter[T number](get func(reflect.Value) T, to reflect.Type) func(src, dst reflect.Value) {
	// Each is Go's own conversion, so a float that does not fit gives what compiled code gives.
	switch to.Kind() {
	case reflect.Float32:
		return func(src, dst reflect.Value) { dst.SetFloat(float64(float32(get(src)))) }
	case reflect.Float64:
		return func(src, dst reflect.Value) { dst.SetFloat(float64(get(src))) }
	case reflect.Int8:
		return toSigned[int8](get)
	case reflect.Int16:
		return toSigned[int16](get)
	case reflect.Int32:
		return toSigned[int32](get)
	case reflect.Int64, reflect.Int:
		return toSigned[int64](get)
	case reflect.Uint8:
		return toUnsigned[uint8](get)
	case reflect.Uint16:
		return toUnsigned[uint16](get)
	case reflect.Uint32:
		return toUnsigned[uint32](get)
	case reflect.Uint64, reflect.Uint, reflect.Uintptr:
		return toUnsigned[uint64](get)
	}
	return nil
}

func toSigned[To int8 | int16 | int32 | int64, From number](get func(reflect.Value) From) func(src, dst reflect.Value) {
	return func(src, dst reflect.Value) { dst.SetInt(int64(To(get(src)))) }
}

func toUnsigned[To uint8 | uint16 | uint32 | uint64, From number](get func(reflect.Value) From) func(src, dst reflect.Value) {
	return func(src, dst reflect.Value) { dst.SetUint(uint64(To(get(src)))) }
}

func (l *lowerer) makeInterface(instr *ssa.MakeInterface) {
	x, to := l.operand(instr.X), l.typeOf(instr.Type())
	switch instr.X.(type) {
	case *ssa.Const, *ssa.Function: // boxed once, here
		l.values[instr] = []operand{l.constant(x.fixed.Convert(to))}
	default:
		l.emit("%s = %s", l.result(instr), x)
	}
}

func (l *lowerer) changeInterface(v, x ssa.Value) {
	to := l.typeOf(v.Type())
	l.apply(v, []operand{l.operand(x)}, func(args []reflect.Value) reflect.Value {
		result := reflect.New(to).Elem()
		if !args[0].IsNil() {
			result.Set(args[0].Elem())
		}
		return result
	})
}

func (l *lowerer) typeAssert(instr *ssa.TypeAssert) {
	x, want, commaOk := l.operand(instr.X), l.typeOf(instr.AssertedType), instr.CommaOk
	toInterface, static := want.Kind() == reflect.Interface, x.typ
	if !commaOk && IsMethodValueCheck(instr) {
		l.check(fmt.Sprint(x, " == nil"), nil, func(*rt.Frame, []reflect.Value, []reflect.Value) { rt.NilDereference() })
		return
	}
	l.helper(l.results(instr), []operand{x}, func(_ *rt.Frame, in, out []reflect.Value) {
		held := in[0].Elem()
		ok := held.IsValid()
		if toInterface {
			ok = ok && held.Type().Implements(want)
		} else {
			ok = ok && held.Type() == want
		}
		if commaOk {
			out[1].SetBool(ok)
		} else if !ok {
			rt.BadAssertion(static, in[0], want)
		}
		switch {
		case !ok:
			out[0].SetZero()
		case toInterface:
			out[0].Set(held)
		default:
			rt.Set(out[0], held)
		}
	})
}

// IsMethodValueCheck recognises the assertion by which SSA checks x for nil in the method value x.f.
func IsMethodValueCheck(instr *ssa.TypeAssert) bool {
	instrs := instr.Block().Instrs
	closure, ok := instrs[slices.Index(instrs, ssa.Instruction(instr))+1].(*ssa.MakeClosure)
	return ok && len(*instr.Referrers()) == 0 && closure.Fn.(*ssa.Function).Parent() == nil && closure.Bindings[0] == instr.X
}
