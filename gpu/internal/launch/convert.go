package launch

import (
	"math"
	"reflect"

	"github.com/gpush/gpush/driver/kernel"
)

const misfit = ", which does not fit"

// wholeNumber returns v as an int, if it is a number that one can hold exactly.
func wholeNumber(v reflect.Value) (int, bool) {
	bits, _, ok := convertNumber(v, kernel.Int64, 8)
	return int(bits), ok
}

// convertNumber returns the bits of v as another type, if it fits. Only a float parameter rounds.
func convertNumber(v reflect.Value, to kernel.Kind, size int) (bits uint64, why string, ok bool) {
	var f float64
	var negative bool
	switch {
	case v.Kind() == reflect.Bool && to == kernel.Bool:
		if v.Bool() {
			bits = 1
		}
		return bits, "", true
	case to == kernel.Bool:
		return 0, "", false
	case v.CanInt():
		bits, f, negative = uint64(v.Int()), float64(v.Int()), v.Int() < 0
		if to == kernel.Float32 {
			f = float64(float32(v.Int()))
		}
	case v.CanUint():
		if bits, f = v.Uint(), float64(v.Uint()); to == kernel.Float32 {
			f = float64(float32(v.Uint()))
		}
	case !v.CanFloat():
		return 0, "", false
	case to >= kernel.Float32:
		f = v.Float()
	default:
		if f = v.Float(); f != math.Trunc(f) || f < math.MinInt64 || f >= math.MaxUint64 {
			return 0, misfit, false
		}
		if bits, negative = uint64(f), f < 0; negative {
			bits = uint64(int64(f))
		}
	}
	switch spare := 64 - 8*size; {
	case to == kernel.Float64:
		return math.Float64bits(f), "", true
	case to == kernel.Float32:
		return uint64(math.Float32bits(float32(f))), misfit, math.IsInf(f, 0) || !math.IsInf(float64(float32(f)), 0)
	case to <= kernel.Int64:
		return bits, misfit, int64(bits) == int64(bits)<<spare>>spare && int64(bits) < 0 == negative
	default:
		return bits, misfit, !negative && bits == bits<<spare>>spare
	}
}
