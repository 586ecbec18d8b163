package ptx

import (
	"math"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

// Limits, far above what a GPU takes, that keep a bad file from using up the machine.
const (
	maxNesting       = 200     // of braces, and of loops
	maxVariableBytes = 1 << 32 // for all of a module's variables
	maxFrameBytes    = 512 << 10
	maxAlignment     = 4096
)

// A Module is a file of PTX.
type Module struct {
	Entries   []*Function // the kernels
	Variables []*Variable // in global and constant memory

	functions map[string]*Function
	scope     *scope
	files     map[int]string
	inlinedAt map[location]location
}

// A Function is a kernel or a function as it was written.
type Function struct {
	Name   string
	Params []*Variable

	results    []*Variable
	body       []*instruction
	isDefined  bool
	isEntry    bool
	maxThreads int
	block      [3]int
	needs      string // a directive that the cpu device cannot follow
	pos        kernel.Pos
}

// A Variable is a register, a parameter, or a variable in memory.
type Variable struct {
	Name    string
	Space   Space
	Type    string // of an element, such as "f32"
	IsArray bool
	Size    int    // in bytes, or Unsized
	Data    []byte // of one in global or constant memory, after Allocate

	align      int
	isRegister bool
	isExtern   bool
	numbered   int // how many registers a declaration such as %r<8> makes
	initial    []operand
	pos        kernel.Pos
}

// A scope holds the names declared between a pair of braces.
type scope struct {
	outer     *scope
	variables map[string]*Variable
	labels    map[string]*Label
	targets   map[string][]operand // of indexed branches
}

func newScope(outer *scope) *scope {
	return &scope{outer, map[string]*Variable{}, map[string]*Label{}, map[string][]operand{}}
}

// A location is the operand of .loc.
type location struct{ file, line, column int }

// An instruction is one of those, or else a label.
type instruction struct {
	label     *Label
	opcode    string // with its modifiers
	guard     *operand
	operands  []operand
	scope     *scope
	pos       kernel.Pos // in the PTX
	locations []location // in the source, from the innermost inlined function out
	isMerged  bool
}

type operandKind int

const (
	named operandKind = iota // with an offset in bits
	integer
	single
	double
	indirect // [name+offset]
	group    // in braces or parentheses, or on both sides of a bar
)

type operand struct {
	kind    operandKind
	name    string
	bits    uint64
	negated bool
	parts   []operand
}

type parser struct {
	scanner
	*Module
	locations []location
	isMerged  bool
	depth     int
	bytes     int
}

// Parse reads PTX. The name of its file is for messages.
func Parse(file, text string) (_ *Module, err error) {
	defer catchRefusal(&err)
	m := &Module{functions: map[string]*Function{}, scope: newScope(nil), files: map[int]string{}, inlinedAt: map[location]location{}}
	p := &parser{scanner: scanner{file: file, rest: strings.TrimPrefix(text, "\ufeff"), line: 1}, Module: m}
	p.next()
	if p.token != ".version" {
		p.unexpected(".version")
	}
	for p.token != "" {
		p.topLevel()
	}
	return m, nil
}

func (p *parser) topLevel() {
	switch p.token {
	case ".version":
		p.next()
		p.next()
	case ".target":
		for p.next(); p.name() != "" && p.accept(","); {
		}
	case ".address_size":
		if p.next(); p.count() != 64 {
			refuse(p.pos(), "the cpu device runs only PTX with 64-bit addresses")
		}
	case ".file":
		p.next()
		number := p.count()
		name, err := strconv.Unquote(p.token)
		if err != nil {
			name = strings.Trim(p.token, `"`)
		}
		for p.next(); p.accept(","); {
			p.next() // the time and the size
		}
		p.files[number] = name
	case ".section":
		p.skipThrough("}")
	case ".pragma":
		p.skipThrough(";")
	case ".visible", ".weak", ".common":
		p.next()
	default:
		isExtern := p.accept(".extern")
		if p.token == ".entry" || p.token == ".func" {
			p.function()
		} else {
			p.declaration(p.scope, isExtern)
		}
	}
}

func (p *parser) function() {
	f, inside := &Function{pos: p.pos(), isEntry: p.next() == ".entry"}, newScope(p.scope)
	f.results = p.parameters(inside)
	f.Name = p.name()
	f.Params = p.parameters(inside)
	for p.atDirective() {
		p.tuning(f)
	}
	earlier := p.functions[f.Name]
	if p.accept(";") {
		if earlier == nil {
			p.functions[f.Name] = f
		}
		return
	} else if earlier != nil && earlier.isDefined {
		refuse(f.pos, "%s is defined twice", f.Name)
	}
	p.functions[f.Name], f.isDefined, p.locations = f, true, nil
	if p.braces(f, inside); f.isEntry {
		p.Entries = append(p.Entries, f)
	}
}

// tuning reads a directive between a function's parameters and its body.
func (p *parser) tuning(f *Function) {
	directive, sizes := p.next(), [3]int{1, 1, 1}
	if directive == ".pragma" {
		p.skipThrough(";")
		return
	}
	for i := 0; i < len(sizes) && p.atNumber(); i++ {
		sizes[i] = min(p.count(), 1<<16)
		p.accept(",")
	}
	switch directive {
	case ".maxntid":
		f.maxThreads = sizes[0] * sizes[1] * sizes[2]
	case ".reqntid":
		f.block = sizes
	case ".minnctapersm", ".maxnctapersm", ".maxnreg", ".noreturn":
	default:
		f.needs = directive
	}
}

func (p *parser) parameters(in *scope) (list []*Variable) {
	if p.accept("(") {
		p.list(")", func() { list = append(list, p.declarator(p.qualifiers(), in)) })
	}
	return list
}

var spaces = map[string]Space{"global": Global, "const": Constant, "shared": Shared, "shared::cta": Shared, "local": Local, "param": Param, "param::entry": Param, "param::func": Param}

// qualifiers reads what comes before the names in a declaration.
func (p *parser) qualifiers() Variable {
	v, lanes := Variable{pos: p.pos(), align: 1}, 1
	for p.atDirective() {
		switch word := p.next()[1:]; {
		case word == "reg":
			v.isRegister = true
		case word == "align":
			if v.align = p.count(); v.align > maxAlignment || v.align == 0 || v.align&(v.align-1) != 0 {
				refuse(v.pos, "an alignment of %d is not a power of two up to %d", v.align, maxAlignment)
			}
		case word == "v2", word == "v4":
			lanes = int(word[1] - '0')
		case word == "attribute":
			p.skipThrough(")")
		case spaces[word] != Generic && v.Space == Generic:
			v.Space = spaces[word]
		case word == "ptr", spaces[word] != Generic: // what a parameter points to
		case types[word] != nil:
			v.Type, v.Size = word, types[word].Size*lanes
		case word == "b128" && v.isRegister: // the instruction that uses it is refused
			v.Type = word
		default:
			refuse(v.pos, "the cpu device does not have PTX's .%s", word)
		}
	}
	if v.Type == "" || v.isRegister == (v.Space != Generic) {
		p.unexpected("a declaration")
	}
	v.align = max(v.align, v.Size)
	return v
}

func (p *parser) declarator(v Variable, in *scope) *Variable {
	if v.Name = p.name(); p.accept("<") {
		v.numbered = p.count()
		p.expect(">")
	}
	elementSize := v.Size
	for p.accept("[") {
		if v.IsArray = true; p.token == "]" {
			v.Size = Unsized
		} else if n := p.count(); v.Size != Unsized {
			v.Size = min(v.Size*n, maxVariableBytes)
		}
		p.expect("]")
	}
	if p.accept("=") {
		if v.initial = flatten(nil, p.operand()); v.Size == Unsized {
			v.Size = len(v.initial) * elementSize
		}
	}
	if p.bytes += max(v.Size, 0); p.bytes >= maxVariableBytes {
		refuse(v.pos, "with %s, the module's variables reach the limit of %d GiB", v.Name, maxVariableBytes>>30)
	}
	in.variables[v.Name] = &v
	return &v
}

func flatten(list []operand, o operand) []operand {
	if o.kind != group {
		return append(list, o)
	}
	for _, part := range o.parts {
		list = flatten(list, part)
	}
	return list
}

func (p *parser) declaration(in *scope, isExtern bool) {
	common := p.qualifiers()
	common.isExtern = isExtern
	p.list(";", func() {
		if v := p.declarator(common, in); (v.Space == Global || v.Space == Constant) && !isExtern && v.Size != Unsized {
			p.Variables = append(p.Variables, v)
		}
	})
}

func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		refuse(p.pos(), "the PTX is nested more than %d deep", maxNesting)
	}
	return func() { p.depth-- }
}

func (p *parser) braces(f *Function, in *scope) {
	defer p.nest()()
	for p.expect("{"); !p.accept("}"); {
		switch {
		case p.accept(";"):
		case p.token == "{":
			p.braces(f, newScope(in))
		case p.accept(".loc"):
			p.loc()
		case p.token == ".pragma":
			p.skipThrough(";")
		case p.atDirective():
			p.declaration(in, false)
		default:
			p.instruction(f, in)
		}
	}
}

func (p *parser) location() location { return location{p.count(), p.count(), p.count()} }

func (p *parser) loc() {
	at := p.location()
	delete(p.inlinedAt, at)
	for p.accept(",") {
		if p.name() == "inlined_at" {
			p.inlinedAt[at] = p.location()
		} else {
			p.operand()
		}
	}
	if p.isMerged = at.line == 0; p.isMerged {
		return
	}
	p.locations = nil
	for isInlined := true; isInlined && len(p.locations) < maxNesting; at, isInlined = p.inlinedAt[at] {
		p.locations = append(p.locations, at)
	}
}

func (p *parser) instruction(f *Function, in *scope) {
	i := &instruction{scope: in, pos: p.pos(), locations: p.locations, isMerged: p.isMerged}
	if p.accept("@") {
		i.guard = &operand{negated: p.accept("!"), name: p.name()}
	}
	name := p.name()
	switch {
	case !p.accept(":"):
		i.opcode = name
		p.list(";", func() { i.operands = append(i.operands, p.operand()) })
	case p.token == ".callprototype", p.token == ".calltargets":
		p.skipThrough(";")
		return
	case p.accept(".branchtargets"):
		p.list(";", func() { in.targets[name] = append(in.targets[name], p.operand()) })
		return
	case in.labels[name] != nil:
		refuse(i.pos, "the label %s is defined twice", name)
	default:
		i.label = &Label{Name: name}
		in.labels[name] = i.label
	}
	f.body = append(f.body, i)
}

func (p *parser) operand() (o operand) {
	defer p.nest()()
	part := func() { o.kind, o.parts = group, append(o.parts, p.operand()) }
	switch {
	case p.accept("{"):
		o.kind = group
		p.list("}", part)
	case p.accept("("):
		o.kind = group
		p.list(")", part)
	case p.accept("["):
		if p.list("]", part); len(o.parts) == 1 && o.parts[0].kind <= integer {
			o = operand{kind: indirect, name: o.parts[0].name, bits: o.parts[0].bits}
		}
	case p.atNumber(), p.token == "-":
		if o = p.number(); p.accept("(") { // one byte of an address, in the value of a variable
			o.parts = []operand{p.operand()}
			p.expect(")")
		}
	default:
		if o.negated, o.name = p.accept("!"), p.name(); o.name == "generic" && p.accept("(") {
			o.name = p.name()
			p.expect(")")
		}
		if p.accept("+") || p.token == "-" {
			o.bits = p.number().bits
		} else if p.accept("|") {
			o = operand{kind: group, parts: []operand{o, {name: p.name()}}}
		}
	}
	return o
}

func (p *parser) number() (o operand) {
	isNegative := p.accept("-")
	text := strings.ToLower(p.token)
	var err error
	var sign uint64
	switch {
	case strings.HasPrefix(text, "0f"):
		o.kind, sign = single, 1<<31
		o.bits, err = strconv.ParseUint(text[2:], 16, 32)
	case strings.HasPrefix(text, "0d"):
		o.kind, sign = double, 1<<63
		o.bits, err = strconv.ParseUint(text[2:], 16, 64)
	case !strings.HasPrefix(text, "0x") && strings.ContainsAny(text, ".e"):
		var f float64
		f, err = strconv.ParseFloat(text, 64)
		o.kind, sign, o.bits = double, 1<<63, math.Float64bits(f)
	default:
		o.kind = integer
		o.bits, err = strconv.ParseUint(strings.TrimSuffix(text, "u"), 0, 64)
	}
	if err != nil {
		p.unexpected("a number")
	}
	if p.next(); isNegative && o.kind == integer {
		o.bits = -o.bits
	} else if isNegative {
		o.bits ^= sign
	}
	return o
}
