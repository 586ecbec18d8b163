package golang

import (
	"go/ast"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/gpush/gpush/driver/kernel"
)

var printedKinds = map[string]reflect.Kind{
	"bool": reflect.Bool, "float32": reflect.Float32, "float64": reflect.Float64, "byte": reflect.Uint8, "rune": reflect.Int32,
	"int": reflect.Int, "int8": reflect.Int8, "int16": reflect.Int16, "int32": reflect.Int32, "int64": reflect.Int64,
	"uint": reflect.Uint, "uint8": reflect.Uint8, "uint16": reflect.Uint16, "uint32": reflect.Uint32, "uint64": reflect.Uint64,
	"uintptr": reflect.Uintptr,
}

func (c *compiler) addReport(m *kernel.Message, r *kernel.Report) {
	if len(r.Values) > kernel.MaxValues {
		c.refuse("printing more than %d values at once: use several calls", kernel.MaxValues)
	}
	m.Pos, r.Message = c.place(), m
	c.emit(r)
}

func (c *compiler) failWhen(r *kernel.Report, format string) {
	m := &kernel.Message{Fatal: true, Style: "Printf", Operands: []kernel.Operand{{Kind: reflect.String, Text: format}}}
	for _, v := range r.Values {
		m.Operands = append(m.Operands, kernel.Operand{Kind: printedKinds[v.Type.Key]})
	}
	c.addReport(m, r)
}

func (c *compiler) check(failed *kernel.Expr, message string) {
	c.failWhen(&kernel.Report{When: failed}, message)
}

func (c *compiler) checkBounds(failed *kernel.Expr, format string, values ...*kernel.Expr) {
	c.failWhen(&kernel.Report{When: failed, Values: values, Unchecked: c.frame.unchecked}, format)
}

// report emits m with the values of args.
func (c *compiler) report(m *kernel.Message, args []ast.Expr) {
	pos, r := c.pos, &kernel.Report{When: kernel.Truth(true)}
	c.inOrder(args...)
	for _, arg := range args {
		for _, v := range c.exprs(arg) {
			if c.checkPrintable(m, v); v.text != nil {
				m.Operands = append(m.Operands, kernel.Operand{Kind: reflect.String, Text: *v.text})
				continue
			}
			name := v.typ.Key
			if basic, ok := c.frame.fn.Info.TypeOf(arg).Underlying().(*types.Basic); ok {
				name = types.Default(basic).(*types.Basic).Name() // int, not int64
			}
			m.Operands, r.Values = append(m.Operands, kernel.Operand{Kind: printedKinds[name]}), append(r.Values, v.expr)
		}
	}
	c.pos = pos
	c.addReport(m, r)
}

func (c *compiler) checkPrintable(m *kernel.Message, v value) {
	if v.text == nil && !v.typ.IsScalar() {
		c.refuse("printing a %s: print its numbers one by one", v.typ.Name)
	}
	named := c.named[v.typ].Named
	if named == nil {
		return
	}
	for _, method := range []string{"String", "Error", "Format"} {
		if found, _, _ := types.LookupFieldOrMethod(named, false, nil, method); found != nil && !m.ToStderr() {
			c.refuse("printing a %s, which has a %s method: convert it to a number first", v.typ.Name, method)
		}
	}
	if strings.Contains(m.Template(), "%T") {
		c.refuse("printing the type of a %s: write its name in the format", v.typ.Name)
	}
}

// panicCall takes a number, a string, or a message made by fmt.Sprintf and the like.
func (c *compiler) panicCall(arg ast.Expr) {
	m, args := &kernel.Message{Fatal: true, Style: "Print"}, []ast.Expr{arg}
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
