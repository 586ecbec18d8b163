package kernel

import (
	"math"
	"testing"
)

// Every finite float of 16 bits must come back as itself, and the point halfway to the next as whichever of the two is even.
func TestShortFloats(t *testing.T) {
	for format, bias := range map[*Half]int{Float16: 15, BFloat16: 127} {
		fraction := format.Fraction
		value := func(bits int) float64 {
			exponent, digits := bits>>fraction, bits&(1<<fraction-1)
			if exponent > 0 {
				digits += 1 << fraction
			}
			return math.Ldexp(float64(digits), max(exponent, 1)-bias-fraction)
		}
		infinity := (2*bias + 1) << fraction
		for bits := range infinity {
			if got := format.Value(uint16(bits) | 1<<15); float64(got) != -value(bits) {
				t.Fatalf("%s %#x is %v, want %v", format.Name, bits, -got, value(bits))
			}
			half := (value(bits) + value(bits+1)) / 2
			for f, want := range map[float64]int{-value(bits): bits | 1<<15, half: bits + bits%2, math.Nextafter(half, 0): bits, math.Nextafter(half, 2*half): bits + 1} {
				if got, fits := format.Round(f); int(got) != want || fits != (want != infinity) {
					t.Fatalf("%v with %d bits of fraction: %#x, %v; want %#x", f, fraction, got, fits, want)
				}
			}
		}
		if _, fits := format.Round(1e300); fits {
			t.Error("1e300 fits")
		}
	}
}
