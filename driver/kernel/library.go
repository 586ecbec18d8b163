package kernel

import (
	"go/types"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// A Function is a mathematical function that every device has.
type Function struct {
	C     string                        // its name in C, for a double
	Float func(x, y, z float64) float64 // how the cpu device computes it
	Bits  func(x, y uint64) uint64      // likewise, for a function of integers
}

func unary(c string, f func(float64) float64) *Function {
	return &Function{C: c, Float: func(x, _, _ float64) float64 { return f(x) }}
}

func dyadic(c string, f func(x, y float64) float64) *Function {
	return &Function{C: c, Float: func(x, y, _ float64) float64 { return f(x, y) }}
}

// functions go by their names in packages math and gpu.
var functions = map[string]*Function{
	"Abs": unary("fabs", math.Abs), "Sqrt": unary("sqrt", math.Sqrt), "Cbrt": unary("cbrt", math.Cbrt),
	"Exp": unary("exp", math.Exp), "Exp2": unary("exp2", math.Exp2), "Expm1": unary("expm1", math.Expm1),
	"Log": unary("log", math.Log), "Log2": unary("log2", math.Log2), "Log10": unary("log10", math.Log10), "Log1p": unary("log1p", math.Log1p),
	"Sin": unary("sin", math.Sin), "Cos": unary("cos", math.Cos), "Tan": unary("tan", math.Tan),
	"Asin": unary("asin", math.Asin), "Acos": unary("acos", math.Acos), "Atan": unary("atan", math.Atan),
	"Sinh": unary("sinh", math.Sinh), "Cosh": unary("cosh", math.Cosh), "Tanh": unary("tanh", math.Tanh),
	"Asinh": unary("asinh", math.Asinh), "Acosh": unary("acosh", math.Acosh), "Atanh": unary("atanh", math.Atanh),
	"Erf": unary("erf", math.Erf), "Erfc": unary("erfc", math.Erfc), "Gamma": unary("tgamma", math.Gamma),
	"Floor": unary("floor", math.Floor), "Ceil": unary("ceil", math.Ceil), "Trunc": unary("trunc", math.Trunc),
	"Round": unary("round", math.Round), "RoundToEven": unary("rint", math.RoundToEven),
	"Pow": dyadic("pow", math.Pow), "Atan2": dyadic("atan2", math.Atan2), "Hypot": dyadic("hypot", math.Hypot),
	"Mod": dyadic("fmod", math.Mod), "Remainder": dyadic("remainder", math.Remainder),
	"Copysign": dyadic("copysign", math.Copysign), "Nextafter": dyadic("nextafter", math.Nextafter),
	"FMA": {C: "fma", Float: math.FMA},
}

// FMA32 is x*y + z, rounded once.
func FMA32(x, y, z float32) float32 {
	product := float64(x) * float64(y) // exact
	sum := product + float64(z)
	// Rounding an inexact sum to odd keeps the second rounding from going the wrong way.
	part := sum - product
	lost := (product - (sum - part)) + (float64(z) - part)
	if lost != 0 && !math.IsNaN(lost) && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}

// The functions of 64-bit words that package math/bits is built from. Each dialect has its own names for them.
var (
	onesCount    = &Function{C: "popcount", Bits: func(x, _ uint64) uint64 { return uint64(bits.OnesCount64(x)) }}
	leadingZeros = &Function{C: "clz", Bits: func(x, _ uint64) uint64 { return uint64(bits.LeadingZeros64(x)) }}
	mulHigh      = &Function{C: "mul_hi", Bits: func(x, y uint64) uint64 { high, _ := bits.Mul64(x, y); return high }}
)

func apply(f *Function, args ...*Expr) *Expr {
	return &Expr{Op: Call, Type: args[0].Type, Function: f, Args: args}
}

var (
	gpuIntrinsic = regexp.MustCompile(`^(Atomic(Add|Min|Max|Swap|CAS)|ShuffleDown|ShuffleXor|Ballot|applyAt|mapBoth)$`)
	bitsName     = regexp.MustCompile(`^([A-Za-z]+)(\d*)$`)
)

// isLibrary reports whether the compiler, and not fn's source, says what fn does.
func isLibrary(fn *types.Func) bool {
	if fn.Pkg() == nil {
		return false
	}
	switch fn.Pkg().Path() {
	case "math", "math/bits":
		return true
	case gpuPath:
		if recv := fn.Signature().Recv(); recv != nil {
			return fn.Name() == "Sync" && describe(recv.Type()) == "gpu.Thread"
		}
		return functions[fn.Name()] != nil || gpuIntrinsic.MatchString(fn.Name())
	}
	return false
}

func (c *compiler) library(fn *types.Func, args []value) []value {
	exprs := make([]*Expr, len(args))
	for i, arg := range args {
		exprs[i] = arg.expr
	}
	var results []*Expr
	switch name, path := fn.Name(), fn.Pkg().Path(); {
	case path == "math/bits":
		results = c.bitsFunction(name, exprs)
	case functions[name] != nil:
		return []value{{typ: args[0].typ, expr: apply(functions[name], exprs...)}}
	case path == "math":
		results = c.mathFunction(name, exprs)
	case name == "Sync":
		c.emit(&Barrier{c.pos})
		return nil
	case name == "applyAt": // f(sources[0][i], sources[1][i], ...)
		var elements []value
		for _, source := range args[1].parts {
			elements = append(elements, c.element(source, exprs[2]))
		}
		return c.call(args[0].fn, elements)
	case name == "mapBoth":
		dst, f, sources, indexes := args[0], args[1].fn, args[2].parts, exprs[3:]
		var elements [2][]value
		for i, at := range indexes {
			for _, source := range sources {
				elements[i] = append(elements[i], c.hold("t", c.element(source, at), fixed))
			}
		}
		for i, at := range indexes {
			c.assign(c.element(dst, at), c.as(c.call(f, elements[i])[0], dst.typ.Elem))
		}
		return nil
	case strings.HasPrefix(name, "Atomic"):
		exprs[0] = addressOf(c.indirect(args[0]).expr)
		old := c.newVar("old", args[1].typ)
		c.emit(&Atomic{strings.TrimPrefix(name, "Atomic"), old, exprs, c.pos})
		results = []*Expr{variable(old)}
	default:
		result := c.newVar("t", scalars[Uint32])
		if name != "Ballot" {
			result.Type = args[1].typ
		}
		c.emit(&Warp{name, result, exprs[1:], c.pos})
		results = []*Expr{variable(result)}
	}
	if results == nil {
		c.refuse("%s: compute it on the host, or write it in Go", qualifiedName(fn))
	}
	values := make([]value, len(results))
	for i, result := range results {
		values[i] = scalar(result)
	}
	return values
}

func (c *compiler) mathFunction(name string, args []*Expr) []*Expr {
	float := func(f float64) *Expr { return constant(scalars[Float64], math.Float64bits(f)) }
	for i, arg := range args {
		args[i] = c.simple(arg)
	}
	switch name {
	case "NaN":
		return []*Expr{float(math.NaN())}
	case "Inf":
		return []*Expr{choose(binary(Ge, args[0], integer(0)), float(math.Inf(1)), float(math.Inf(-1)))}
	case "IsNaN":
		return []*Expr{binary(Ne, args[0], args[0])}
	case "IsInf":
		is := func(side Op, sign int) *Expr {
			return binary(Both, binary(side, args[1], integer(0)), binary(Eq, args[0], float(math.Inf(sign))))
		}
		return []*Expr{binary(Either, is(Ge, 1), is(Le, -1))}
	case "Signbit":
		return []*Expr{binary(Lt, operation(Bitcast, intType, args[0]), integer(0))}
	case "Min", "Max": // unlike the built-ins, an infinity beats a NaN
		edge := float(math.Inf(map[string]int{"Min": -1, "Max": 1}[name]))
		return []*Expr{choose(binary(Either, binary(Eq, args[0], edge), binary(Eq, args[1], edge)), edge, c.extreme(name == "Min", args[0], args[1]))}
	case "Dim":
		difference := c.temp(binary(Sub, args[0], args[1]))
		return []*Expr{choose(binary(Le, difference, float(0)), float(0), difference)}
	case "Sincos":
		return []*Expr{apply(functions["Sin"], args[0]), apply(functions["Cos"], args[0])}
	case "Modf":
		whole := c.temp(apply(functions["Trunc"], args[0]))
		return []*Expr{whole, apply(functions["Copysign"], binary(Sub, args[0], whole), args[0])}
	case "Float32bits", "Float64bits":
		return []*Expr{operation(Bitcast, args[0].Type.unsigned(), args[0])}
	case "Float32frombits", "Float64frombits":
		return []*Expr{operation(Bitcast, scalars[Float32+Kind(args[0].Type.Size/8)], args[0])}
	}
	return nil
}

func (c *compiler) bitsFunction(name string, args []*Expr) []*Expr {
	word := func(n uint64) *Expr { return constant(uintType, n) }
	parts := bitsName.FindStringSubmatch(name)
	width, err := strconv.ParseUint(parts[2], 10, 64)
	if err != nil {
		width = 64
	}
	t := args[0].Type
	for i, arg := range args {
		args[i] = c.temp(convert(uintType, arg))
	}
	x := args[0]
	length := binary(Sub, word(64), apply(leadingZeros, x))
	switch parts[1] {
	case "OnesCount":
		return []*Expr{convert(intType, apply(onesCount, x))}
	case "Len":
		return []*Expr{convert(intType, length)}
	case "LeadingZeros":
		return []*Expr{convert(intType, binary(Sub, word(width), length))}
	case "TrailingZeros":
		below := convert(t, binary(And, binary(Sub, x, word(1)), complement(x)))
		return []*Expr{convert(intType, apply(onesCount, convert(uintType, below)))}
	case "RotateLeft":
		left, right := binary(And, args[1], word(width-1)), binary(And, operation(Neg, uintType, args[1]), word(width-1))
		return []*Expr{convert(t, binary(Or, binary(Shl, x, left), binary(Shr, x, right)))}
	case "Reverse", "ReverseBytes":
		for step := map[string]uint64{"Reverse": 1, "ReverseBytes": 8}[parts[1]]; step < width; step *= 2 {
			mask := word(math.MaxUint64 / (1<<step + 1))
			x = c.temp(binary(Or, binary(And, binary(Shr, x, word(step)), mask), binary(Shl, binary(And, x, mask), word(step))))
		}
		return []*Expr{convert(t, x)}
	case "Mul":
		product := binary(Mul, x, args[1])
		if width == 32 {
			return []*Expr{convert(t, binary(Shr, product, word(32))), convert(t, product)}
		}
		return []*Expr{apply(mulHigh, x, args[1]), product}
	case "Add", "Sub":
		op, y := map[string]Op{"Add": Add, "Sub": Sub}[parts[1]], args[1]
		result := c.temp(binary(op, binary(op, x, y), args[2]))
		kept := complement(result)
		if op == Sub {
			x, kept = complement(x), result
		}
		carries := binary(Or, binary(And, x, y), binary(And, binary(Or, x, y), kept))
		return []*Expr{convert(t, result), convert(t, binary(And, binary(Shr, carries, word(width-1)), word(1)))}
	}
	return nil
}
