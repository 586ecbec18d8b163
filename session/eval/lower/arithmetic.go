package lower

import (
	"fmt"
	"go/constant"
	"go/token"
	"reflect"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
)

func isSigned(t reflect.Type) bool   { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }
func isUnsigned(t reflect.Type) bool { return t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uintptr }
func isInteger(t reflect.Type) bool  { return isSigned(t) || isUnsigned(t) }
func isFloat(t reflect.Type) bool    { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }
func isComplex(t reflect.Type) bool {
	return t.Kind() == reflect.Complex64 || t.Kind() == reflect.Complex128
}
func isScalar(t reflect.Type) bool {
	return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
}

func constantValue(c *ssa.Const, t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case isSigned(t):
		v.SetInt(c.Int64())
	case isUnsigned(t):
		v.SetUint(c.Uint64())
	case t.Kind() == reflect.Float32:
		f, _ := constant.Float32Val(constant.ToFloat(c.Value))
		v.SetFloat(float64(f) + 0) // a constant is never -0
	case isFloat(t):
		v.SetFloat(c.Float64() + 0)
	case isComplex(t):
		v.SetComplex(c.Complex128())
	case t.Kind() == reflect.String:
		v.SetString(constant.StringVal(c.Value))
	default:
		v.SetBool(constant.BoolVal(c.Value))
	}
	return reflect.ValueOf(v.Interface())
}

// positive reports whether v is a constant above zero, which needs no check as a divisor or a shift count.
func positive(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value != nil && (c.Value.Kind() == constant.Int || c.Value.Kind() == constant.Float) && constant.Sign(c.Value) > 0
}

func isNil(v ssa.Value, t reflect.Type) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value == nil && !isScalar(t) && t.Kind() != reflect.Struct && t.Kind() != reflect.Array
}

// binary writes the checks of op and returns its expression.
func (l *lowerer) binary(op *ssa.BinOp) string {
	if t := l.typeOf(op.X.Type()); isNil(op.Y, t) {
		return fmt.Sprintf("%s %s nil", l.register(op.X), op.Op)
	} else if isNil(op.X, t) {
		return fmt.Sprintf("%s %s nil", l.register(op.Y), op.Op)
	} else if !isScalar(t) {
		return l.compare(op)
	}
	x, y := l.register(op.X), l.operand(op.Y)
	switch op.Op {
	case token.QUO, token.REM:
		if !positive(op.Y) {
			if y = l.register(op.Y); isInteger(y.typ) {
				l.mark()
			}
		}
	case token.SHL, token.SHR:
		if y = l.register(op.Y); !positive(op.Y) && isSigned(y.typ) {
			l.check(y.text+" < 0", []operand{y}, func(_ *rt.Frame, args []reflect.Value) { rt.BadShift(args[0].Int()) })
		}
	}
	return fmt.Sprintf("%s %s %s", x, op.Op, y)
}

// compare handles == and != on pointers, channels, interfaces, structs and arrays.
func (l *lowerer) compare(op *ssa.BinOp) string {
	x, y := l.register(op.X), l.register(op.Y)
	if x.typ.Kind() == reflect.Pointer && x.typ == y.typ {
		return fmt.Sprintf("%s %s %s", x, op.Op, y)
	}
	want, byAddress := op.Op == token.EQL, x.typ.Kind() == reflect.Chan || x.typ.Kind() == reflect.Pointer
	equal := l.variable(l.typeOf(op.Type()))
	l.helper([]operand{equal}, []operand{x, y}, func(_ *rt.Frame, args []reflect.Value) []reflect.Value {
		if byAddress {
			return []reflect.Value{reflect.ValueOf((args[0].Pointer() == args[1].Pointer()) == want)}
		}
		return []reflect.Value{reflect.ValueOf((args[0].Interface() == args[1].Interface()) == want)}
	})
	return equal.text
}

// condition returns the expression that an if tests.
func (l *lowerer) condition(v ssa.Value) string {
	if op, ok := v.(*ssa.BinOp); ok && l.folded[op] {
		return l.binary(op)
	}
	return l.register(v).text
}

func (l *lowerer) unary(op *ssa.UnOp) {
	switch op.Op {
	case token.MUL:
		l.emit("%s = %s", l.result(op), l.deref(op.X))
	case token.ARROW:
		l.receive(op)
	case token.XOR:
		x := l.register(op.X)
		l.emit("%s = %s ^ %s", l.result(op), x, l.constant(reflect.ValueOf(-1).Convert(x.typ)))
	default:
		if x := l.register(op.X); isInteger(x.typ) {
			l.emit("%s = %s - %s", l.result(op), l.zero(x.typ), x)
		} else {
			l.emit("%s = %s%s", l.result(op), op.Op, x)
		}
	}
}
