package randprog

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const orderPrelude = `package main
import ("fmt"; "math"; "math/bits")
var _, _ = math.Abs, bits.Len
type Box struct{ v int }
func (b Box) plus(n int) int { return b.v + n }
func (b *Box) grow() int     { b.v += 11; return b.v & 3 }
func weigh(a, b int) int     { return 3*a + b }
func toInt(holds bool) int   { if holds { return 1 }; return 0 }
`

// orderState declares what the expressions read, and a function that changes all of it.
const orderState = `x, f, box, row := 2, 4.0, Box{5}, [4]int{1, 2, 3, 4}
window := row[1:]
bump := func() int { x += 3; f *= 4; box.v++; row[1] += 7; row[2] -= 2; window = row[x&1:]; return x & 1 }
_ = bump
`

// Order returns count functions whose results depend on the order in which the calls and the other parts of a statement are evaluated.
// The program prints the result of each. The script prints the same from the host and from a device, unless those differ.
func Order(first uint64, count int) (script, program string) {
	var functions, onHost, onBoth strings.Builder
	for seed := first; seed < first+uint64(count); seed++ {
		g := ordering{rand.New(rand.NewPCG(seed, 5))}
		fmt.Fprintf(&functions, "func order%d() int {\n%s%s\nreturn x + 5*box.v + 7*row[0] + 11*row[1] + 13*row[2] + 17*row[3] + len(window) + int(f)\n}\n", seed, orderState, g.statement())
		fmt.Fprintf(&onHost, "fmt.Println(\"seed\", %d, order%[1]d(), order%[1]d())\n", seed)
		fmt.Fprintf(&onBoth, "gpu.Map(out, order%d); fmt.Println(\"seed\", %[1]d, order%[1]d(), out.At(0))\n", seed)
	}
	start := orderPrelude + functions.String() + "func main() {\n"
	return start + "out := gpu.Zeros[int](1)\n" + onBoth.String() + "}\n", start + onHost.String() + "}\n"
}

type ordering struct{ *rand.Rand }

func (g ordering) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g ordering) statement() string {
	a, b := g.expr(2), g.expr(2)
	return g.pick(
		"x = "+a+" + 3*"+b, "x += "+a, "row["+a+"&3] = "+b, "row["+a+"&3] += "+b, "window["+a+"&1] = "+b, "x, box.v = "+a+", "+b,
		"y, z := "+a+", "+b+"; x = weigh(y, z)", "if "+a+" < "+b+" { x = -1 }", "box = Box{"+a+" - "+b+"}", "row = [4]int{"+a+", "+b+", x, bump()}",
	)
}

func (g ordering) expr(depth int) string {
	if depth == 0 {
		return g.pick("x", "x", "bump()", "bump()", "box.v", "box.grow()", "row[1]", "window[0]", "len(window)", "cap(window)", "int(f)", "int(math.Sqrt(f))")
	}
	a, b := g.expr(depth-1), g.expr(depth-1)
	return fmt.Sprintf(g.pick(
		"(%s + 2*%s)", "(%s - %s)", "(%s * %s)", "(%s / (%s | 1))", "(%s << (%s & 3))", "weigh(%s, %s)", "min(%s, %s)", "(box.plus(%s) + %s)",
		"(row[%s&3] + %s)", "(window[%s&1] + %s)", "(bits.OnesCount(uint(%s)) + %s)", "(int(int32(%s)) + %s)", "(len(window[%s&1:]) + %s)",
		"toInt(%s > 3 && %s > 1)", "(toInt(x > 2 || %s > 1) + %s)", "(Box{%s}.v + %s)",
	), a, b)
}
