package cpu

import (
	"math"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// An operation computes out from x and y for some threads.
type operation func(active lanes, x, y, out vector)

// each is for the rarer operations, where a call for each thread does not matter.
func each(f func(x, y uint64) uint64) operation {
	return func(active lanes, x, y, out vector) {
		for _, l := range active {
			out[l] = f(x[l], y[l])
		}
	}
}

func binaryOp(op kernel.Op, t *kernel.Type) operation {
	switch t.Kind {
	case kernel.Int8:
		return integerOp[int8](op)
	case kernel.Int16:
		return integerOp[int16](op)
	case kernel.Int32:
		return integerOp[int32](op)
	case kernel.Int64:
		return integerOp[int64](op)
	case kernel.Uint8:
		return integerOp[uint8](op)
	case kernel.Uint16:
		return integerOp[uint16](op)
	case kernel.Uint32:
		return integerOp[uint32](op)
	case kernel.Float32:
		return numberOp[float32](op)
	case kernel.Float64:
		return numberOp[float64](op)
	}
	return integerOp[uint64](op)
}

type integer interface{ word | int64 }

type number interface{ integer | float32 | float64 }

// get reads the low bytes of a lane: gpush runs only on little-endian machines.
func get[T number](v vector, l int32) T { return *(*T)(unsafe.Pointer(&v[l])) }

func put[T number](v vector, l int32, value T) {
	if half := T(1) / 2; half == 0 { // an integer; the compiler decides this
		v[l] = uint64(value)
	} else if unsafe.Sizeof(value) == 4 {
		v[l] = bitsOf32(float32(value))
	} else {
		v[l] = math.Float64bits(float64(value))
	}
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func numberOp[T number](op kernel.Op) operation {
	switch op {
	case kernel.Add:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, get[T](x, l)+get[T](y, l))
			}
		}
	case kernel.Sub:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, get[T](x, l)-get[T](y, l))
			}
		}
	case kernel.Mul:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, get[T](x, l)*get[T](y, l))
			}
		}
	case kernel.Div:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, get[T](x, l)/get[T](y, l))
			}
		}
	case kernel.Min:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, min(get[T](x, l), get[T](y, l)))
			}
		}
	case kernel.Max:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				put(out, l, max(get[T](x, l), get[T](y, l)))
			}
		}
	case kernel.Eq, kernel.Ne:
		flip := truth(op == kernel.Ne)
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = truth(get[T](x, l) == get[T](y, l)) ^ flip
			}
		}
	case kernel.Lt:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = truth(get[T](x, l) < get[T](y, l))
			}
		}
	case kernel.Le:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = truth(get[T](x, l) <= get[T](y, l))
			}
		}
	}
	mirrored := numberOp[T](map[kernel.Op]kernel.Op{kernel.Gt: kernel.Lt, kernel.Ge: kernel.Le}[op])
	return func(active lanes, x, y, out vector) { mirrored(active, y, x, out) }
}

// integerOp cannot panic: a Select evaluates both of its choices here, and Go defines all but division by zero.
func integerOp[T integer](op kernel.Op) operation {
	switch op {
	case kernel.Div:
		return each(func(x, y uint64) uint64 { return uint64(T(x) / T(y|truth(T(y) == 0))) })
	case kernel.Rem:
		return each(func(x, y uint64) uint64 { return uint64(T(x) % T(y|truth(T(y) == 0))) })
	case kernel.And, kernel.Both:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = x[l] & y[l]
			}
		}
	case kernel.Or, kernel.Either:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = x[l] | y[l]
			}
		}
	case kernel.Xor:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = x[l] ^ y[l]
			}
		}
	case kernel.Shl:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = uint64(T(x[l]) << y[l])
			}
		}
	case kernel.Shr:
		return func(active lanes, x, y, out vector) {
			for _, l := range active {
				out[l] = uint64(T(x[l]) >> y[l])
			}
		}
	}
	return numberOp[T](op)
}

func unaryOp(e *kernel.Expr) operation {
	from, to := e.Args[0].Type, e.Type
	switch {
	case e.Op == kernel.Not:
		return flip(1)
	case e.Op == kernel.Neg && to.IsFloat():
		return flip(1 << (8*to.Size - 1))
	case e.Op == kernel.Neg:
		return each(func(x, _ uint64) uint64 { return to.Wrap(-x) })
	case e.Op == kernel.Bitcast && to.IsInteger():
		return conversion[uint64](to)
	case e.Op == kernel.Bitcast:
		return each(func(x, _ uint64) uint64 { return to.Wrap(x) })
	case from.Kind == kernel.Float32:
		return conversion[float32](to)
	case from.Kind == kernel.Float64:
		return conversion[float64](to)
	case from.IsSigned():
		return conversion[int64](to)
	}
	return conversion[uint64](to)
}

func flip(bits uint64) operation {
	return func(active lanes, x, _, out vector) {
		for _, l := range active {
			out[l] = x[l] ^ bits
		}
	}
}

func conversion[From number](to *kernel.Type) operation {
	if op := map[kernel.Kind]operation{
		kernel.Int8: convert[From, int8], kernel.Int16: convert[From, int16], kernel.Int32: convert[From, int32], kernel.Int64: convert[From, int64],
		kernel.Uint8: convert[From, uint8], kernel.Uint16: convert[From, uint16], kernel.Uint32: convert[From, uint32],
		kernel.Float32: convert[From, float32], kernel.Float64: convert[From, float64],
	}[to.Kind]; op != nil {
		return op
	}
	return convert[From, uint64]
}

func convert[From, To number](active lanes, x, _, out vector) {
	for _, l := range active {
		put(out, l, To(get[From](x, l)))
	}
}
