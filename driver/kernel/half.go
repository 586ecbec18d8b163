package kernel

import "math"

// A Half is a format of floats of 16 bits. In the IR such a number is a struct whose one field, a uint16, has the format's name.
type Half struct {
	Name     string
	Fraction int // bits
}

// The two formats.
var (
	Float16  = &Half{"float16", 10}
	BFloat16 = &Half{"bfloat16", 7}

	halves = []*Half{Float16, BFloat16}
)

// Half returns the format of a float of 16 bits, and nil for any other type.
func (t *Type) Half() *Half {
	if len(t.Fields) != 1 || t.Fields[0].Type.Kind != Uint16 {
		return nil
	}
	for _, h := range halves {
		if h.Name == t.Fields[0].Name {
			return h
		}
	}
	return nil
}

// Infinity is the bits of +Inf.
func (h *Half) Infinity() uint16 { return 0x7fff >> h.Fraction << h.Fraction }

// leastExponent is that of the smallest normal number.
func (h *Half) leastExponent() int { return 2 - 1<<(14-h.Fraction) }

// Round returns the number nearest to f, or the even one of two. It reports false if f is finite and that is not.
func (h *Half) Round(f float64) (bits uint16, fits bool) {
	infinity, least := h.Infinity(), h.leastExponent()
	if math.Signbit(f) {
		bits, f = 1<<15, -f
	}
	switch {
	case math.IsNaN(f):
		return infinity | 1<<(h.Fraction-1), true
	case math.IsInf(f, 0):
		return bits | infinity, true
	}
	exponent := max(math.Ilogb(f), least)
	// The leading 1, and a carry out of the fraction, add to the exponent's field.
	magnitude := (exponent-least)<<h.Fraction + int(math.RoundToEven(math.Ldexp(f, h.Fraction-exponent)))
	return bits | uint16(min(magnitude, int(infinity))), magnitude < int(infinity)
}

// Value returns the number that has these bits.
func (h *Half) Value(bits uint16) float32 {
	magnitude, sign := bits&0x7fff, 1-2*float64(bits>>15)
	switch {
	case magnitude > h.Infinity():
		return float32(math.NaN())
	case magnitude == h.Infinity():
		return float32(math.Inf(int(sign)))
	}
	steps := max(int(magnitude>>h.Fraction)-1, 0) // above the least exponent
	digits := int(magnitude) - steps<<h.Fraction
	return float32(sign * math.Ldexp(float64(digits), h.leastExponent()+steps-h.Fraction))
}

// conversions returns the functions between h's bits and those of a float32.
func (h *Half) conversions() []*MathFunc {
	narrow := func(x, _ uint64) uint64 {
		bits, _ := h.Round(float64(math.Float32frombits(uint32(x))))
		return uint64(bits)
	}
	widen := func(x, _ uint64) uint64 { return uint64(math.Float32bits(h.Value(uint16(x)))) }
	return []*MathFunc{{Name: "to_" + h.Name, Arity: 1, Bits: narrow}, {Name: "from_" + h.Name, Arity: 1, Bits: widen}}
}
