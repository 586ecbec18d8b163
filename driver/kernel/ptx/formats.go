package ptx

import (
	"math"
	"math/big"
)

// A format is a kind of floating-point number. A register holds one, or if it is paired, two of 16 bits.
type format struct {
	exponent, fraction int // in bits
	isPaired           bool
}

var (
	binary32 = &format{exponent: 8, fraction: 23}
	binary64 = &format{exponent: 11, fraction: 52}
	formats  = map[string]*format{
		"f32": binary32, "f64": binary64, "f16": {5, 10, false}, "bf16": {8, 7, false}, "f16x2": {5, 10, true}, "bf16x2": {8, 7, true},
	}
)

type rounding int

const (
	nearest rounding = iota
	toZero
	down
	up
)

var roundings = map[string]rounding{"rn": nearest, "rz": toZero, "rm": down, "rp": up, "rni": nearest, "rzi": toZero, "rmi": down, "rpi": up}

// whole rounds to an integer.
func (r rounding) whole(x float64) float64 {
	switch r {
	case toZero:
		return math.Trunc(x)
	case down:
		return math.Floor(x)
	case up:
		return math.Ceil(x)
	}
	return math.RoundToEven(x)
}

// step says which way to move from the nearest result, given the sign of the exact one less that: up, down or not at all.
func (r rounding) step(isNegative bool, excess int) int {
	goesUp, goesDown := r == up || r == toZero && isNegative, r == down || r == toZero && !isNegative
	if excess > 0 && goesUp || excess < 0 && goesDown {
		return excess
	}
	return 0
}

func (f *format) signBit() uint64 { return 1 << (f.exponent + f.fraction) }
func (f *format) bias() int       { return 1<<(f.exponent-1) - 1 }

// leastNormal is the size below which numbers are subnormal.
func (f *format) leastNormal() float64 { return math.Ldexp(1, 1-f.bias()) }

func (f *format) decode(bits uint64) float64 {
	switch f {
	case binary32:
		return float64(math.Float32frombits(uint32(bits)))
	case binary64:
		return math.Float64frombits(bits)
	}
	exponent, fraction := bits>>f.fraction&ones(f.exponent), bits&ones(f.fraction)
	size := math.Ldexp(float64(fraction|min(exponent, 1)<<f.fraction), int(max(exponent, 1))-f.bias()-f.fraction)
	if exponent == ones(f.exponent) {
		if size = math.Inf(1); fraction != 0 {
			return math.NaN()
		}
	}
	if bits&f.signBit() != 0 {
		return -size
	}
	return size
}

func (f *format) encode(x float64, r rounding) uint64 {
	switch {
	case f == binary64:
		return math.Float64bits(x)
	case math.IsNaN(x):
		return f.signBit() - 1
	}
	bits := f.nearest(x)
	if r == nearest {
		return bits
	}
	rounded, isNegative := f.decode(bits), math.Signbit(x)
	step := r.step(isNegative, int(truth(x > rounded))-int(truth(x < rounded)))
	if isNegative {
		step = -step
	}
	return bits + uint64(step)
}

func (f *format) nearest(x float64) uint64 {
	if f == binary32 {
		return uint64(math.Float32bits(float32(x)))
	}
	sign, size, infinity := choose(math.Signbit(x), f.signBit(), 0), math.Abs(x), ones(f.exponent)<<f.fraction
	if math.IsInf(x, 0) {
		return sign | infinity
	}
	exponent := max(math.Ilogb(size), 1-f.bias())
	units := uint64(math.RoundToEven(math.Ldexp(size, f.fraction-exponent))) // its leading 1 adds to the exponent
	return sign | min(uint64(exponent+f.bias()-1)<<f.fraction+units, infinity)
}

// oddSum is a + b, rounded to odd, so that rounding it again to a narrower format gives what rounding once would.
func oddSum(a, b float64, r rounding) float64 {
	sum := a + b
	if sum == 0 && r == down {
		return -(-a - b) // the zero that opposites make is negative
	}
	part := sum - a
	lost := (a - (sum - part)) + (b - part)
	if lost != 0 && !math.IsNaN(lost) && math.Float64bits(sum)&1 == 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}

// exactBits is enough for any sum of a float64 and a product of two.
const exactBits = 4400

// directed rounds an operation on float64 values in a direction, given its nearest result.
func directed(op string, r rounding, result, a, b, c float64) float64 {
	isFinite := func(x float64) bool { return x-x == 0 }
	if !isFinite(a) || !isFinite(b) || !isFinite(c) || math.IsNaN(result) || op == "div" && b == 0 {
		return result
	}
	exact := func(x float64) *big.Float { return new(big.Float).SetPrec(exactBits).SetFloat64(x) }
	value := exact(a)
	switch op {
	case "fma":
		if value.Mul(value, exact(b)).Add(value, exact(c)); value.Sign() == 0 && r == down {
			return -math.FMA(-a, b, -c)
		}
	case "mul":
		value.Mul(value, exact(b))
	case "div":
		value.Quo(value, exact(b))
	}
	excess := value.Cmp(exact(result))
	if square := exact(result); op == "sqrt" {
		excess = value.Cmp(square.Mul(square, square))
	}
	if step := r.step(math.Signbit(result), excess); step != 0 {
		return math.Nextafter(result, math.Inf(step))
	}
	return result
}
