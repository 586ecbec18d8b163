package launch

import (
	"math"
	"reflect"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// literal converts a Go number for a C type that Go has no counterpart of: an enum, or a float of 16 bits.
// It reports false for any other type or value, and otherwise says why if the number does not fit.
func literal(v reflect.Value, c *driver.Layout) (bits uint64, why string, ok bool) {
	isNumber := v.CanInt() || v.CanUint() || v.CanFloat()
	if c == nil || !isNumber {
		return 0, "", false
	}
	switch c.Shape {
	case driver.Whole: // C leaves an enum's sign open
		for _, kind := range [...]kernel.Kind{kernel.Int64, kernel.Uint64} {
			if bits, _, fits := convertNumber(v, kind, c.Size); fits && c.Size <= 8 {
				return bits, "", true
			}
		}
		return 0, misfit, true
	case driver.Half, driver.BFloat16:
		if v.Type().Size() == 2 {
			return 0, "", false // it is the bits
		}
		wide, _, _ := convertNumber(v, kernel.Float64, 8)
		fraction := 10
		if c.Shape == driver.BFloat16 {
			fraction = 7
		}
		short, fits := shortFloat(math.Float64frombits(wide), fraction)
		if !fits {
			return 0, misfit, true
		}
		return uint64(short), "", true
	}
	return 0, "", false
}

// shortFloat rounds f to the nearest float of 16 bits, of which so many are the fraction. It reports false if f is too large.
func shortFloat(f float64, fraction int) (bits uint16, fits bool) {
	exponents := 1 << (15 - fraction)
	infinity, least := (exponents-1)<<fraction, 2-exponents/2 // least is the exponent of the smallest normal number
	if math.Signbit(f) {
		bits, f = 1<<15, -f
	}
	switch {
	case math.IsNaN(f):
		return uint16(infinity | 1<<(fraction-1)), true
	case math.IsInf(f, 0):
		return bits | uint16(infinity), true
	}
	exponent := max(math.Ilogb(f), least)
	// The leading 1, and a carry out of the fraction, add to the exponent's field.
	magnitude := (exponent-least)<<fraction + int(math.RoundToEven(math.Ldexp(f, fraction-exponent)))
	return bits | uint16(magnitude), magnitude < infinity
}
