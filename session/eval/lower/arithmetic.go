package lower

import (
	"fmt"
	"go/constant"
	"go/token"
	"reflect"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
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

// Constant returns c, which is not a zero value with no literal, as a value of type t.
func Constant(c *ssa.Const, t reflect.Type) reflect.Value {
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
	return v
}

// isConstant reports whether v is a constant that is not negative.
func isConstant(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Int64() >= 0
}

func isNil(v ssa.Value, t reflect.Type) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value == nil && !isScalar(t) && t.Kind() != reflect.Struct && t.Kind() != reflect.Array
}

// binary writes the checks of op and returns its expression.
func (l *lowerer) binary(op *ssa.BinOp) string {
	if t := l.typeOf(op.X.Type()); isNil(op.Y, t) {
		return fmt.Sprintf("%s %s nil", l.operand(op.X), op.Op)
	} else if isNil(op.X, t) {
		return fmt.Sprintf("%s %s nil", l.operand(op.Y), op.Op)
	} else if !isScalar(t) {
		return l.compare(op)
	}
	x, y := l.operand(op.X), l.operand(op.Y)
	isShift := op.Op == token.SHL || op.Op == token.SHR
	if isShift && isSigned(y.typ) && !isConstant(op.Y) {
		l.check(fmt.Sprint(y, " < ", l.zero(y.typ)), []operand{y}, func(_ *rt.Frame, in, _ []reflect.Value) { rt.BadShift(in[0].Int()) })
	}
	return fmt.Sprintf("%s %s %s", x, op.Op, y)
}

// compare handles == and != on pointers, channels, interfaces, structs and arrays.
func (l *lowerer) compare(op *ssa.BinOp) string {
	x, y := l.operand(op.X), l.operand(op.Y)
	if x.typ.Kind() == reflect.Pointer && x.typ == y.typ {
		return fmt.Sprintf("%s %s %s", x, op.Op, y)
	}
	want, byAddress := op.Op == token.EQL, x.typ.Kind() == reflect.Chan || x.typ.Kind() == reflect.Pointer
	equal := l.variable(l.typeOf(op.Type()))
	l.helper([]operand{equal}, []operand{x, y}, func(_ *rt.Frame, in, out []reflect.Value) {
		if byAddress {
			out[0].SetBool((in[0].Pointer() == in[1].Pointer()) == want)
		} else {
			out[0].SetBool((in[0].Interface() == comparableTo(in[0], in[1]).Interface()) == want)
		}
	})
	return equal.String()
}

// comparableTo returns y with x's type, which differs if only one of two arrays or structs is named.
func comparableTo(x, y reflect.Value) reflect.Value {
	if x.Kind() == reflect.Interface {
		return y
	}
	return rtype.Reinterpret(y, x.Type())
}

// condition returns the expression that an if tests.
func (l *lowerer) condition(v ssa.Value) string {
	if op, ok := v.(*ssa.BinOp); ok && l.folded[op] {
		return l.binary(op)
	}
	return l.operand(v).String()
}

func (l *lowerer) unary(op *ssa.UnOp) {
	switch op.Op {
	case token.MUL:
		l.load(op)
	case token.ARROW:
		l.receive(op)
	case token.XOR:
		x := l.operand(op.X)
		l.emit("%s = %s ^ %s", l.result(op), x, l.constant(reflect.ValueOf(-1).Convert(x.typ)))
	default:
		if x := l.operand(op.X); isInteger(x.typ) {
			l.emit("%s = %s - %s", l.result(op), l.zero(x.typ), x)
		} else {
			l.emit("%s = %s%s", l.result(op), op.Op, x)
		}
	}
}
