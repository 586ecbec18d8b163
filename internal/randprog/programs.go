package randprog

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const header = "package main\nimport (\"fmt\"; \"math\"; \"math/bits\"; \"sync\")\nvar _ sync.Mutex\nvar _ = bits.Len\n"

func newGenerator(seed uint64, device bool) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 1)), device: device, budget: 25}
}

// variables declares one variable of each type, from the variable seed.
func (g *generator) variables() {
	for _, typ := range scalars {
		name := g.fresh("v")
		mixed := fmt.Sprintf("(seed * %d >> %d)", g.Uint64()|1, choose(g, 0, 0, 30, 56, 61))
		switch typ {
		case "bool":
			g.line("%s := %s&8 == 0", name, mixed)
		case "float32", "float64":
			g.line("%s := %s(int16(%s)) / 7", name, typ, mixed)
		default:
			g.line("%s := %s%s", name, typ, mixed)
		}
		g.scope = append(g.scope, variable{name: name, typ: typ})
	}
	g.line("var pair Pair; pairs := [2]Pair{{A: 5, b: 0.5}, {row: [3]uint16{1, 2, 3}}}; pointer := &pairs[0]")
	g.line("table := [6]uint32{9, 8, 7, 6, uint32(seed)}; window := table[1:]")
	g.scope = append(g.scope, variable{name: "pair", typ: "Pair"})
}

// Host returns a Go program that runs the programs for count seeds from first on. Each starts its output with "seed N".
func Host(first uint64, count int) string {
	var b, calls strings.Builder
	for seed := first; seed < first+uint64(count); seed++ {
		g := newGenerator(seed, false)
		g.line("func program%d(seed uint64) {", seed)
		g.variables()
		g.line("var later []func() any; var boxes []any; counts, text := map[uint8]int64{}, \"\"")
		g.line("%s", heapVariables)
		if seed%2 == 1 {
			g.scope = append(g.scope, globals...)
		}
		for g.budget > 0 {
			g.statement(3)
		}
		for _, v := range g.scope {
			g.line("fmt.Print(%s, \" \")", v.name)
		}
		g.line("fmt.Println(pairs, *pointer, table, window, counts, text, boxes)")
		g.line(heapResults)
		g.line("for _, f := range later { fmt.Println(f()) } }")
		b.WriteString(g.out.String())
		fmt.Fprintf(&calls, "fmt.Println(\"seed\", %d); program%[1]d(%[1]d*0x9e3779b9 + 1)\n", seed)
	}
	return header + declarations + heapDeclarations + b.String() + "func main() {\n" + calls.String() + "}\n"
}

// Each kernel runs on one block of this many threads, each of which writes this many words.
const threads, words = 8, 4

// oracle runs a kernel's threads as goroutines.
const oracle = `
type block struct {
	sync.Cond
	shared                  [8]uint64
	running, waiting, round int
}
type Thread struct {
	X int
	*block
}

func (b *block) release() {
	if b.waiting == b.running {
		b.waiting, b.round = 0, b.round+1
		b.Broadcast()
	}
}
func (t Thread) Sync() {
	round := t.round
	t.waiting++
	for t.release(); round == t.round; {
		t.Wait()
	}
}
func run(seed int, kernel func(Thread, []uint64, uint64)) {
	b, out := &block{running: 8}, make([]uint64, 32)
	b.L = new(sync.Mutex)
	var wg sync.WaitGroup
	for x := range 8 {
		wg.Go(func() {
			b.L.Lock()
			defer b.L.Unlock()
			kernel(Thread{x, b}, out, uint64(seed))
			b.running--
			b.release()
		})
	}
	wg.Wait()
	fmt.Println("seed", seed, out)
}
`

const launcher = `
func run(seed int, kernel func(gpu.Thread, []uint64, uint64)) {
	out := gpu.Zeros[uint64](32)
	gpu.Launch(kernel, 1, 8, out, seed)
	fmt.Println("seed", seed, out.Host())
}
`

// Kernels returns a script that launches the kernels for count seeds from first on, and a Go program that prints the same.
func Kernels(first uint64, count int) (script, program string) {
	var b, calls strings.Builder
	for seed := first; seed < first+uint64(count); seed++ {
		g := newGenerator(seed, true)
		g.line("func kernel%d(t gpu.Thread, out []uint64, launch uint64) {", seed)
		g.line("shared := gpu.Shared[[8]uint64](t); seed := launch*0x9e3779b9 + uint64(t.X)*77 + 1; _ = shared")
		g.variables()
		g.together(2, false)
		g.writeResults()
		g.line("}")
		b.WriteString(g.out.String())
		fmt.Fprintf(&calls, "run(%d, kernel%[1]d)\n", seed)
	}
	body := b.String() + "func main() {\n" + calls.String() + "}\n"
	onHost := strings.NewReplacer("gpu.Thread", "Thread", "gpu.Shared[[8]uint64](t)", "&t.shared")
	return header + declarations + launcher + body, header + declarations + oracle + onHost.Replace(body)
}

// together writes statements that all running threads of the block reach, so it can put barriers among them.
func (g *generator) together(depth int, inLoop bool) {
	outer := len(g.scope)
	for range 2 + depth*2 {
		uniform := fmt.Sprintf("launch>>%d&1 == 0", g.IntN(3))
		switch kind := g.IntN(12); {
		case kind < 2:
			g.line("shared[t.X] = %s; t.Sync(); %s ^= shared[(t.X+%d)%%%d]; t.Sync()", g.expr("uint64", 1), g.variable("uint64", true), g.IntN(threads), threads)
		case kind == 2:
			g.line("if %s == 0 { out[t.X*%d] = 1; return }", g.index(6, 1), words)
		case kind == 3 && depth > 0:
			g.line("for range launch%%3 + 1 {")
			g.together(depth-1, true)
			g.line("}")
		case kind == 4 && depth > 0:
			g.line("if %s {", uniform)
			g.together(depth-1, inLoop)
			g.line("} else {")
			g.together(depth-1, inLoop)
			g.line("}")
		case kind == 5 && inLoop:
			g.line("if %s { %s }", uniform, choose(g, "break", "continue"))
		default:
			g.statement(2)
		}
	}
	g.scope = g.scope[:outer]
}

func (g *generator) writeResults() {
	values := []string{"uint64(len(window))", "uint64(pair.Weight())", "uint64(pointer.Weight())", "bitsOf(pairs[1].b)", "uint64(table[1] + table[2]*3)"}
	for _, v := range g.scope {
		switch v.typ {
		case "Pair":
		case "bool":
			values = append(values, fmt.Sprintf("pick[uint64](%s, 1, 2)", v.name))
		case "float32", "float64":
			values = append(values, fmt.Sprintf("bitsOf(float64(%s))", v.name))
		default:
			values = append(values, fmt.Sprintf("uint64(%s)", v.name))
		}
	}
	for i, value := range values {
		g.line("out[t.X*%d+%d] = out[t.X*%[1]d+%[2]d]*31 + %s", words, i%words, value)
	}
}
