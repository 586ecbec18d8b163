package builtin

import (
	"fmt"

	"github.com/gpush/gpush/driver/kernel"
)

// Map returns the kernel that sets dst[i] to f(sources[0][i], ...). Its parameters are dst, f and the sources.
// It is built here because Go cannot write a function of any number of types.
//
// With pairs, each thread has two elements, a block's width apart. It reads the sources at both first, so that those loads are in flight
// together, and stores one result before it works out the other, or NVIDIA's assembler moves the later loads down to their use.
func Map(result *kernel.Type, sources []*kernel.Type, pairs bool) *kernel.Func {
	m := mapping{Func: &kernel.Func{Name: "Map", Body: &kernel.Block{}}}
	m.addBuffer("dst", result)
	m.Params = append(m.Params, kernel.Param{Kind: kernel.Function, Var: &kernel.Var{Name: "f"}})
	for i, t := range sources {
		m.addBuffer(fmt.Sprint("src", i), t)
	}
	fits := func(i *kernel.Expr) *kernel.Expr { return kernel.Binary(kernel.Lt, i, kernel.Use(m.Params[0].Len)) }
	first, width := kernel.Axis(kernel.GlobalIdx, 0), kernel.Axis(kernel.BlockDim, 0)
	if !pairs {
		m.Body.Body = []kernel.Stmt{kernel.When(fits(first), m.apply(first)...)}
		return m.Func
	}
	first = kernel.Binary(kernel.Add, first, kernel.Binary(kernel.Mul, kernel.Axis(kernel.BlockIdx, 0), width))
	second := kernel.Binary(kernel.Add, first, width)
	m.Body.Body = []kernel.Stmt{&kernel.If{Cond: fits(second), Then: m.apply(first, second), Else: []kernel.Stmt{kernel.When(fits(first), m.apply(first)...)}}}
	return m.Func
}

type mapping struct{ *kernel.Func }

func (m mapping) addBuffer(name string, elem *kernel.Type) {
	data, length := &kernel.Var{Name: name, Type: kernel.PointerTo(elem)}, &kernel.Var{Name: name + "_len", Type: kernel.Scalar(kernel.Int64)}
	m.Params = append(m.Params, kernel.Param{Kind: kernel.Buffer, Var: data, Len: length})
}

func (m mapping) apply(indexes ...*kernel.Expr) []kernel.Stmt {
	dst, f, sources := m.Params[0].Var, m.Params[1].Var, m.Params[2:]
	var loads, stores []kernel.Stmt
	for _, i := range indexes {
		call := &kernel.Invoke{Callee: f, Results: []*kernel.Var{{Name: "result", Type: dst.Type.Elem}}}
		for _, source := range sources {
			element := &kernel.Var{Name: "element", Type: source.Var.Type.Elem}
			loads, call.Args = append(loads, kernel.Set(element, kernel.At(kernel.Use(source.Var), i))), append(call.Args, kernel.Use(element))
		}
		stores = append(stores, call, &kernel.Assign{Place: kernel.At(kernel.Use(dst), i), Value: kernel.Use(call.Results[0])})
	}
	return append(loads, stores...)
}
