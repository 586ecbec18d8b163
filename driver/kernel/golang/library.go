package golang

import (
	"go/types"
	"math"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

// mathNames gives the C names of the functions of packages math and gpu that a device has as they are.
var mathNames = map[string]string{
	"Abs": "fabs", "Sqrt": "sqrt", "Exp": "exp", "Expm1": "expm1", "Log": "log", "Log1p": "log1p",
	"Sin": "sin", "Cos": "cos", "Tan": "tan", "Asin": "asin", "Acos": "acos", "Atan": "atan", "Atan2": "atan2",
	"Sinh": "sinh", "Cosh": "cosh", "Tanh": "tanh", "Asinh": "asinh", "Acosh": "acosh", "Atanh": "atanh", "Erf": "erf", "Erfc": "erfc",
	"Floor": "floor", "Ceil": "ceil", "Trunc": "trunc", "Round": "round", "RoundToEven": "rint",
	"Mod": "fmod", "Remainder": "remainder", "Copysign": "copysign", "FMA": "fma",
}

var (
	atomics = map[string]kernel.AtomicOp{
		"AtomicAdd": kernel.AtomicAdd, "AtomicMin": kernel.AtomicMin, "AtomicMax": kernel.AtomicMax, "AtomicSwap": kernel.AtomicSwap, "AtomicCAS": kernel.AtomicCAS,
		"AtomicAnd": kernel.AtomicAnd, "AtomicOr": kernel.AtomicOr, "AtomicXor": kernel.AtomicXor,
	}
	warpOps = map[string]kernel.WarpOp{"ShuffleDown": kernel.ShuffleDown, "ShuffleXor": kernel.ShuffleXor, "Ballot": kernel.Ballot}
)

// IsLibrary reports whether the compiler, and not fn's source, says what fn does.
func IsLibrary(fn *types.Func) bool {
	if fn.Pkg() == nil {
		return false
	}
	switch fn.Pkg().Path() {
	case "math", "math/bits", "math/cmplx":
		return true
	case GPUPath:
		if isHalfConversion(fn) {
			return true
		}
		if recv := fn.Signature().Recv(); recv != nil {
			return fn.Name() == "Sync" && isThread(recv.Type())
		}
		name := fn.Name()
		return mathNames[name] != "" || exactFunctions[name] != nil || derived[name] != nil || atomics[name] != "" || warpOps[name] != ""
	}
	return false
}

func (c *compiler) library(fn *types.Func, args []value) []value {
	exprs := make([]*kernel.Expr, len(args))
	for i, arg := range args {
		exprs[i] = arg.expr
	}
	var results []*kernel.Expr
	switch name, path := fn.Name(), fn.Pkg().Path(); {
	case path == "math/cmplx":
		if values := c.cmplxFunction(name, args); values != nil {
			return values
		}
	case path == GPUPath && isHalfConversion(fn):
		return []value{c.convertHalf(fn, args[0])}
	case path == GPUPath && derived[name] != nil:
		results = []*kernel.Expr{derived[name](c, exprs)}
	case path == "math/bits":
		results = c.bitsFunction(name, exprs)
	case mathNames[name] != "":
		return []value{{typ: args[0].typ, expr: native(mathNames[name], exprs...)}}
	case exactFunctions[name] != nil:
		for i, arg := range exprs {
			exprs[i] = c.temp(arg)
		}
		return []value{{typ: args[0].typ, expr: exactFunctions[name](c, exprs)}}
	case path == "math":
		results = c.mathFunction(name, exprs)
	case name == "Sync":
		c.emit(&kernel.Barrier{Pos: c.place()})
		return nil
	case atomics[name] != "":
		exprs[0] = kernel.AddressOf(c.indirect(args[0]).expr)
		old := c.fixedVar("old", args[1].typ)
		c.emit(&kernel.Atomic{Op: atomics[name], Result: old, Args: exprs, Pos: c.place()})
		results = []*kernel.Expr{kernel.Use(old)}
	default:
		result := c.fixedVar("t", kernel.Scalar(kernel.Uint32))
		if name != "Ballot" {
			result.Type = args[1].typ
		}
		c.emit(&kernel.Warp{Op: warpOps[name], Result: result, Args: exprs[1:], Pos: c.place()})
		results = []*kernel.Expr{kernel.Use(result)}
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

func (c *compiler) mathFunction(name string, args []*kernel.Expr) []*kernel.Expr {
	float := func(f float64) *kernel.Expr {
		return kernel.Constant(kernel.Scalar(kernel.Float64), math.Float64bits(f))
	}
	for i, arg := range args {
		args[i] = c.simple(arg)
	}
	switch name {
	case "NaN":
		return []*kernel.Expr{float(math.NaN())}
	case "Inf":
		return []*kernel.Expr{kernel.Choice(kernel.Binary(kernel.Ge, args[0], kernel.Int(0)), float(math.Inf(1)), float(math.Inf(-1)))}
	case "IsNaN":
		return []*kernel.Expr{kernel.Binary(kernel.Ne, args[0], args[0])}
	case "IsInf":
		is := func(side kernel.Op, sign int) *kernel.Expr {
			return kernel.Binary(kernel.Both, kernel.Binary(side, args[1], kernel.Int(0)), kernel.Binary(kernel.Eq, args[0], float(math.Inf(sign))))
		}
		return []*kernel.Expr{kernel.Binary(kernel.Either, is(kernel.Ge, 1), is(kernel.Le, -1))}
	case "Signbit":
		return []*kernel.Expr{kernel.Binary(kernel.Lt, kernel.Operation(kernel.Bitcast, intType, args[0]), kernel.Int(0))}
	case "Min", "Max": // unlike the built-ins, an infinity beats a NaN
		edge := float(math.Inf(map[string]int{"Min": -1, "Max": 1}[name]))
		return []*kernel.Expr{kernel.Choice(kernel.Binary(kernel.Either, kernel.Binary(kernel.Eq, args[0], edge), kernel.Binary(kernel.Eq, args[1], edge)), edge, kernel.Binary(map[string]kernel.Op{"Min": kernel.Min, "Max": kernel.Max}[name], args[0], args[1]))}
	case "Dim":
		difference := c.temp(kernel.Binary(kernel.Sub, args[0], args[1]))
		return []*kernel.Expr{kernel.Choice(kernel.Binary(kernel.Le, difference, float(0)), float(0), difference)}
	case "Sincos":
		return []*kernel.Expr{native("sin", args[0]), native("cos", args[0])}
	case "Modf":
		whole := c.temp(native("trunc", args[0]))
		return []*kernel.Expr{whole, native("copysign", kernel.Binary(kernel.Sub, args[0], whole), args[0])}
	case "Float32bits", "Float64bits":
		return []*kernel.Expr{kernel.Operation(kernel.Bitcast, kernel.Unsigned(args[0].Type.Size), args[0])}
	case "Float32frombits", "Float64frombits":
		return []*kernel.Expr{kernel.Operation(kernel.Bitcast, kernel.Scalar(kernel.Float32+kernel.Kind(args[0].Type.Size/8)), args[0])}
	}
	return nil
}

func (c *compiler) bitsFunction(name string, args []*kernel.Expr) []*kernel.Expr {
	word := func(n uint64) *kernel.Expr { return kernel.Constant(uintType, n) }
	family := strings.TrimRight(name, "0123456789")
	width, err := strconv.ParseUint(name[len(family):], 10, 64)
	if err != nil {
		width = 64
	}
	t := args[0].Type
	for i, arg := range args {
		args[i] = c.temp(kernel.Conversion(uintType, arg))
	}
	x := args[0]
	length := kernel.Binary(kernel.Sub, word(64), native("clz", x))
	switch family {
	case "OnesCount":
		return []*kernel.Expr{kernel.Conversion(intType, native("popcount", x))}
	case "Len":
		return []*kernel.Expr{kernel.Conversion(intType, length)}
	case "LeadingZeros":
		return []*kernel.Expr{kernel.Conversion(intType, kernel.Binary(kernel.Sub, word(width), length))}
	case "TrailingZeros":
		below := kernel.Conversion(t, kernel.Binary(kernel.And, kernel.Binary(kernel.Sub, x, word(1)), complement(x)))
		return []*kernel.Expr{kernel.Conversion(intType, native("popcount", kernel.Conversion(uintType, below)))}
	case "RotateLeft":
		left, right := kernel.Binary(kernel.And, args[1], word(width-1)), kernel.Binary(kernel.And, kernel.Operation(kernel.Neg, uintType, args[1]), word(width-1))
		return []*kernel.Expr{kernel.Conversion(t, kernel.Binary(kernel.Or, kernel.Binary(kernel.Shl, x, left), kernel.Binary(kernel.Shr, x, right)))}
	case "Reverse", "ReverseBytes":
		for step := map[string]uint64{"Reverse": 1, "ReverseBytes": 8}[family]; step < width; step *= 2 {
			mask := word(math.MaxUint64 / (1<<step + 1))
			x = c.temp(kernel.Binary(kernel.Or, kernel.Binary(kernel.And, kernel.Binary(kernel.Shr, x, word(step)), mask), kernel.Binary(kernel.Shl, kernel.Binary(kernel.And, x, mask), word(step))))
		}
		return []*kernel.Expr{kernel.Conversion(t, x)}
	case "Mul":
		product := kernel.Binary(kernel.Mul, x, args[1])
		if width == 32 {
			return []*kernel.Expr{kernel.Conversion(t, kernel.Binary(kernel.Shr, product, word(32))), kernel.Conversion(t, product)}
		}
		return []*kernel.Expr{native("mul_hi", x, args[1]), product}
	case "Add", "Sub":
		op, y := map[string]kernel.Op{"Add": kernel.Add, "Sub": kernel.Sub}[family], args[1]
		result := c.temp(kernel.Binary(op, kernel.Binary(op, x, y), args[2]))
		kept := complement(result)
		if op == kernel.Sub {
			x, kept = complement(x), result
		}
		carries := kernel.Binary(kernel.Or, kernel.Binary(kernel.And, x, y), kernel.Binary(kernel.And, kernel.Binary(kernel.Or, x, y), kept))
		return []*kernel.Expr{kernel.Conversion(t, result), kernel.Conversion(t, kernel.Binary(kernel.And, kernel.Binary(kernel.Shr, carries, word(width-1)), word(1)))}
	}
	return nil
}
