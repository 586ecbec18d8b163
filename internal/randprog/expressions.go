// Package randprog writes random, well-typed Go whose output the language fixes,
// for comparing gpush with the Go compiler.
package randprog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	integers = strings.Fields("int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 Level")
	floats   = []string{"float32", "float64"}
	numbers  = slices.Concat(integers, floats)
	scalars  = append(slices.Clone(numbers), "bool")
)

// declarations are what every program may use, on the host and on a device.
const declarations = `
type Level int16
type Inner struct {
	lo uint8
	Hi int64
}
type Pair struct {
	A int32
	b float64
	Inner
	row [3]uint16
}

func (p Pair) Weight() int64     { return int64(p.A)*3 + p.Hi + int64(p.row[1]) }
func (p *Pair) Shift(by int32)   { p.A += by; p.row[0], p.row[2] = p.row[2], p.row[0]+uint16(by) }
func (in *Inner) Bump()          { in.lo++; in.Hi ^= int64(in.lo) }
func (l Level) Weight() int64    { return int64(l) * 2 }
func pick[T any](c bool, a, b T) T { if c { return a }; return b }
func swap[T any](a, b *T)        { *a, *b = *b, *a }
func divmod(a, b int32) (q, r int32) {
	if b == 0 {
		return
	}
	return a / b, a % b
}
func tame(f float64) float64 {
	if f > -1e4 && f < 1e4 {
		return f
	}
	return 0
}
func bitsOf(f float64) uint64 {
	if f != f {
		return 1
	}
	return math.Float64bits(f)
}
func steps(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i*3); i++ {
		}
	}
}
`

type variable struct {
	name, typ string
	readOnly  bool
}

type generator struct {
	*rand.Rand
	out    strings.Builder
	device bool
	scope  []variable
	names  int
	loops  []string // labels
	budget int
}

func choose[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

func (g *generator) fresh(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) variable(typ string, toWrite bool) string {
	var names []string
	for _, v := range g.scope {
		if v.typ == typ && (!toWrite || !v.readOnly) {
			names = append(names, v.name)
		}
	}
	return choose(g, names...)
}

func (g *generator) index(length, depth int) string {
	return fmt.Sprintf("uint8(%s) %% %d", g.expr(choose(g, integers...), depth-1), length)
}

// place returns something of type typ that can be assigned.
func (g *generator) place(typ string, toWrite bool, depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		switch typ {
		case "Pair":
			return choose(g, "pairs["+g.index(2, depth)+"]", "(*pointer)")
		case "int32", "float64", "uint8", "int64":
			field := map[string]string{"int32": "A", "float64": "b", "uint8": "lo", "int64": "Inner.Hi"}[typ]
			return g.place("Pair", toWrite, depth-1) + "." + field
		case "uint16":
			return g.place("Pair", toWrite, depth-1) + ".row[" + g.index(3, depth) + "]"
		case "uint32":
			return choose(g, "table", "window") + "[" + g.index(3, depth) + "]"
		}
	}
	return g.variable(typ, toWrite)
}

func (g *generator) constant(typ string) string {
	switch {
	case typ == "bool":
		return choose(g, "true", "false")
	case slices.Contains(floats, typ):
		return choose(g, "0.1", "2.5", "-3", "1e-3", "7e10", "1.0/3", "16777217")
	case typ[0] == 'u':
		return choose(g, "1", "3", "127", "255", "^"+typ+"(0)")
	}
	return choose(g, "1", "-1", "7", "-128", "127")
}

// expr returns an expression that has no effect, cannot panic and is not constant.
func (g *generator) expr(typ string, depth int) string {
	if depth <= 0 || g.IntN(6) == 0 {
		return g.place(typ, false, depth)
	}
	x, y := g.expr(typ, depth-1), g.expr(typ, depth-1)
	if g.IntN(10) == 0 {
		return fmt.Sprintf("pick(%s, %s, %s)", g.expr("bool", depth-1), x, y)
	}
	if typ == "Pair" {
		return fmt.Sprintf("(Pair{A: %s, b: %s, Inner: %s.Inner, row: [3]uint16{1: %s}})", g.expr("int32", depth-1), g.expr("float64", depth-1), x, g.expr("uint16", depth-1))
	}
	if g.IntN(4) == 0 {
		y = g.constant(typ)
	}
	other := choose(g, numbers...)
	switch {
	case typ == "bool":
		comparison := fmt.Sprintf("(%s %s %s)", g.expr(other, depth-1), choose(g, "<", "<=", "==", "!=", ">", ">="), g.expr(other, depth-1))
		return choose(g, comparison, comparison, "!"+x, "("+x+" && "+y+")", "("+x+" || "+y+")", "("+g.expr("Pair", depth-1)+" == "+g.expr("Pair", depth-1)+")")
	case slices.Contains(floats, typ):
		// The conversion forbids fusing a product into a sum.
		arithmetic := fmt.Sprintf("%s(%s %s (%s))", typ, x, choose(g, "+", "-", "*", "/"), y)
		return choose(g, arithmetic, arithmetic, "(-"+x+")", fmt.Sprintf("%s(%s, %s)", choose(g, "min", "max"), x, y), typ+"("+g.expr(other, depth-1)+")",
			fmt.Sprintf("%s(math.%s(float64(%s)))", typ, choose(g, "Sqrt", "Abs", "Floor", "Trunc", "Round"), x))
	}
	return g.integerExpr(typ, x, y, other, depth)
}

func (g *generator) integerExpr(typ, x, y, other string, depth int) string {
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("(%s %s (%s | 1))", x, choose(g, "/", "%"), y)
	case 1:
		return fmt.Sprintf("(%s %s (%s))", x, choose(g, "<<", ">>"), choose(g, "3", "7", g.index(70, depth), g.expr("int32", depth-1)+" & 63"))
	case 2:
		return "(" + choose(g, "-", "^") + x + ")"
	case 3:
		return fmt.Sprintf("%s(%s, %s)", choose(g, "min", "max"), x, y)
	case 4, 5:
		if slices.Contains(floats, other) {
			return fmt.Sprintf("%s(int32(tame(float64(%s))))", typ, g.expr(other, depth-1))
		}
		return typ + "(" + g.expr(other, depth-1) + ")"
	case 6:
		width := choose(g, "8", "16", "32", "64")
		call := fmt.Sprintf("bits.%s%s(uint%[2]s(%s))", choose(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), width, x)
		return typ + "(" + choose(g, call, fmt.Sprintf("bits.RotateLeft%s(uint%[1]s(%s), %s)", width, x, g.expr("int", depth-1)), g.expr(choose(g, "Pair", "Level"), depth-1)+".Weight()") + ")"
	}
	return fmt.Sprintf("(%s %s %s)", x, choose(g, "+", "-", "*", "&", "|", "^", "&^"), y)
}
