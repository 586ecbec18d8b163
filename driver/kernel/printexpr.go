package kernel

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

var operators = map[Op]string{
	Add: "+", Sub: "-", Mul: "*", Div: "/", Rem: "%", And: "&", Or: "|", Xor: "^", Shl: "<<", Shr: ">>", Offset: "+",
	Eq: "==", Ne: "!=", Lt: "<", Le: "<=", Gt: ">", Ge: ">=", Both: "&&", Either: "||",
}

func (p *printer) coordinate(index int) string {
	axis := index % 3
	return strings.NewReplacer("{x}", "xyz"[axis:axis+1], "{0}", strconv.Itoa(axis)).Replace(p.dialect.coordinates[index/3-1])
}

// operand prints e so that it can stand beside any operator.
func (p *printer) operand(e *Expr) string {
	text, tight := p.expr(e)
	if tight {
		return text
	}
	return "(" + text + ")"
}

func (p *printer) bare(e *Expr) string {
	text, _ := p.expr(e)
	return text
}

func (p *printer) cast(t *Type, operand string) string { return "(" + p.typeName(t) + ")" + operand }

// expr prints e with exactly its own type, and reports whether it binds as tightly as a cast.
func (p *printer) expr(e *Expr) (text string, tight bool) {
	switch e.Op {
	case Const:
		return p.constant(e)
	case Variable:
		return p.name(e.Var), true
	case Coordinate:
		if e.Index < ThreadIdx {
			p.globals[e.Index] = true
			return globalName(e.Index), true
		}
		return "(i64)" + p.coordinate(e.Index), true
	case Deref, Field, Element:
		return p.place(e), true
	case Address:
		if e.Type.Elem.Size == 0 { // nothing is ever read there
			return fmt.Sprintf("(%s%s *)8", p.dialect.spaces[e.Space()], p.typeName(e.Type.Elem)), true
		}
		return "&" + p.place(e.Args[0]), true
	case Convert:
		return p.cast(e.Type, p.operand(e.Args[0])), true
	case Bitcast:
		return p.bitcast(e.Args[0].Type, e.Type, p.bare(e.Args[0])), true
	case Not:
		return "!" + p.operand(e.Args[0]), true
	case Select:
		return fmt.Sprintf("%s ? %s : %s", p.operand(e.Args[0]), p.operand(e.Args[1]), p.operand(e.Args[2])), false
	case Call:
		return p.call(e), true
	}
	if wraps(e) {
		return p.wrapped(e)
	}
	if e.Op == Neg {
		return "-" + p.operand(e.Args[0]), false
	}
	x, y := p.operand(e.Args[0]), p.operand(e.Args[1])
	if e.Args[1].Type.Kind == Pointer && e.Args[1].Op != Const && e.Args[0].Space() != e.Args[1].Space() && p.dialect.spaces != nil {
		return map[bool]string{true: "1", false: "0"}[e.Op == Ne], true // in different memories
	}
	text = x + " " + operators[e.Op] + " " + y
	if e.Type.IsInteger() && e.Type.Size < 4 {
		return p.cast(e.Type, "("+text+")"), true
	}
	return text, false
}

// wraps reports whether C could find signed overflow in e, and so must compute it unsigned.
func wraps(e *Expr) bool {
	return (e.Op == Neg || e.Op == Add || e.Op == Sub || e.Op == Mul || e.Op == Shl) && e.Type.IsInteger() && (e.Type.IsSigned() || e.Type.Size < 4)
}

func (p *printer) wrapped(e *Expr) (string, bool) {
	word := scalars[Uint32]
	if e.Type.Size == 8 {
		word = uintType
	}
	// Once the left operand is unsigned, C makes the rest so.
	var unsigned func(e *Expr, under Op) string
	unsigned = func(e *Expr, under Op) string {
		if !wraps(e) {
			return p.cast(word, p.operand(e))
		}
		if e.Op == Neg {
			return "(0 - " + unsigned(e.Args[0], Neg) + ")"
		}
		text := unsigned(e.Args[0], e.Op) + " " + operators[e.Op] + " " + p.operand(e.Args[1])
		if (under == Add || under == Sub) && e.Op != Shl || under == Mul && e.Op == Mul {
			return text
		}
		return "(" + text + ")"
	}
	return p.cast(e.Type, unsigned(e, Const)), true
}

func (p *printer) place(e *Expr) string {
	switch e.Op {
	case Field:
		return p.place(e.Args[0]) + "." + fieldName(e.Args[0].Type, e.Index)
	case Element:
		return p.place(e.Args[0]) + ".v[" + p.bare(e.Args[1]) + "]"
	case Deref:
		switch pointer := e.Args[0]; {
		case pointer.Op == Address:
			return p.place(pointer.Args[0])
		case pointer.Op == Const:
			return fmt.Sprintf("(*(%s%s *)0)", p.dialect.spaces[0], p.typeName(e.Type)) // its check always fails
		case pointer.Op == Offset && pointer.Args[0].Op == Variable:
			return p.bare(pointer.Args[0]) + "[" + p.bare(pointer.Args[1]) + "]"
		}
		return "(*" + p.operand(e.Args[0]) + ")"
	}
	return p.bare(e)
}

func (p *printer) bitcast(from, to *Type, x string) string {
	p.typeName(from)
	p.typeName(to)
	return p.dialect.bitcasts[[2]Kind{from.Kind, to.Kind}] + "(" + x + ")"
}

func (p *printer) call(e *Expr) string {
	name := p.dialect.bits[e.Function.C]
	if e.Type.IsFloat() {
		if name = e.Function.C; e.Type.Kind == Float32 {
			name += p.dialect.floatSuffix
		}
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = p.bare(arg)
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func (p *printer) constant(e *Expr) (string, bool) {
	t, n := e.Type, int64(e.Bits)
	switch {
	case t.IsAggregate():
		if p.dialect.spaces == nil {
			return p.typeName(t) + "()", true
		}
		return "(" + p.typeName(t) + "){0}", true
	case t.IsFloat():
		return p.floatConstant(e)
	case t.Kind == Int64 && n == math.MinInt64:
		return "(i64)0x8000000000000000UL", true
	case t.Kind == Int32 && n == math.MinInt32:
		return "(i32)0x80000000U", true
	case t.Kind == Int64:
		return fmt.Sprintf("%d%s", n, p.dialect.longSuffix), n >= 0
	case t.Kind == Uint64:
		return fmt.Sprintf("%dU%s", e.Bits, p.dialect.longSuffix), true
	case t.Kind == Uint32:
		return fmt.Sprintf("%dU", e.Bits), true
	}
	return strconv.FormatInt(n, 10), n >= 0
}

func (p *printer) floatConstant(e *Expr) (string, bool) {
	f, suffix := math.Float64frombits(e.Bits), ""
	if p.typeName(e.Type) == "float" {
		f, suffix = float64(math.Float32frombits(uint32(e.Bits))), "f"
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return p.bitcast(e.Type.unsigned(), e.Type, p.bare(constant(e.Type.unsigned(), e.Bits))), true
	}
	text := strconv.FormatFloat(f, 'g', -1, 8*e.Type.Size)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix, !math.Signbit(f)
}
