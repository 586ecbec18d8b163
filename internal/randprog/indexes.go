package randprog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// IndexKernel returns a kernel called kernelSEED whose indexes are affine, clamped, wrapping and taken from data.
// It takes an int64 for each thread to write, bytes and int32 values to read, and three numbers. Its loops are short.
func IndexKernel(seed uint64) string {
	g := &indexes{Rand: rand.New(rand.NewPCG(seed, 3)), names: []string{"t.X", "t.X", "t.Y", "t.ThreadIdx.X", "t.BlockIdx.X", "n", "m", "int(s)"}}
	fmt.Fprintf(&g.out, "func kernel%d(t gpu.Thread, out []int64, a []uint8, at []int32, n, m int, s int32) {\n", seed)
	g.out.WriteString("var sum int64; local := [8]int64{1, 2, 3, 4, 5, 6, 7, 8}; _ = local\n")
	g.line("near := [4]int{0, 1, -1, %s}; far := near; far[t.X&3] = %s; _ = far", g.small(), g.pick("2", "-3", "n"))
	g.statement(3)
	g.block(2)
	g.out.WriteString("out[t.Y*t.GridDim.X*t.BlockDim.X+t.X] = sum\n}\n")
	return g.out.String()
}

type indexes struct {
	*rand.Rand
	out     strings.Builder
	names   []string // of ints
	mutable []string
	fresh   int
	loops   int
}

func (g *indexes) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g *indexes) line(format string, args ...any) { fmt.Fprintf(&g.out, format+"\n", args...) }

func (g *indexes) name() string {
	if g.IntN(2) == 0 { // the latest are the likeliest
		return g.names[len(g.names)-1-g.IntN(3)]
	}
	return g.pick(g.names...)
}

func (g *indexes) small() string { return g.pick("1", "1", "2", "3", "4", "7", "8", "16") }

func (g *indexes) expr(depth int) string {
	if depth <= 0 || g.IntN(5) == 0 {
		return g.name()
	}
	x, y := g.expr(depth-1), g.pick(g.expr(depth-1), g.small(), g.small())
	switch g.IntN(20) {
	case 0, 1, 2, 3:
		return fmt.Sprintf("(%s + %s)", x, y)
	case 4, 5:
		return fmt.Sprintf("(%s - %s)", x, y)
	case 6, 7, 8:
		return fmt.Sprintf("(%s*%s + %s)", x, g.pick(g.small(), "n", "m", "t.BlockDim.X"), y)
	case 9, 10:
		return fmt.Sprintf("(%s %s %s)", x, g.pick("/", "%"), g.pick(g.small(), g.small(), "n", "len(a)", "(m - 2)"))
	case 11:
		return fmt.Sprintf("(%s %s %s)", x, g.pick("&", "|", "^", "&^"), y)
	case 12:
		return fmt.Sprintf("(%s %s %s)", x, g.pick("<<", ">>"), g.pick("1", "2", "30", "("+y+" & 3)"))
	case 13, 14:
		return g.pick(fmt.Sprintf("min(max(%s, 0), %s-1)", x, g.limit()), fmt.Sprintf("%s(%s, %s)", g.pick("min", "max"), x, y))
	case 15:
		typ := g.pick("int32", "uint32", "uint8", "int16", "uint")
		return fmt.Sprintf("int(%s(%s) %s %[1]s(%[4]s))", typ, x, g.pick("+", "-", "*"), y)
	case 16:
		return fmt.Sprintf("(%s - %s)", g.limit(), x)
	case 17:
		return "(-" + x + ")"
	}
	return g.pick("int(at["+x+"&15])", "int(at["+x+"])", "int(a["+x+"])", "near["+x+"&3]", "far["+x+"&3]")
}

func (g *indexes) limit() string { return g.pick("n", "m", "len(a)", "len(a)", "len(at)", g.name()) }

func (g *indexes) condition(x string) string {
	switch g.IntN(8) {
	case 0, 1:
		return fmt.Sprintf("%s >= 0 && %[1]s %s %s", x, g.pick("<", "<", "<="), g.limit())
	case 2:
		return fmt.Sprintf("uint(%s) < uint(%s)", x, g.limit())
	case 3:
		return fmt.Sprintf("%s %s %s && a[%s] > 40", x, g.pick("<", "<="), g.limit(), g.pick(x, x, g.expr(1)))
	case 4:
		return fmt.Sprintf("(%s < 0 || %[1]s >= %s)", x, g.limit())
	}
	return fmt.Sprintf("%s %s %s", x, g.pick("<", "<", "<=", ">", ">=", "==", "!="), g.pick(g.limit(), g.expr(1), g.small(), "0"))
}

func (g *indexes) declare() string {
	g.fresh++
	return fmt.Sprint("v", g.fresh)
}

func (g *indexes) block(depth int, declared ...string) {
	names, mutable := g.names, g.mutable
	g.names = slices.Concat(names, declared)
	for range g.IntN(3) {
		g.statement(depth)
	}
	g.access(g.pick(g.name(), g.expr(2)))
	g.names, g.mutable = names, mutable
}

func (g *indexes) access(index string) {
	if g.IntN(3) > 0 { // or nearly every kernel would fail; some of these guards are off by one
		g.line("if %s >= %s && %[1]s %[3]s len(a) {", index, g.pick("0", "0", "0", "0", "1", "-1"), g.pick("<", "<", "<", "<", "<="))
		defer g.line("}")
	}
	switch g.IntN(10) {
	case 0:
		g.line("sum = sum*3 + local[%s%s]", index, g.pick("&7", "%8", "&7", ""))
	case 1:
		g.line("sum = sum*3 + int64(a[%s:][%s])", index, g.pick("0", "1", g.name()))
	case 2:
		g.line("sum = sum*3 + int64(%s)", index)
	case 3:
		g.line("sum = sum*3 + int64(a[%s]) - int64(a[%s])*2", index, g.pick(index+"+1", g.name(), "at["+index+"&7]"))
	default:
		g.line("sum = sum*3 + int64(a[%s])", index)
	}
}

func (g *indexes) statement(depth int) {
	switch kind := g.IntN(10); {
	case kind < 3 || depth == 0:
		v := g.declare()
		g.line("%s := %s; _ = %[1]s", v, g.expr(2))
		g.names, g.mutable = append(g.names, v), append(g.mutable, v)
	case kind == 3 && len(g.mutable) > 0:
		v := g.pick(g.mutable...)
		g.line("%s", g.pick(v+"++", v+" += "+g.expr(1), v+" -= "+g.small(), v+" *= 2", v+" /= 2", fmt.Sprintf("if %s >= %s { %[1]s = %[2]s - 1 }", v, g.limit())))
	case kind == 4:
		leave := "return"
		if g.loops > 0 {
			leave = g.pick(leave, "break", "continue")
		}
		g.line("if %s { %s }", g.condition(g.name()), leave)
	case kind < 7:
		v := g.declare()
		g.line("if %s := %s; %s {", v, g.expr(2), g.condition(v))
		if g.block(depth-1, v); g.IntN(3) == 0 {
			g.line("} else {")
			g.block(depth-1, v)
		}
		g.line("}")
	default:
		g.loop(depth)
	}
}

func (g *indexes) loop(depth int) {
	v, start, step := g.declare(), g.declare(), g.pick("1", "1", "2", "3", "8")
	g.line("%s := min(max(%s, -1<<40), 1<<40); _ = %[1]s", start, g.expr(1))
	end := fmt.Sprintf("min(%s, %s+20)", g.limit(), start)
	g.line("for %s {", g.pick(
		fmt.Sprintf("%s := range %s", v, g.pick(g.small(), "min(n, 9)", "m & 7")),
		fmt.Sprintf("%s := %s; %[1]s %[3]s %s; %[1]s += %[5]s", v, start, g.pick("<", "<="), end, step),
		fmt.Sprintf("%s := 0; %[1]s < min(%s, 24); %[1]s += %[3]s", v, g.limit(), step),
		fmt.Sprintf("%s := min(%s, 12) - 1; %[1]s >= 0; %[1]s -= %[3]s", v, "max("+g.limit()+", 0)", step),
		fmt.Sprintf("%s := %s; %[1]s > 0; %[1]s /= 2", v, g.small()),
		fmt.Sprintf("%s := 1; %[1]s < %s; %[1]s *= 2", v, g.pick("t.BlockDim.X", "min(n, 40)")),
		fmt.Sprintf("%s := int(at[%s&7]); %[1]s < int(at[%[2]s&7+1]); %[1]s++", v, start),
	))
	g.line("_ = %s", v)
	g.loops++
	g.block(g.IntN(depth), v)
	g.loops--
	g.line("}")
}

// IndexCase is one way to launch an IndexKernel.
type IndexCase struct {
	Grid, Block [2]int
	N, M        int
	S           int32
	At          []int32
}

// IndexCases returns count launches, some of them with numbers on either side of 2^31.
func IndexCases(seed uint64, count int) []IndexCase {
	r := rand.New(rand.NewPCG(seed, 4))
	number := func() int {
		if r.IntN(6) == 0 {
			return []int{1<<31 - 1, 1 << 31, 1<<31 - 9, 1 << 32, -1 << 31, -1, 0, 1 << 62, 1<<63 - 1, 46341}[r.IntN(10)]
		}
		return 1 + r.IntN(24)
	}
	cases := make([]IndexCase, count)
	for i := range cases {
		c := IndexCase{Grid: [2]int{1 + r.IntN(2), 1}, Block: [2]int{1 + r.IntN(8), 1 + r.IntN(2)}, N: number(), M: number(), S: int32(number())}
		for range []int{16, 17, 64}[r.IntN(3)] {
			c.At = append(c.At, int32(r.IntN(24)-r.IntN(16)/15))
		}
		cases[i] = c
	}
	return cases
}

// indexChecker launches a kernel with ever longer buffers, so that it meets each bound from both sides. The host's run of it is the oracle.
const indexChecker = `
type Kernel = func(gpu.Thread, []int64, []uint8, []int32, int, int, int32)

func onHost(k Kernel, t gpu.Thread, out []int64, a []uint8, at []int32, n, m int, s int32) (failure string) {
	defer func() {
		if r := recover(); r != nil { failure = fmt.Sprint("panic: ", r) }
	}()
	k(t, out, a, at, n, m, s)
	return ""
}

func compare(seed int, k Kernel, grid, block gpu.Dim3, n, m int, s int32, at []int32, length int) (failure string) {
	a, want, failures := make([]uint8, length), make([]int64, grid.X*block.X*block.Y), map[[3]int]string{}
	for i := range a { a[i] = uint8(i * 37 % 61) }
	for i := range want {
		x, y := i%(grid.X*block.X), i/(grid.X*block.X)
		t := gpu.Thread{X: x, Y: y, ThreadIdx: gpu.Dim3{X: x % block.X, Y: y}, BlockIdx: gpu.Dim3{X: x / block.X}, BlockDim: block, GridDim: grid}
		if text := onHost(k, t, want, a, at, n, m, s); text != "" {
			failures[[3]int{t.BlockIdx.X, t.ThreadIdx.X, y}], failure = text, max(failure, text)
		}
	}
	for range 2 { // the second is specialized
		out := gpu.Zeros[int64](len(want))
		err := gpu.Try(func() { gpu.Launch(k, grid, block, out, gpu.Upload(a), gpu.Upload(at), n, m, s) })
		fault, isFault := errors.AsType[*gpu.Fault](err)
		switch {
		case err == nil && len(failures) == 0 && slices.Equal(out.Host(), want):
			passed++
		case isFault && fault.Text == failures[[3]int{fault.Block[0], fault.Thread[0], fault.Thread[1]}]:
			failed++
		default:
			fmt.Println("seed", seed, "with", grid, block, n, m, s, length, "gave", err, out.Host(), "want", failures, want)
		}
	}
	return failure
}

func check(seed int, k Kernel, grid, block gpu.Dim3, n, m int, s int32, at []int32) {
	for length, round := 9, 0; round < 3; round++ {
		var index, below int
		fmt.Sscanf(compare(seed, k, grid, block, n, m, s, at, length), "panic: runtime error: index out of range [%d] with length %d", &index, &below)
		if below != length || index < length || index > 1<<12 {
			return
		}
		if length = index + 1; round == 1 {
			compare(seed, k, grid, block, n, m, s, at, index)
		}
	}
}

var passed, failed int
`

// Indexes returns a script that launches the IndexKernel of count seeds from first on, and compares their results and faults with
// the host's. It prints each difference, and then how many launches agreed on a result and on a fault.
func Indexes(first uint64, count int) string {
	var script strings.Builder
	script.WriteString(indexChecker)
	for seed := first; seed < first+uint64(count); seed++ {
		script.WriteString("%%\n" + IndexKernel(seed))
		for _, c := range IndexCases(seed, 2) {
			fmt.Fprintf(&script, "check(%d, kernel%[1]d, gpu.Dim(%d), gpu.Dim(%d, %d), %d, %d, %d, %#v)\n", seed, c.Grid[0], c.Block[0], c.Block[1], c.N, c.M, c.S, c.At)
		}
	}
	return script.String() + "%%\nfmt.Println(\"agreed\", passed, failed)\n"
}
