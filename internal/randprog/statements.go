package randprog

import (
	"fmt"
	"slices"
)

func (g *generator) block(depth int, declared ...variable) {
	outer := len(g.scope)
	g.scope = append(g.scope, declared...)
	for range 1 + g.IntN(4) {
		g.statement(depth)
	}
	g.scope = g.scope[:outer]
}

func (g *generator) anyType() string {
	return choose(g, append(slices.Clone(scalars), "Pair", "Pair")...)
}

func (g *generator) statement(depth int) {
	g.budget--
	typ := g.anyType()
	switch kind := g.IntN(16); {
	case kind >= 9 && depth > 0 && g.budget > 0:
		g.compound(depth - 1)
	case kind == 0:
		name := g.fresh("v")
		g.line("%s := %s; _ = %[1]s", name, g.expr(typ, 3))
		g.scope = append(g.scope, variable{name: name, typ: typ})
	case kind == 1:
		g.line("%s, %s = %s, %s", g.place(typ, true, 2), g.place(typ, true, 2), g.expr(typ, 2), g.expr(typ, 2))
	case kind == 2:
		typ = choose(g, integers...)
		g.line("%s %s", g.place(typ, true, 2), choose(g, "++", "--", choose(g, "+= ", "-= ", "*= ", "^= ", "&^= ", "|= ")+g.expr(typ, 2), ">>= 1"))
	case kind == 3:
		g.line("%s", choose(g,
			fmt.Sprintf("%s.Shift(%s)", g.place("Pair", true, 2), g.expr("int32", 2)), g.place("Pair", true, 2)+".Bump()",
			fmt.Sprintf("swap(&%s, &%s)", g.place(typ, true, 2), g.place(typ, true, 2)), "pointer = &pairs["+g.index(2, 2)+"]",
			"window = table["+g.index(3, 2)+":]", "copy(window, table[1:4])", "clear(window[:1])",
			fmt.Sprintf("%s, %s = divmod(%s, %s)", g.variable("int32", true), g.variable("int32", true), g.expr("int32", 2), g.expr("int32", 2))))
	case kind == 4 && len(g.loops) > 0:
		g.line("if %s { %s %s }", g.expr("bool", 2), choose(g, "break", "continue"), choose(g, g.loops...))
	case kind == 5 && !g.device:
		g.hostStatement()
	case (kind == 6 || kind == 7) && !g.device:
		g.heapStatement()
	default:
		g.line("%s = %s", g.place(typ, true, 2), g.expr(typ, 3))
	}
}

func (g *generator) compound(depth int) {
	switch g.IntN(5) {
	case 0:
		g.line("if %s {", g.expr("bool", 2))
		g.block(depth)
		g.line("} else if %s {", g.expr("bool", 2))
		g.block(depth)
		g.line("}")
	case 1:
		g.line("switch %s {", g.index(5, 2))
		clauses := []string{"case 0:", "case 1, 2:", "case " + g.index(5, 1) + ":", "default:"}
		g.Shuffle(len(clauses), func(i, j int) { clauses[i], clauses[j] = clauses[j], clauses[i] })
		for i, clause := range clauses {
			g.line("%s", clause)
			if g.block(depth); i < len(clauses)-1 && g.IntN(3) == 0 {
				g.line("fallthrough")
			}
		}
		g.line("}")
	case 2:
		name, loops, typ := g.fresh("f"), g.loops, g.anyType()
		g.loops = nil
		g.line("%s := func(%[1]sArg %s) %[2]s {", name, typ)
		g.block(depth, variable{name: name + "Arg", typ: typ})
		g.line("return %s }", g.expr(typ, 2))
		g.loops = loops
		for range 2 {
			g.line("{ result := %s(%s); %s = result }", name, g.expr(typ, 1), g.place(typ, true, 1))
		}
	default:
		g.loop(depth)
	}
}

func (g *generator) loop(depth int) {
	label, counter := g.fresh("L"), variable{g.fresh("i"), "int", true}
	header := choose(g, "for %[1]s := 0; %[1]s < 3; %[1]s++", "for %s := range 3", "for %s := range steps(3)", "for _, %s := range table", "for _, %s := range window")
	if header[4] == '_' {
		counter.typ = "uint32"
	}
	g.line("%s: "+fmt.Sprintf(header, counter.name)+" { _ = %s", label, counter.name)
	g.line("if %s { continue %s }", g.expr("bool", 1), label)
	g.loops = append(g.loops, label)
	g.block(depth, counter)
	g.loops = g.loops[:len(g.loops)-1]
	g.line("}")
}

// hostStatement writes what only the host can do.
func (g *generator) hostStatement() {
	typ := g.anyType()
	x, name := g.expr(typ, 2), g.variable(typ, true)
	switch g.IntN(9) {
	case 0:
		g.line("defer fmt.Println(%s, %s)", x, name)
	case 1:
		g.line("later = append(later, func() any { return %s })", x)
	case 2:
		g.line("counts[%s] += %s", g.index(4, 2), g.expr("int64", 2))
	case 3:
		g.line("if v, ok := counts[%s]; ok { delete(counts, uint8(v)%%4); %s = v }", g.index(4, 2), g.variable("int64", true))
	case 4:
		g.line("switch v := any(%s).(type) { case int16, bool: fmt.Printf(\"%%T\\n\", v); case Weigher: fmt.Println(v.Weight()); default: fmt.Printf(\"%%#v\\n\", v) }", x)
	case 5:
		g.line("{ method := %s.Weight; later = append(later, func() any { return method() }) }", g.place("Pair", false, 2))
	case 6:
		g.line("text += string(rune('a' + %s)); boxes = append(boxes, %s)", g.index(26, 2), x)
	case 7:
		g.line("func() { defer func() { fmt.Println(recover()) }(); %s }()", choose(g,
			"window["+g.expr("int8", 1)+"]++", "_ = window[:"+g.index(9, 1)+"]", g.variable("int", true)+" /= "+g.expr("int", 1)+" % 2",
			"_ = any("+x+").(Weigher)", "pick("+g.expr("bool", 1)+", pointer, nil).A++", g.variable("int", true)+" <<= "+g.expr("int8", 1)))
	default:
		g.line("{ c := make(chan %s, 1); go func(v %[1]s) { c <- v }(%s); select { case %s = <-c: } }", typ, x, name)
	}
}
