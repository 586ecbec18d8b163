package kernel

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// MaxValues is how many run-time values one message can carry.
const MaxValues = 16

// A Message is something that a kernel prints, or fails with. The device records
// only the bits of its values, and the host formats them, so every device prints as Go does.
type Message struct {
	Pos      token.Pos
	Fatal    bool
	Style    string // Print, Println, Printf, or the built-in print or println
	operands []operand
}

type operand struct {
	text *string // a string is always a constant
	kind types.BasicKind
}

const badIndex = "runtime error: index out of range [%d] with length %d"

// Values is how many values m carries.
func (m *Message) Values() int {
	return len(slices.DeleteFunc(slices.Clone(m.operands), func(o operand) bool { return o.text != nil }))
}

func (m *Message) format() string {
	if m.Style != "Printf" || len(m.operands) == 0 {
		return ""
	}
	return *m.operands[0].text
}

// ToStderr reports whether m is printed by a built-in function.
func (m *Message) ToStderr() bool { return strings.HasPrefix(m.Style, "print") }

// Format returns the text of m with these values.
func (m *Message) Format(values []uint64) string {
	args := make([]any, len(m.operands))
	for i, o := range m.operands {
		if o.text != nil {
			args[i] = *o.text
		} else {
			args[i], values = decode(o.kind, values[0]), values[1:]
		}
	}
	switch m.Style {
	case "Printf":
		if index, ok := args[min(1, len(args)-1)].(int64); ok && index < 0 && args[0] == badIndex {
			return fmt.Sprintf("runtime error: index out of range [%d]", index)
		}
		return fmt.Sprintf(args[0].(string), args[1:]...)
	case "Print":
		return fmt.Sprint(args...)
	case "print":
		return fmt.Sprintf(strings.Repeat("%v", len(args)), args...)
	}
	return fmt.Sprintln(args...)
}

func decode(kind types.BasicKind, bits uint64) any {
	return map[types.BasicKind]any{
		types.Bool: bits != 0, types.Float32: math.Float32frombits(uint32(bits)), types.Float64: math.Float64frombits(bits),
		types.Int: int(bits), types.Int8: int8(bits), types.Int16: int16(bits), types.Int32: int32(bits), types.Int64: int64(bits),
		types.Uint: uint(bits), types.Uint8: uint8(bits), types.Uint16: uint16(bits), types.Uint32: uint32(bits), types.Uint64: bits,
		types.Uintptr: uintptr(bits),
	}[kind]
}

func basicKindOf(t *Type) types.BasicKind {
	return types.Universe.Lookup(scalars[t.Kind].Name).Type().(*types.Basic).Kind()
}

func (c *compiler) addReport(m *Message, r *Report) {
	if len(r.Values) > MaxValues {
		c.refuse("printing more than %d values at once: use several calls", MaxValues)
	}
	m.Pos, r.Message = c.pos, len(c.kernel.Messages)
	c.kernel.Messages = append(c.kernel.Messages, m)
	c.emit(r)
}

func (c *compiler) failWhen(r *Report, format string) {
	m := &Message{Fatal: true, Style: "Printf", operands: []operand{{text: &format}}}
	for _, v := range r.Values {
		m.operands = append(m.operands, operand{kind: basicKindOf(v.Type)})
	}
	c.addReport(m, r)
}

func (c *compiler) check(failed *Expr, message string) { c.failWhen(&Report{When: failed}, message) }

func (c *compiler) checkBounds(failed *Expr, format string, values ...*Expr) {
	c.failWhen(&Report{When: failed, Values: values, Unchecked: c.frame.unchecked}, format)
}

// report emits m with the values of args.
func (c *compiler) report(m *Message, args []ast.Expr) {
	pos, r := c.pos, &Report{}
	for _, arg := range args {
		for _, v := range c.exprs(arg) {
			if v.text == nil && v.typ.Kind >= Array {
				c.refuse("printing a %s: print its numbers one by one", v.typ.Name)
			}
			if v.typ.named != nil && !m.ToStderr() {
				for _, method := range []string{"String", "Error", "Format"} {
					if found, _, _ := types.LookupFieldOrMethod(v.typ.named, false, nil, method); found != nil {
						c.refuse("printing a %s, which has a %s method: convert it to a number first", v.typ.Name, method)
					}
				}
			}
			if v.typ.named != nil && strings.Contains(m.format(), "%T") {
				c.refuse("printing the type of a %s: write its name in the format", v.typ.Name)
			}
			o := operand{text: v.text}
			if v.text == nil {
				o.kind, r.Values = basicKindOf(v.typ), append(r.Values, v.expr)
				if basic, ok := c.frame.fn.Info.TypeOf(arg).Underlying().(*types.Basic); ok {
					o.kind = types.Default(basic).(*types.Basic).Kind() // int, not int64
				}
			}
			m.operands = append(m.operands, o)
		}
	}
	c.pos = pos
	c.addReport(m, r)
}

// panicCall takes a number, a string, or a message made by fmt.Sprintf and the like.
func (c *compiler) panicCall(arg ast.Expr) {
	m, args := &Message{Fatal: true, Style: "Print"}, []ast.Expr{arg}
	if call, ok := ast.Unparen(arg).(*ast.CallExpr); ok {
		if fn, ok := typeutil.Callee(c.frame.fn.Info, call).(*types.Func); ok {
			styles := map[string]string{"fmt.Sprintf": "Printf", "fmt.Errorf": "Printf", "fmt.Sprint": "Print", "errors.New": "Print"}
			if style, ok := styles[fn.FullName()]; ok {
				m.Style, args = style, call.Args
			}
		}
	}
	c.report(m, args)
}

// A Fault is a thread's panic, or a bug that the cpu device found.
type Fault struct {
	Kernel        string
	Pos           token.Pos
	Text          string
	Block, Thread [3]int
	Other         token.Pos // the earlier access of a data race
	OtherText     string
}

func (f *Fault) Error() string {
	return fmt.Sprintf("%s (kernel %s, block %s, thread %s)", f.Text, f.Kernel, FormatIndex(f.Block), FormatIndex(f.Thread))
}

// Position is the line of the kernel that failed.
func (f *Fault) Position() token.Pos { return f.Pos }

// FormatIndex writes a thread's or a block's index without its trailing zero axes.
func FormatIndex(index [3]int) string {
	switch {
	case index[2] != 0:
		return fmt.Sprintf("(%d, %d, %d)", index[0], index[1], index[2])
	case index[1] != 0:
		return fmt.Sprintf("(%d, %d)", index[0], index[1])
	}
	return fmt.Sprint(index[0])
}
