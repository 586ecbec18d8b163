package golang

import "github.com/gpush/gpush/driver/kernel"

// derived are the functions of package gpu that are written in terms of others. A thread among the arguments is nil.
var derived map[string]func(c *compiler, args []*kernel.Expr) *kernel.Expr

func init() {
	derived = map[string]func(*compiler, []*kernel.Expr) *kernel.Expr{
		"Rsqrt":   func(_ *compiler, args []*kernel.Expr) *kernel.Expr { return reciprocal(native("sqrt", args[0])) },
		"Random":  (*compiler).random,
		"Shuffle": func(c *compiler, args []*kernel.Expr) *kernel.Expr { return c.shuffle(args[1], args[2]) },
		"ShuffleUp": func(c *compiler, args []*kernel.Expr) *kernel.Expr {
			by := c.temp(args[2])
			return c.shuffle(args[1], kernel.Choice(kernel.Binary(kernel.Lt, by, kernel.Int(0)), ownLane(), minus(ownLane(), by)))
		},
	}
}

func (c *compiler) random(args []*kernel.Expr) *kernel.Expr {
	word := func(n uint64) *kernel.Expr { return kernel.Constant(uintType, n) }
	mix := func(x *kernel.Expr) *kernel.Expr {
		for _, step := range kernel.SplitMix {
			x = c.temp(x)
			x = kernel.Binary(kernel.Mul, kernel.Binary(kernel.Xor, x, kernel.Binary(kernel.Shr, x, word(step.Shift))), word(step.Factor))
		}
		return x
	}
	seed, i, stride := kernel.Conversion(uintType, args[0]), kernel.Conversion(uintType, args[1]), word(kernel.SplitMixStride)
	return mix(plus(mix(plus(seed, stride)), kernel.Binary(kernel.Mul, i, stride)))
}

func ownLane() *kernel.Expr {
	index := kernel.Axis(kernel.ThreadIdx, 2)
	for _, axis := range []int{1, 0} {
		index = plus(kernel.Binary(kernel.Mul, index, kernel.Axis(kernel.BlockDim, axis)), kernel.Axis(kernel.ThreadIdx, axis))
	}
	return kernel.Binary(kernel.And, index, kernel.Int(31))
}

// shuffle reads any lane by a mask of the thread's own. For a lane outside the warp, that mask names none either.
func (c *compiler) shuffle(v, lane *kernel.Expr) *kernel.Expr {
	result := c.fixedVar("t", v.Type)
	c.emit(&kernel.Warp{Op: kernel.ShuffleXor, Result: result, Args: []*kernel.Expr{v, kernel.Binary(kernel.Xor, ownLane(), lane)}, Pos: c.place()})
	return kernel.Use(result)
}
