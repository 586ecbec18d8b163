package c

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

var operators = map[kernel.Op]string{
	kernel.Add: "+", kernel.Sub: "-", kernel.Mul: "*", kernel.Div: "/", kernel.Rem: "%", kernel.And: "&", kernel.Or: "|", kernel.Xor: "^", kernel.Shl: "<<", kernel.Shr: ">>", kernel.Offset: "+",
	kernel.Eq: "==", kernel.Ne: "!=", kernel.Lt: "<", kernel.Le: "<=", kernel.Gt: ">", kernel.Ge: ">=", kernel.Both: "&&", kernel.Either: "||",
}

// coordinate prints one of a thread's coordinates.
func (p *printer) coordinate(e *kernel.Expr) string {
	axis := e.Index % 3
	builtIn := func(group int) string {
		return strings.NewReplacer("{x}", "xyz"[axis:axis+1], "{0}", strconv.Itoa(axis)).Replace(p.dialect.coordinates[group/3-1])
	}
	if group := e.Index - axis; group != kernel.GlobalIdx {
		return p.cast(e.Type, builtIn(group))
	}
	block := p.cast(kernel.Unsigned(e.Type.Size), builtIn(kernel.BlockIdx))
	return p.cast(e.Type, "("+block+" * "+builtIn(kernel.BlockDim)+" + "+builtIn(kernel.ThreadIdx)+")")
}

// operand prints e so that it can stand beside any operator.
func (p *printer) operand(e *kernel.Expr) string {
	text, tight := p.expr(e)
	if tight {
		return text
	}
	return "(" + text + ")"
}

func (p *printer) bare(e *kernel.Expr) string {
	text, _ := p.expr(e)
	return text
}

func (p *printer) cast(t *kernel.Type, operand string) string {
	return "(" + p.typeName(t) + ")" + operand
}

// expr prints e with exactly its own type, and reports whether it binds as tightly as a cast.
func (p *printer) expr(e *kernel.Expr) (text string, tight bool) {
	switch e.Op {
	case kernel.Const:
		return p.constant(e)
	case kernel.Variable:
		return p.name(e.Var), true
	case kernel.Coordinate:
		return p.coordinate(e), true
	case kernel.SharedBase:
		return p.use(helper{"dynamic_shared", "extern __shared__ __align__(16) u8 dynamic_shared[];"}), true
	case kernel.Deref, kernel.Field, kernel.Element:
		return p.placeOf(e), true
	case kernel.Address:
		if e.Type.Elem.Size == 0 { // nothing is ever read there
			return "(" + p.pointerType(e.Type, e.Space()) + ")8", true
		}
		return "&" + p.placeOf(e.Args[0]), true
	case kernel.Convert, kernel.Truncate:
		return p.cast(e.Type, p.operand(e.Args[0])), true
	case kernel.Bitcast:
		if e.Type.Kind == kernel.Pointer {
			return "(" + p.pointerType(e.Type, e.Space()) + ")" + p.operand(e.Args[0]), true
		}
		return p.bitcast(e.Args[0].Type, e.Type, p.bare(e.Args[0])), true
	case kernel.Not:
		return "!" + p.operand(e.Args[0]), true
	case kernel.Select:
		return fmt.Sprintf("%s ? %s : %s", p.operand(e.Args[0]), p.operand(e.Args[1]), p.operand(e.Args[2])), false
	case kernel.Call:
		return p.call(p.mathName(e), e.Args...), true
	case kernel.Min, kernel.Max:
		return p.extreme(e), true
	case kernel.Opaque:
		return p.opaque(e), true
	case kernel.Either:
		if e.IsArithmetic() { // with no branch between them
			return p.operand(e.Args[0]) + " | " + p.operand(e.Args[1]), false
		}
	}
	if wraps(e) {
		return p.wrapped(e)
	}
	if e.Op == kernel.Neg {
		return "-(" + p.bare(e.Args[0]) + ")", false
	}
	x, y := p.operand(e.Args[0]), p.operand(e.Args[1])
	if e.Args[1].Type.Kind == kernel.Pointer && e.Args[1].Op != kernel.Const && e.Args[0].Space() != e.Args[1].Space() && p.dialect.spaces != nil {
		return map[bool]string{true: "1", false: "0"}[e.Op == kernel.Ne], true // in different memories
	}
	text = x + " " + operators[e.Op] + " " + y
	if e.Type.IsInteger() && e.Type.Size < 4 {
		return p.cast(e.Type, "("+text+")"), true
	}
	return text, false
}

// wraps reports whether C could find signed overflow in e, and so must compute it unsigned.
func wraps(e *kernel.Expr) bool {
	return (e.Op == kernel.Neg || e.Op == kernel.Add || e.Op == kernel.Sub || e.Op == kernel.Mul || e.Op == kernel.Shl) && e.Type.IsInteger() && (e.Type.IsSigned() && !e.Exact || e.Type.Size < 4)
}

func (p *printer) wrapped(e *kernel.Expr) (string, bool) {
	word := kernel.Scalar(kernel.Uint32)
	if e.Type.Size == 8 {
		word = kernel.Scalar(kernel.Uint64)
	}
	// Once the left operand is unsigned, C makes the rest so.
	var unsigned func(e *kernel.Expr, under kernel.Op) string
	unsigned = func(e *kernel.Expr, under kernel.Op) string {
		if !wraps(e) {
			return p.cast(word, p.operand(e))
		}
		if e.Op == kernel.Neg {
			return "(0 - " + unsigned(e.Args[0], kernel.Neg) + ")"
		}
		text := unsigned(e.Args[0], e.Op) + " " + operators[e.Op] + " " + p.operand(e.Args[1])
		if (under == kernel.Add || under == kernel.Sub) && e.Op != kernel.Shl || under == kernel.Mul && e.Op == kernel.Mul {
			return text
		}
		return "(" + text + ")"
	}
	return p.cast(e.Type, unsigned(e, kernel.Const)), true
}

func (p *printer) placeOf(e *kernel.Expr) string {
	switch e.Op {
	case kernel.Field:
		return p.placeOf(e.Args[0]) + "." + fieldName(e.Args[0].Type, e.Index)
	case kernel.Element:
		return p.placeOf(e.Args[0]) + ".v[" + p.bare(e.Args[1]) + "]"
	case kernel.Deref:
		switch pointer := e.Args[0]; {
		case pointer.Op == kernel.Address:
			return p.placeOf(pointer.Args[0])
		case pointer.Op == kernel.Const:
			return fmt.Sprintf("(*(%s%s *)0)", p.dialect.spaces[0], p.typeName(e.Type)) // its check always fails
		case pointer.Op == kernel.Offset && pointer.Args[0].Op == kernel.Variable:
			return p.bare(pointer.Args[0]) + "[" + p.bare(pointer.Args[1]) + "]"
		}
		return "(*" + p.operand(e.Args[0]) + ")"
	}
	return p.bare(e)
}

func (p *printer) bitcast(from, to *kernel.Type, x string) string {
	p.typeName(from)
	p.typeName(to)
	return p.dialect.bitcasts[[2]kernel.Kind{from.Kind, to.Kind}] + "(" + x + ")"
}

func (p *printer) mathName(e *kernel.Expr) string {
	if h, ok := p.dialect.functions[e.Math.Name]; ok {
		return p.use(h)
	} else if e.Type.Kind == kernel.Float32 {
		return e.Math.Name + p.dialect.floatSuffix
	}
	return e.Math.Name
}

func (p *printer) call(name string, args ...*kernel.Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.bare(arg)
	}
	return name + "(" + strings.Join(texts, ", ") + ")"
}

func (p *printer) extreme(e *kernel.Expr) string {
	op, comparison, t := "min", "<", p.typeName(e.Type)
	if e.Op == kernel.Max {
		op, comparison = "max", ">"
	}
	h, ok := p.dialect.functions[op+" "+t]
	if !ok {
		h.name = op + "_" + t
		h.definition = fmt.Sprintf("%s %s %s(%[2]s a, %[2]s b) { return a %[4]s b ? a : b; }", p.dialect.helper, t, h.name, comparison)
	}
	return p.call(p.use(h), e.Args...)
}

func (p *printer) opaque(e *kernel.Expr) string {
	name := p.use(p.dialect.functions["opaque"])
	if e.Type.Size == 8 {
		name = p.use(helper{"opaque64", p.dialect.helper + " u64 opaque64(u64 v) { return (u64)opaque((u32)(v >> 32)) << 32 | opaque((u32)v); }"})
	}
	return p.cast(e.Type, p.call(name, e.Args[0]))
}

func (p *printer) constant(e *kernel.Expr) (string, bool) {
	t, n := e.Type, int64(e.Bits)
	switch {
	case t.IsAggregate():
		if p.dialect.spaces == nil {
			return p.typeName(t) + "()", true
		}
		return "(" + p.typeName(t) + "){0}", true
	case t.IsFloat():
		return p.floatConstant(e)
	case t.Kind == kernel.Int64 && n == math.MinInt64:
		return "(i64)0x8000000000000000UL", true
	case t.Kind == kernel.Int32 && n == math.MinInt32:
		return "(i32)0x80000000U", true
	case t.Kind == kernel.Int64:
		return fmt.Sprintf("%d%s", n, p.dialect.longSuffix), n >= 0
	case t.Kind == kernel.Uint64:
		return fmt.Sprintf("%dU%s", e.Bits, p.dialect.longSuffix), true
	case t.Kind == kernel.Uint32:
		return fmt.Sprintf("%dU", e.Bits), true
	}
	return strconv.FormatInt(n, 10), n >= 0
}

func (p *printer) floatConstant(e *kernel.Expr) (string, bool) {
	f, suffix := math.Float64frombits(e.Bits), ""
	if p.typeName(e.Type) == "float" {
		f, suffix = float64(math.Float32frombits(uint32(e.Bits))), "f"
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return p.bitcast(kernel.Unsigned(e.Type.Size), e.Type, p.bare(kernel.Constant(kernel.Unsigned(e.Type.Size), e.Bits))), true
	}
	text := strconv.FormatFloat(f, 'g', -1, 8*e.Type.Size)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix, !math.Signbit(f)
}
