package golang

import (
	"math"

	"github.com/gpush/gpush/driver/kernel"
)

// A device's mathematical functions may be a last place away from the host's. That matters where a program expects a whole
// number, as from Log2(8) or Pow(3, 1), since converting 2.9999999999999996 gives 2. The functions here are the host's at those points.

var exactFunctions map[string]func(c *compiler, args []*kernel.Expr) *kernel.Expr

func init() {
	exactFunctions = map[string]func(*compiler, []*kernel.Expr) *kernel.Expr{
		"Pow": (*compiler).pow, "Log2": (*compiler).log2, "Log10": (*compiler).log10, "Exp2": (*compiler).exp2,
		"Cbrt": (*compiler).cbrt, "Hypot": (*compiler).hypot, "Gamma": (*compiler).gamma, "Nextafter": (*compiler).nextafter,
	}
}

func native(name string, args ...*kernel.Expr) *kernel.Expr {
	return kernel.Apply(kernel.Math(name), args...)
}

// is compares x with a constant.
func is(x *kernel.Expr, op kernel.Op, f float64) *kernel.Expr {
	return kernel.Binary(op, x, kernel.Float(x.Type, f))
}

func all(first *kernel.Expr, rest ...*kernel.Expr) *kernel.Expr {
	for _, cond := range rest {
		first = kernel.Binary(kernel.Both, first, cond)
	}
	return first
}

func isWholeIn(x *kernel.Expr, low, high float64) *kernel.Expr {
	return all(kernel.Binary(kernel.Eq, x, native("trunc", x)), is(x, kernel.Ge, low), is(x, kernel.Le, high))
}

// rounded keeps a product from being fused.
func rounded(x *kernel.Expr) *kernel.Expr { return kernel.Operation(kernel.Convert, x.Type, x) }

func reciprocal(x *kernel.Expr) *kernel.Expr {
	return kernel.Binary(kernel.Div, kernel.Float(x.Type, 1), x)
}

// cases returns the first value that build gives to finish, on whichever path a thread takes.
func (c *compiler) cases(t *kernel.Type, build func(finish func(result *kernel.Expr))) *kernel.Expr {
	result, end := c.storage("result", zero(t), mutable), &kernel.Block{}
	c.block(end, func() {
		build(func(value *kernel.Expr) {
			c.assign(result, scalar(value))
			c.exit(end)
		})
	})
	return result.expr
}

// wholePower returns x to the magnitude of y by repeated squaring, which is how the host does it, and whether nothing was rounded.
func (c *compiler) wholePower(x, y *kernel.Expr) (power, isExact *kernel.Expr) {
	word := kernel.Scalar(kernel.Uint32)
	one, none := kernel.Constant(word, 1), kernel.Constant(word, 0)
	product, square := c.hold("power", scalar(kernel.Float(x.Type, 1)), mutable), c.hold("square", scalar(x), mutable)
	rest := c.hold("rest", scalar(kernel.Operation(kernel.Truncate, word, native("fabs", y))), mutable)
	exact, loop := c.hold("exact", scalar(kernel.Truth(true)), mutable), &kernel.Block{Loop: true}
	multiply := func(v value) {
		next := c.temp(kernel.Binary(kernel.Mul, v.expr, square.expr))
		lost := native("fma", v.expr, square.expr, kernel.Operation(kernel.Neg, next.Type, next))
		c.assign(exact, scalar(all(exact.expr, is(lost, kernel.Eq, 0))))
		c.assign(v, scalar(next))
	}
	c.block(loop, func() {
		c.when(kernel.Binary(kernel.Ne, kernel.Binary(kernel.And, rest.expr, one), none), func() { multiply(product) })
		c.assign(rest, scalar(kernel.Binary(kernel.Shr, rest.expr, one)))
		c.exitUnless(kernel.Binary(kernel.Ne, rest.expr, none), loop)
		multiply(square)
	})
	return product.expr, exact.expr
}

func (c *compiler) pow(args []*kernel.Expr) *kernel.Expr {
	x, y := args[0], args[1]
	least, greatest := 0x1p-1022, math.MaxFloat64
	if x.Type.Kind == kernel.Float32 {
		least, greatest = 0x1p-126, math.MaxFloat32
	}
	return c.cases(x.Type, func(finish func(*kernel.Expr)) {
		c.when(is(y, kernel.Eq, 2), func() { finish(kernel.Binary(kernel.Mul, x, x)) })
		c.when(all(is(y, kernel.Eq, 0.5), is(x, kernel.Gt, 0)), func() { finish(native("sqrt", x)) })
		c.when(all(is(y, kernel.Eq, -0.5), is(x, kernel.Gt, 0)), func() { finish(reciprocal(native("sqrt", x))) })
		c.when(isWholeIn(y, -1024, 1024), func() {
			power, isExact := c.wholePower(x, y)
			isHosts := all(is(native("fabs", power), kernel.Ge, least), is(native("fabs", power), kernel.Le, greatest))
			if x.Type.Kind == kernel.Float32 { // the host works that out in float64
				isHosts = all(isHosts, isExact)
			}
			c.when(isHosts, func() { finish(kernel.Choice(is(y, kernel.Lt, 0), reciprocal(power), power)) })
		})
		finish(native("pow", x, y))
	})
}

func (c *compiler) log2(args []*kernel.Expr) *kernel.Expr {
	word := func(n uint64) *kernel.Expr { return kernel.Constant(uintType, n) }
	log, fraction := c.temp(native("log2", args[0])), kernel.Binary(kernel.And, kernel.Operation(kernel.Bitcast, uintType, args[0]), word(1<<52-1))
	isSubnormalPower := all(is(args[0], kernel.Lt, 0x1p-1022), kernel.Binary(kernel.Eq, native("popcount", fraction), word(1)))
	return kernel.Choice(kernel.Binary(kernel.Either, kernel.Binary(kernel.Eq, fraction, word(0)), isSubnormalPower), native("rint", log), log)
}

// log10 gives the host's value at each power of ten that float64 holds exactly, and at its reciprocal. Some of those are not whole numbers.
func (c *compiler) log10(args []*kernel.Expr) *kernel.Expr {
	const greatest = 22
	x := args[0]
	log := c.temp(native("log10", x))
	exponent := c.temp(native("rint", log))
	isNearWhole := is(native("fabs", kernel.Binary(kernel.Sub, log, exponent)), kernel.Lt, 1e-12)
	return c.cases(x.Type, func(finish func(*kernel.Expr)) {
		c.when(all(isNearWhole, is(native("fabs", exponent), kernel.Le, greatest)), func() {
			power, _ := c.wholePower(kernel.Float(x.Type, 10), exponent)
			hosts := exponent
			for n := -greatest; n <= greatest; n++ {
				if log := math.Log10(math.Pow10(n)); log != float64(n) {
					hosts = kernel.Choice(is(exponent, kernel.Eq, float64(n)), kernel.Float(x.Type, log), hosts)
				}
			}
			c.when(kernel.Binary(kernel.Eq, x, kernel.Choice(is(exponent, kernel.Lt, 0), reciprocal(power), power)), func() { finish(hosts) })
		})
		finish(log)
	})
}

func (c *compiler) exp2(args []*kernel.Expr) *kernel.Expr {
	x := args[0]
	biased := kernel.Binary(kernel.Add, kernel.Operation(kernel.Truncate, intType, x), kernel.Int(1023))
	return kernel.Choice(isWholeIn(x, -1022, 1023), kernel.Operation(kernel.Bitcast, x.Type, kernel.Binary(kernel.Shl, biased, kernel.Int(52))), native("exp2", x))
}

// cbrt relies on an exact cube root having so few digits that a float32 holds it.
func (c *compiler) cbrt(args []*kernel.Expr) *kernel.Expr {
	root := c.temp(native("cbrt", args[0]))
	short := c.temp(kernel.Conversion(root.Type, kernel.Conversion(kernel.Scalar(kernel.Float32), root)))
	cube := kernel.Binary(kernel.Mul, kernel.Binary(kernel.Mul, short, short), short)
	return kernel.Choice(kernel.Binary(kernel.Eq, cube, args[0]), short, root)
}

// hypot scales by the longer side, as the host does, and so always has the host's value.
func (c *compiler) hypot(args []*kernel.Expr) *kernel.Expr {
	x, y := c.temp(native("fabs", args[0])), c.temp(native("fabs", args[1]))
	long := c.temp(kernel.Binary(kernel.Max, x, y))
	ratio := c.temp(kernel.Binary(kernel.Div, kernel.Binary(kernel.Min, x, y), long))
	root := native("sqrt", kernel.Binary(kernel.Add, kernel.Float(x.Type, 1), rounded(kernel.Binary(kernel.Mul, ratio, ratio))))
	isInfinite := kernel.Binary(kernel.Either, is(x, kernel.Eq, math.Inf(1)), is(y, kernel.Eq, math.Inf(1)))
	return kernel.Choice(isInfinite, kernel.Float(x.Type, math.Inf(1)), kernel.Choice(is(long, kernel.Eq, 0), long, kernel.Binary(kernel.Mul, long, root)))
}

// gamma multiplies out the factorials that float64 holds exactly.
func (c *compiler) gamma(args []*kernel.Expr) *kernel.Expr {
	x := args[0]
	return c.cases(x.Type, func(finish func(*kernel.Expr)) {
		c.when(isWholeIn(x, 1, 23), func() {
			factorial := c.hold("factorial", scalar(kernel.Float(x.Type, 1)), mutable)
			c.count(c.temp(kernel.Binary(kernel.Sub, kernel.Operation(kernel.Truncate, intType, x), kernel.Int(1))), func(i *kernel.Expr) {
				factor := kernel.Conversion(x.Type, kernel.Binary(kernel.Add, i, kernel.Int(1)))
				c.assign(factorial, scalar(kernel.Binary(kernel.Mul, factorial.expr, factor)))
			})
			finish(factorial.expr)
		})
		finish(native("tgamma", x))
	})
}

// nextafter differs from C's only for two zeros.
func (*compiler) nextafter(args []*kernel.Expr) *kernel.Expr {
	return kernel.Choice(kernel.Binary(kernel.Eq, args[0], args[1]), args[0], native("nextafter", args...))
}
