package kernel

import "math"

// convertAsHost spells out what converting a float to an integer gives when the value does not fit. Go leaves that to the
// processor and C leaves it undefined, so this pass asks the processor that it is running on.
func convertAsHost(l *lowering) {
	rewriteExprs(l.Body.Body, func(e *Expr) *Expr {
		if e.Op != Convert || !e.Type.IsInteger() || !e.Args[0].Type.IsFloat() {
			return e
		}
		return floatToInteger(e.Type, e.Args[0])
	})
}

// onHost converts at run time, as the host's code does.
//
//go:noinline
func onHost(to Kind, f float64) uint64 {
	switch to {
	case Int32:
		return uint64(int32(f))
	case Uint32:
		return uint64(uint32(f))
	case Int64:
		return uint64(int64(f))
	}
	return uint64(f)
}

func floatToInteger(t *Type, x *Expr) *Expr {
	wrapsNegatives := onHost(t.Kind, -2) != 0 // as amd64 does, which has no unsigned conversions
	switch {
	case t.Size < 4:
		return Conversion(t, floatToInteger(Scalar(Int32), x))
	case t.Kind == Uint32 && wrapsNegatives:
		return Conversion(t, floatToInteger(Scalar(Int64), x))
	}
	float := func(f float64) *Expr { return Float(x.Type, f) }
	result := func(f float64) *Expr { return Constant(t, onHost(t.Kind, f)) }
	limit := math.Ldexp(1, 8*t.Size)
	fits := Binary(Both, Binary(Gt, x, float(-1)), Binary(Lt, x, float(limit)))
	if t.IsSigned() {
		fits = Binary(Lt, Apply(Math("fabs"), x), float(limit/2))
	}
	tooHigh, tooLow, otherwise := result(math.Inf(1)), result(math.Inf(-1)), result(math.NaN())
	if !t.IsSigned() && wrapsNegatives {
		tooLow = Conversion(t, floatToInteger(Scalar(Int64), x))
	}
	isSame := func(a, b *Expr) bool { return a.Op == Const && b.Op == Const && a.Bits == b.Bits }
	if !isSame(tooLow, otherwise) {
		otherwise = Choice(Binary(Lt, x, float(0)), tooLow, otherwise)
	}
	if !isSame(tooHigh, otherwise) {
		otherwise = Choice(Binary(Gt, x, float(0)), tooHigh, otherwise)
	}
	return Choice(fits, Operation(Truncate, t, x), otherwise)
}
