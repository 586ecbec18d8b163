package lower

import (
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/traefik/yaegi/interp"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

var (
	boolType    = reflect.TypeFor[bool]()
	intType     = reflect.TypeFor[int]()
	uintptrType = reflect.TypeFor[uintptr]()
	rawPointer  = reflect.TypeFor[unsafe.Pointer]()
	frameType   = reflect.TypeFor[*rt.Frame]()
)

// An operand is a variable, or a constant of package k.
type operand struct {
	text     string
	typ      reflect.Type
	constant bool
}

func (x operand) String() string { return x.text }

func join(operands []operand) string {
	texts := make([]string, len(operands))
	for i, x := range operands {
		texts[i] = x.text
	}
	return strings.Join(texts, ", ")
}

// A variable is written as its number between two marks until it is given a name.
const mark = "`"

type variable struct {
	typ    reflect.Type
	name   string
	pinned bool // lives across blocks
	block  int
	last   int // the last line that mentions it, or 0
}

type line struct {
	text  string
	block int
}

// A text is the source of one function for yaegi, and the symbols it uses.
type text struct {
	lines     []line
	block     int
	variables []variable
	params    []string
	symbols   map[string]reflect.Value
	typeNames map[reflect.Type]string
	zeros     map[reflect.Type]operand
	targets   map[int]bool
	polls     bool
}

func newText() *text {
	return &text{
		symbols: map[string]reflect.Value{}, typeNames: map[reflect.Type]string{},
		zeros: map[reflect.Type]operand{}, targets: map[int]bool{},
	}
}

func (t *text) emit(format string, args ...any) {
	t.lines = append(t.lines, line{fmt.Sprintf(format, args...), t.block})
}

func (t *text) emitCall(results []operand, fn operand, args string) {
	if len(results) == 0 {
		t.emit("%s(%s)", fn, args)
	} else {
		t.emit("%s = %s(%s)", join(results), fn, args)
	}
}

func (t *text) startBlock(index int) {
	t.block = index
	t.emit(":")
}

func (t *text) jump(block int) {
	t.targets[block] = true
	t.emit("goto L%d", block)
}

func (t *text) stopFlag() string {
	t.polls = true
	return "stop"
}

func (t *text) variable(typ reflect.Type) operand {
	t.variables = append(t.variables, variable{typ: typ})
	return operand{text: mark + strconv.Itoa(len(t.variables)-1) + mark, typ: typ}
}

func (t *text) variableAt(number string) *variable {
	i, _ := strconv.Atoi(number)
	return &t.variables[i]
}

func (t *text) pin(x operand) { t.variableAt(strings.Trim(x.text, mark)).pinned = true }

// compute puts the value of an expression in a new variable.
func (t *text) compute(typ reflect.Type, format string, args ...any) operand {
	x := t.variable(typ)
	t.emit("%s = %s", x, fmt.Sprintf(format, args...))
	return x
}

func (t *text) parameter(typ reflect.Type) operand {
	name := "p" + strconv.Itoa(len(t.params))
	t.params = append(t.params, name+" "+t.typeName(typ))
	return operand{text: name, typ: typ}
}

// zero returns a variable that is never assigned.
func (t *text) zero(typ reflect.Type) operand {
	if _, ok := t.zeros[typ]; !ok {
		t.zeros[typ] = t.variable(typ)
		t.pin(t.zeros[typ])
	}
	return t.zeros[typ]
}

func (t *text) symbol(prefix string, v reflect.Value) string {
	name := prefix + strconv.Itoa(len(t.symbols))
	t.symbols[name] = v
	return "k." + name
}

func (t *text) constant(v reflect.Value) operand { return operand{t.symbol("C", v), v.Type(), true} }

func (t *text) integer(n int) operand { return t.constant(reflect.ValueOf(n)) }

func (t *text) integerValue(constant operand) int {
	return int(t.symbols[strings.TrimPrefix(constant.text, "k.")].Int())
}

func (t *text) typeName(typ reflect.Type) string {
	if _, ok := t.typeNames[typ]; !ok {
		t.typeNames[typ] = t.symbol("T", reflect.Zero(reflect.PointerTo(typ)))
	}
	return t.typeNames[typ]
}

// nameVariables lets variables that live within one block share storage,
// because yaegi allocates every variable of a function at every call.
func (t *text) nameVariables() (declarations []string) {
	parts := make([][]string, len(t.lines))
	for i, line := range t.lines {
		parts[i] = strings.Split(line.text, mark)
		for j := 1; j < len(parts[i]); j += 2 {
			v := t.variableAt(parts[i][j])
			v.pinned = v.pinned || v.last > 0 && v.block != line.block
			v.block, v.last = line.block, i
		}
	}
	free := map[reflect.Type][]string{}
	for i := range t.lines {
		var ending []*variable
		for j := 1; j < len(parts[i]); j += 2 {
			v := t.variableAt(parts[i][j])
			if spare := free[v.typ]; v.name == "" && !v.pinned && len(spare) > 0 {
				v.name, free[v.typ] = spare[len(spare)-1], spare[:len(spare)-1]
			} else if v.name == "" {
				v.name = "v" + strconv.Itoa(len(declarations))
				declarations = append(declarations, "var "+v.name+" "+t.typeName(v.typ))
			}
			if parts[i][j] = v.name; v.last == i && !v.pinned {
				v.last, ending = 0, append(ending, v)
			}
		}
		for _, v := range ending {
			free[v.typ] = append(free[v.typ], v.name)
		}
		t.lines[i].text = strings.Join(parts[i], "")
	}
	return declarations
}

func (t *text) source(results []reflect.Type) string {
	resultNames := make([]string, len(results))
	for i, result := range results {
		resultNames[i] = t.typeName(result)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "package main\nimport \"k\"\nfunc F(fr %s, %s) (%s) {\n",
		t.typeName(frameType), strings.Join(t.params, ", "), strings.Join(resultNames, ", "))
	// The frame starts out zeroed, and running the declarations would allocate it again.
	fmt.Fprintf(&b, "goto start\nvar stop %s\n%s\nstart:\n", t.typeName(reflect.TypeFor[*bool]()), strings.Join(t.nameVariables(), "\n"))
	if t.polls {
		b.WriteString("stop = fr.Stop\n")
	}
	labelled := !t.polls
	for _, line := range t.lines {
		text := line.text
		if text == ":" && !t.targets[line.block] {
			continue
		} else if text == ":" {
			text = fmt.Sprintf("L%d:", line.block)
		}
		// yaegi loops for ever when several jumps lead straight to a return.
		if labelled && (line.text == ":" || strings.HasPrefix(text, "return")) {
			b.WriteString("fr.At = 0\n")
		}
		b.WriteString(text + "\n")
		labelled = line.text == ":"
	}
	b.WriteString("}\n")
	return b.String()
}

// compile gives the function an interpreter of its own, which is collected
// with it, and which nothing changes while other goroutines run it.
func (t *text) compile(results []reflect.Type) rt.Body {
	source := t.source(results)
	yaegi := interp.New(interp.Options{Stdout: io.Discard, Stderr: io.Discard, Args: []string{}})
	err := yaegi.Use(interp.Exports{
		"k/k":                            t.symbols,
		"github.com/traefik/yaegi/yaegi": {"convert": reflect.ValueOf(converter)},
	})
	if err == nil {
		_, err = yaegi.Eval(source)
	}
	var fn reflect.Value
	if err == nil {
		fn, err = yaegi.Eval("F")
	}
	if err != nil {
		panic(rtype.Unsupported(fmt.Sprintf("this function, which the interpreter rejects (%v)", err)))
	}
	return rt.BodyOf(fn)
}
