package randprog

import "fmt"

// heapDeclarations are for host programs: types that hold pointers, and functions that take and return
// more than fits in registers. With the collector running, they show whether it sees every pointer.
const heapDeclarations = `
var ( gCount int; gSmall uint8; gWord int32; gSum float64 )
type Weigher interface{ Weight() int64 }
type Node struct {
	name string
	next *Node
	tags []int16
	held Weigher
}
type Wide struct {
	rows  [30]Node
	count uint8
}
type Board [9][9]int16
type Key struct {
	name string
	n    int8
	_    int16
	any  any
}

func (n *Node) Weight() (sum int64) {
	for ; n != nil; n = n.next {
		sum += int64(len(n.name) + len(n.tags))
	}
	return sum
}
func (n *Node) String() string {
	if n == nil {
		return "."
	}
	return fmt.Sprint(n.name, n.tags, n.held != nil, n.next)
}
func (w Wide) with(i uint8, n Node) Wide { w.rows[i], w.count = n, w.count+1; return w }
func (b Board) turned(v int16) (t Board) { for i, row := range b { for j := range row { t[j][8-i] = row[j] + v } }; t[0][v&7]++; return }
func grow(depth int, s string) *Node {
	var pad [40]int16
	if pad[depth%40] = int16(depth); depth == 0 {
		return &Node{name: s + "!", tags: append([]int16(nil), pad[:2]...)}
	}
	n := grow(depth-1, s)
	n.tags[0] += pad[depth%7]
	return n
}
func spill(a int8, s string, f float32, n Node, p Pair, z complex64, b bool, t []string, u uint16, e struct{}) (Node, uint16, string, Pair, complex64, []string) {
	if b {
		n.name, t = s+n.name[:min(1, len(n.name))], append(t[:len(t):len(t)], fmt.Sprint(a, f))
	}
	return n, u + uint16(a), s, p, z + z, t
}
func attempt(n *Node, i int) (name string, failure error) {
	defer func() {
		if r := recover(); r != nil {
			failure = r.(error)
		}
	}()
	defer n.Weight()
	name = "?"
	return n.name[i:] + n.next.name, nil
}
func counter(s string) func(rune) string { return func(r rune) string { s += string(r); return s } }
`

// globals are variables of the whole program, which the fast tier treats apart. Half of the programs use them.
var globals = []variable{{name: "gCount", typ: "int"}, {name: "gSmall", typ: "uint8"}, {name: "gWord", typ: "int32"}, {name: "gSum", typ: "float64"}}

const (
	heapVariables = `list, names, byKey, wide, z := grow(0, "n"), []string{"é"}, map[Key]*Node{}, new(Wide), complex(1.5, float64(seed%5))`
	heapResults   = `fmt.Println(list, names, len(byKey), wide.count, &wide.rows[1], z)`
)

// heapStatement writes one that uses heapVariables.
func (g *generator) heapStatement() {
	name := fmt.Sprintf("names[int(%s)%%len(names)]", g.index(9, 1))
	key := fmt.Sprintf("(Key{name: %s, n: %s %% 2, any: %s})", name, g.expr("int8", 1), choose(g, "nil", "list", name, g.index(2, 1)))
	switch g.IntN(17) {
	case 0:
		g.line("list = &Node{%s + text, list, []int16{%s, 1}, %s}", name, g.expr("int16", 1), choose(g, "nil", "list", g.expr("Pair", 1), g.expr("Level", 1)))
	case 1:
		g.line("names = append(names, %s)", choose(g, "text + \"ü\"", "fmt.Sprint("+g.expr("int", 1)+"), list.name", "names[:1]...", "string([]rune("+name+")[:0])"))
	case 2:
		g.line("byKey[%s] = list; fmt.Println(byKey[%[1]s] == list, %[1]s == %s)", key, "(Key{name: \"é\"})")
	case 3:
		g.line("if n, ok := byKey[%s]; ok { delete(byKey, %[1]s); list = n }", key)
	case 4:
		g.line("{ sum := int64(0); for k, n := range byKey { sum += n.Weight() + int64(len(k.name)) }; %s = sum }", g.variable("int64", true))
	case 5:
		g.line("*wide = wide.with(%s, *list); for _, n := range wide.rows { %s += len(n.name) }", g.index(3, 1), g.variable("int", true))
	case 6:
		g.line("{ n := grow(int(%s)*20, %s); n.next = list; list = n }", g.index(30, 1), name)
	case 7:
		g.line("{ n, u, s, p, c, t := spill(%s, %s, %s, *list, %s, complex64(z), %s, names, %s, struct{}{}); list, names = &n, t; fmt.Println(u, s, p, c) }",
			g.expr("int8", 1), name, g.expr("float32", 1), g.expr("Pair", 1), g.expr("bool", 1), g.expr("uint16", 1))
	case 8:
		g.line("fmt.Println(attempt(list, int(%s)))", g.index(4, 1))
	case 9:
		g.line("{ add := counter(%s); for i, r := range %s { fmt.Print(i, add(r + 1)) } }", name, name)
	case 10:
		g.line("if n, ok := list.held.(*Node); ok { list.held = Level(len(n.name)) } else if list.held != nil { %s = list.held.Weight() }", g.variable("int64", true))
	case 11:
		g.line("fmt.Println(%s %s %s, max(text, list.name)); copy(names, names[1:])", name, choose(g, "<", "==", ">=", "!="), choose(g, "text", "list.name", "names[0]"))
	case 12:
		g.line("z = %s", choose(g, "-z + 1i", "z / complex(2, 0)", "complex(imag(z), tame("+g.expr("float64", 1)+"))", "complex128(complex64(z))"))
	case 13, 14:
		typ := choose(g, "int", "uint8", "int32", "float64")
		sum, other := g.variable(typ, true), g.variable(typ, true)
		g.line("for i, p := 0, &%s; i < 5; i++ { if %s { %s += %s }; %s }", other, g.expr("bool", 1), sum, g.expr(typ, 1), choose(g, "_ = p", "*p++", "table[i]++; _ = p"))
	case 15:
		g.line("{ var b Board; for range 2 { b = b.turned(%s) }; %s = b[%s][8]; fmt.Println(b == b.turned(0)) }", g.expr("int16", 1), g.variable("int16", true), g.index(9, 1))
	default:
		g.line("{ b := append([]byte(%s), text...); b = append(b, 'x', %s); text = string(b[len(b)/2:]) }", name, g.index(100, 1))
	}
}
