package kernel

import (
	"math"
	"math/bits"
)

// A Range is the integers from Lo to Hi. The least and the greatest int64 stand for no bound at all.
type Range struct{ Lo, Hi int64 }

const (
	noLow  = math.MinInt64
	noHigh = math.MaxInt64
)

// Anything is the range of every integer.
var Anything = Range{noLow, noHigh}

var int32Range = Range{math.MinInt32, math.MaxInt32}

// Point returns the range of n alone, or as near to that as a Range can say.
func Point(n int64) Range {
	return Range{min(n, noHigh-1), max(n, noLow+1)}
}

// IsPoint reports whether r holds one integer.
func (r Range) IsPoint() bool { return r.Lo == r.Hi }

// Holds reports whether r holds all of other.
func (r Range) Holds(other Range) bool { return r.Lo <= other.Lo && other.Hi <= r.Hi }

// Hull returns the least range that holds both.
func (r Range) Hull(other Range) Range { return Range{min(r.Lo, other.Lo), max(r.Hi, other.Hi)} }

func (r Range) isBounded() bool { return r.Lo != noLow && r.Hi != noHigh }

// rangeOfType returns the values of an integer or a bool.
func rangeOfType(t *Type) Range {
	switch width := 8 * t.Size; {
	case t.Kind == Bool:
		return Range{0, 1}
	case t.IsSigned():
		return Range{-1 << (width - 1), 1<<(width-1) - 1}
	case t.Kind == Uint64:
		return Range{0, noHigh}
	default:
		return Range{0, 1<<width - 1}
	}
}

// fitsIn reports whether a value in r is sure not to wrap as a t.
func (r Range) fitsIn(t *Type) bool { return r.isBounded() && rangeOfType(t).Holds(r) }

func isFinite(n int64) bool { return n != noLow && n != noHigh }

// sum and product report false if an operand or the result is not finite.

func sum(a, b int64) (int64, bool) {
	s := a + b
	return s, isFinite(a) && isFinite(b) && isFinite(s) && (s > a) == (b > 0)
}

func product(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(abs(a)), uint64(abs(b)))
	return a * b, isFinite(a) && isFinite(b) && high == 0 && low < noHigh
}

func abs(n int64) int64 { return max(n, -n) }

// floorDivide takes a positive divisor.
func floorDivide(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return abs(a)
}

func (r Range) times(other Range) Range {
	result := Range{noHigh, noLow}
	for _, a := range [...]int64{r.Lo, r.Hi} {
		for _, b := range [...]int64{other.Lo, other.Hi} {
			corner, ok := product(a, b)
			if !ok {
				return Anything
			}
			result = result.Hull(Range{corner, corner})
		}
	}
	return result
}
