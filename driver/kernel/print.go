package kernel

import (
	"fmt"
	"slices"
	"strings"
)

// A Program is a kernel as C.
type Program struct {
	Source, Entry string
	Reports       bool // it takes the status words and its number as two more arguments
	Float64       bool // it needs double precision
	Private       int  // bytes of a thread's arrays and structs
	Atomics64     bool // it needs 64-bit atomics
}

type printer struct {
	*names
	dialect   *Dialect
	kernel    *Kernel
	program   Program
	helpers   []string
	out       strings.Builder
	depth     int
	loops     []*Block
	labels    map[*Block]string
	fault     []string       // the variables for a message and its values
	failures  map[int]string // the label where that many of them are reported
	globals   [3]bool        // which of t.X, t.Y and t.Z are used
	homes     map[*Var]*home
	residents map[*[]Stmt][]*Var
	err       error
}

// Print writes k in a dialect of C.
func Print(k *Kernel, d *Dialect) (Program, error) {
	if d.lockstep {
		k = inLockstep(k)
	}
	p := &printer{names: newNames(), dialect: d, kernel: k, labels: map[*Block]string{}, failures: map[int]string{}, depth: 1}
	p.program.Entry = p.fresh("go_" + k.Name)
	var params []string
	for _, param := range k.Params {
		params = append(params, p.parameter(param)...)
	}
	p.sharedMemory()
	p.findHomes()
	p.list(&k.Body.Body)
	p.reportFailures()
	if p.program.Reports {
		params = append(params, d.spaces[Global]+"u64 *status", "u32 kernel_id")
	}

	var source strings.Builder
	source.WriteString(d.prelude)
	for _, part := range slices.Concat(p.typedefs, p.helpers) {
		source.WriteString("\n" + part + "\n")
	}
	fmt.Fprintf(&source, "\n%s %s(%s) {\n", d.kernel, p.program.Entry, strings.Join(params, ", "))
	if p.fault != nil {
		fmt.Fprintf(&source, "\tu64 %s;\n", strings.Join(p.fault, ", "))
	}
	for axis, used := range p.globals {
		if used {
			fmt.Fprintf(&source, "\tconst i64 %s = (i64)%s * %s + %s;\n", globalName(axis),
				p.coordinate(BlockIdx+axis), p.coordinate(BlockDim+axis), p.coordinate(ThreadIdx+axis))
		}
	}
	p.program.Source, p.program.Float64 = source.String()+p.out.String()+"}\n", p.float64
	return p.program, p.err
}

func (p *printer) line(format string, args ...any) {
	p.out.WriteString(strings.Repeat("\t", min(p.depth, 40)))
	fmt.Fprintf(&p.out, format+"\n", args...)
}

func (p *printer) helper(text string) {
	if !slices.Contains(p.helpers, text) {
		p.helpers = append(p.helpers, text)
	}
}

func (p *printer) declaration(v *Var) string {
	if v.Type.Kind != Pointer {
		return p.typeName(v.Type) + " " + p.name(v)
	}
	qualifier, ok := p.dialect.spaces[v.Points]
	if !ok && p.dialect.spaces != nil && p.err == nil {
		p.err = &Error{v.Pos, v.Name + " points into different kinds of memory (a buffer, shared memory, a local variable), " +
			"which is not supported in OpenCL: use a variable for each"}
	}
	return qualifier + p.typeName(v.Type.Elem) + " *" + p.name(v)
}

func (p *printer) parameter(param Param) []string {
	if param.Kind == ByValue {
		return []string{p.declaration(param.Var)}
	}
	data, length := p.declaration(param.Var), p.declaration(param.Len)
	switch offset := p.fresh(p.name(param.Var) + "_offset"); {
	case param.Kind == Buffer && p.dialect.Offsets:
		p.line("%s += %s;", p.name(param.Var), offset)
		return []string{data, "i64 " + offset, length}
	case param.Kind == SharedMemory && !p.dialect.Offsets:
		p.helper("extern __shared__ __align__(16) u8 dynamic_shared[];")
		p.line("%s = (%s *)(dynamic_shared + %s);", data, p.typeName(param.Var.Type.Elem), offset)
		return []string{"i64 " + offset, length}
	}
	return []string{data, length}
}

// sharedMemory declares the shared variables, and has the block's threads zero all shared memory together.
func (p *printer) sharedMemory() {
	var zeroing []string
	rank := fmt.Sprintf("%s + %s * (%s + %s * %s)", p.coordinate(ThreadIdx), p.coordinate(BlockDim),
		p.coordinate(ThreadIdx+1), p.coordinate(BlockDim+1), p.coordinate(ThreadIdx+2))
	threads := fmt.Sprintf("%s * %s * %s", p.coordinate(BlockDim), p.coordinate(BlockDim+1), p.coordinate(BlockDim+2))
	zero := func(address string, t *Type, count string) {
		word := p.typeName((&Type{Size: t.Align}).unsigned())
		zeroing = append(zeroing, fmt.Sprintf("for (u32 at = %s; at < %s%d; at += %s) ((%s%s *)%s)[at] = 0;",
			rank, count, t.Size/t.Align, threads, p.dialect.spaces[Shared], word, address))
	}
	for _, v := range p.kernel.Shared {
		p.line("%s %s;", p.dialect.shared, p.declaration(v))
		zero("&"+p.name(v), v.Type, "")
	}
	for _, param := range p.kernel.Params {
		if param.Kind == SharedMemory {
			zero(p.name(param.Var), param.Var.Type.Elem, p.name(param.Len)+" * ")
		}
	}
	if zeroing != nil && !p.kernel.Trusted {
		for _, loop := range zeroing {
			p.line("%s", loop)
		}
		p.line("%s", p.dialect.barrier)
	}
}

func (p *printer) list(list *[]Stmt) {
	for _, v := range p.declaredIn(list) {
		p.line("%s;", p.declaration(v))
	}
	for rest := *list; len(rest) > 0; {
		n := p.checks(rest)
		if n == 0 {
			p.statement(rest[0])
		}
		rest = rest[max(n, 1):]
	}
}

func (p *printer) nested(list *[]Stmt, opening string, args ...any) {
	p.line(opening, args...)
	p.depth++
	p.list(list)
	p.depth--
}

func (p *printer) statement(s Stmt) {
	switch s := s.(type) {
	case *Assign:
		p.line("%s = %s;", p.bare(s.Place), p.bare(s.Value))
	case *If:
		if len(s.Then) == 1 && s.Else == nil {
			if exit, ok := s.Then[0].(*Exit); ok {
				p.line("if (%s) %s", p.bare(s.Cond), p.exit(exit.From))
				return
			}
		}
		p.nested(&s.Then, "if (%s) {", p.bare(s.Cond))
		if s.Else != nil {
			p.nested(&s.Else, "} else {")
		}
		p.line("}")
	case *Block:
		p.block(s)
	case *Exit:
		p.line("%s", p.exit(s.From))
	case *Barrier:
		p.line("%s", p.dialect.barrier)
	case *Report:
		p.report(s)
	case *Atomic:
		p.atomic(s)
	case *Warp:
		p.warp(s)
	}
}

func (p *printer) block(b *Block) {
	switch {
	case b.Loop:
		p.loops = append(p.loops, b)
		p.nested(&b.Body, "for (;;) {")
		p.loops = p.loops[:len(p.loops)-1]
	case b.Note != "":
		p.nested(&b.Body, "{ // %s", identifier(b.Note))
	default:
		p.nested(&b.Body, "{")
	}
	if label, ok := p.labels[b]; ok {
		p.line("} %s:;", label)
	} else {
		p.line("}")
	}
}

func (p *printer) exit(from *Block) string {
	if from == p.kernel.Body {
		return "return;"
	}
	if n := len(p.loops); n > 0 && p.loops[n-1] == from {
		return "break;"
	}
	if _, ok := p.labels[from]; !ok {
		p.labels[from] = p.fresh("done")
	}
	return "goto " + p.labels[from] + ";"
}

// A home is the innermost list of statements that holds every use of a variable.
type home struct {
	path []*[]Stmt
	seen int // for a stable order
}

func (p *printer) findHomes() {
	p.homes = map[*Var]*home{}
	var path []*[]Stmt
	var use func(exprs ...*Expr)
	use = func(exprs ...*Expr) {
		for _, e := range exprs {
			if e == nil {
				continue
			}
			use(e.Args...)
			if _, declared := p.vars[e.Var]; e.Op != Variable || declared {
				continue
			}
			h := p.homes[e.Var]
			if h == nil {
				h = &home{slices.Clone(path), len(p.homes)}
				p.homes[e.Var] = h
			}
			shared := 1
			for !e.Var.Addressed && shared < min(len(path), len(h.path)) && path[shared] == h.path[shared] {
				shared++
			}
			h.path = h.path[:shared]
		}
	}
	var visit func(list *[]Stmt)
	visit = func(list *[]Stmt) {
		path = append(path, list)
		for _, s := range *list {
			switch s := s.(type) {
			case *Assign:
				use(s.Place, s.Value)
			case *If:
				use(s.Cond)
				visit(&s.Then)
				visit(&s.Else)
			case *Block:
				visit(&s.Body)
			case *Report:
				use(s.When)
				use(s.Values...)
			case *Atomic:
				use(append(slices.Clip(s.Args), variable(s.Result))...)
			case *Warp:
				use(append(slices.Clip(s.Args), variable(s.Result))...)
			}
		}
		path = path[:len(path)-1]
	}
	visit(&p.kernel.Body.Body)
	p.residents = map[*[]Stmt][]*Var{}
	for v, h := range p.homes {
		if v.Type.IsAggregate() {
			p.program.Private += v.Type.Size
		}
		list := h.path[len(h.path)-1]
		p.residents[list] = append(p.residents[list], v)
	}
}

func (p *printer) declaredIn(list *[]Stmt) []*Var {
	return slices.SortedFunc(slices.Values(p.residents[list]), func(a, b *Var) int { return p.homes[a].seen - p.homes[b].seen })
}
