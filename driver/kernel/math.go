package kernel

import (
	"math"
	"math/bits"
)

// A MathFunc is a mathematical function that every device has.
type MathFunc struct {
	Name  string                        // in C, for a double
	Arity int                           // its arguments and its result have one type
	Float func(x, y, z float64) float64 // how the host computes it
	Bits  func(x, y uint64) uint64      // likewise, for a function of 64-bit words
}

var mathFuncs = func() map[string]*MathFunc {
	all := map[string]*MathFunc{}
	for name, f := range map[string]func(float64) float64{
		"fabs": math.Abs, "sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "exp2": math.Exp2, "expm1": math.Expm1,
		"log": math.Log, "log2": math.Log2, "log10": math.Log10, "log1p": math.Log1p,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"erf": math.Erf, "erfc": math.Erfc, "tgamma": math.Gamma,
		"floor": math.Floor, "ceil": math.Ceil, "trunc": math.Trunc, "round": math.Round, "rint": math.RoundToEven,
	} {
		all[name] = &MathFunc{Name: name, Arity: 1, Float: func(x, _, _ float64) float64 { return f(x) }}
	}
	for name, f := range map[string]func(x, y float64) float64{
		"pow": math.Pow, "atan2": math.Atan2, "fmod": math.Mod, "remainder": math.Remainder, "copysign": math.Copysign, "nextafter": math.Nextafter,
	} {
		all[name] = &MathFunc{Name: name, Arity: 2, Float: func(x, y, _ float64) float64 { return f(x, y) }}
	}
	for _, f := range []*MathFunc{
		{Name: "fma", Arity: 3, Float: math.FMA},
		{Name: "popcount", Arity: 1, Bits: func(x, _ uint64) uint64 { return uint64(bits.OnesCount64(x)) }},
		{Name: "clz", Arity: 1, Bits: func(x, _ uint64) uint64 { return uint64(bits.LeadingZeros64(x)) }},
		{Name: "mul_hi", Arity: 2, Bits: func(x, y uint64) uint64 { high, _ := bits.Mul64(x, y); return high }},
	} {
		all[f.Name] = f
	}
	for _, h := range halves {
		for _, f := range h.conversions() {
			all[f.Name] = f
		}
	}
	return all
}()

// Math returns the function that OpenCL C calls name, or nil.
func Math(name string) *MathFunc { return mathFuncs[name] }

// FMA32 is x*y + z, rounded once.
func FMA32(x, y, z float32) float32 {
	product := float64(x) * float64(y) // exact
	sum := product + float64(z)
	// Rounding twice goes wrong only if the first rounding lands midway between two float32 values, which have 29 bits fewer.
	if math.Float64bits(sum)&(1<<28-1) != 0 {
		return float32(sum)
	}
	// Rounding an inexact sum to odd keeps the second rounding from going the wrong way.
	part := sum - product
	lost := (product - (sum - part)) + (float64(z) - part)
	if lost != 0 && !math.IsNaN(lost) {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}

// SplitMixStride is what the state of the generator SplitMix64 grows by.
const SplitMixStride = 0x9e3779b97f4a7c15

// SplitMix is that generator's output function. Each step is (x ^ x>>Shift) * Factor.
var SplitMix = []struct{ Shift, Factor uint64 }{{30, 0xbf58476d1ce4e5b9}, {27, 0x94d049bb133111eb}, {31, 1}}
