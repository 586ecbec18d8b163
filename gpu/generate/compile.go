package generate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
	"github.com/gpush/gpush/gpu/internal/program"
)

// A function is a use, compiled. It implements golang.Environment.
type function struct {
	program.Function
	use
	*needs
	unit     *unit
	source   *golang.Func
	spans    []span
	captures []*types.Var
	sizes    []int // of those
	err      error
}

func (g *generator) compile(u *unit, use use, makers []*ssa.Function) *function {
	f := &function{use: use, unit: u, needs: &needs{g: g, followed: map[ast.Node]bool{}}}
	f.Signature, f.IsKernel = signatureText(use.fn.Signature), use.isKernel
	if f.source = g.sourceOf(use.fn); f.source == nil {
		f.err = program.ErrNoSource
		return f
	}
	f.Name = f.source.Name()
	f.findPlaces(makers)
	if f.err = f.checkTypeParameters(); f.err != nil {
		return f
	} else if f.IsKernel && !golang.IsKernel(f.source.Signature()) {
		f.err = fmt.Errorf("%s is not a kernel: a kernel's first parameter is a gpu.Thread, and it has no results", f.Name)
		return f
	}
	code, captures, err := golang.Compile(f, golang.Spec{Func: f.source, AsArgument: !f.IsKernel})
	if f.err = err; err != nil {
		return f
	}
	if f.IR = code.String(); f.IsKernel {
		f.Params = f.source.ParamNames()
	}
	for i, capture := range captures {
		f.captures, f.sizes = append(f.captures, capture.Var), append(f.sizes, code.Params[len(code.Params)-len(captures)+i].Var.Type.Size)
	}
	f.addFunction(f.source)
	f.addUsesOf(f.captures, f.source)
	f.err = f.needs.err
	return f
}

// sourceOf returns the source of a function value, or nil if it is not any one declaration or literal.
func (g *generator) sourceOf(fn *ssa.Function) *golang.Func {
	object, _ := fn.Object().(*types.Func)
	if object == nil {
		literal, ok := fn.Syntax().(*ast.FuncLit)
		if !ok {
			return nil
		}
		return instance(golang.Func{Syntax: literal, Info: g.packageOf(fn).TypesInfo}, fn.TypeParams(), fn.TypeArgs())
	}
	source, receiver := g.sources[object.Origin()], object.Signature().Recv()
	switch {
	case receiver == nil && golang.IsLibrary(object):
		return golang.Instance(object.Origin(), fn.TypeArgs())
	case source == nil:
		return nil
	case receiver == nil:
		return instance(*source, source.Signature().TypeParams(), fn.TypeArgs())
	}
	isMethodExpression := len(fn.FreeVars) == 0 && fn.Signature.Params().Len() > 0 && types.Identical(fn.Signature.Params().At(0).Type(), receiver.Type())
	if !isMethodExpression {
		return nil
	}
	base := types.Unalias(receiver.Type())
	if pointer, ok := base.(*types.Pointer); ok {
		base = types.Unalias(pointer.Elem())
	}
	return instance(*source, source.Signature().RecvTypeParams(), slices.Collect(base.(*types.Named).TypeArgs().Types()))
}

func instance(f golang.Func, params *types.TypeParamList, args []types.Type) *golang.Func {
	f.TypeArgs = map[*types.TypeParam]types.Type{}
	for i, arg := range args {
		f.TypeArgs[params.At(i)] = arg
	}
	return &f
}

// packageOf returns the package that has fn's source.
func (g *generator) packageOf(fn *ssa.Function) *packages.Package {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	if fn.Object() != nil {
		return g.packages[fn.Object().Pkg()]
	}
	return g.packages[fn.Pkg.Pkg]
}

// Resolve implements golang.Environment.
func (f *function) Resolve(fn *types.Func) (*golang.Func, error) {
	source := f.g.sources[fn]
	if source != nil {
		f.addFunction(source)
	}
	return source, nil
}

// CanCapture implements golang.Environment. Only a package's own generated file can name its variables.
func (f *function) CanCapture(v *types.Var) bool {
	return v.Kind() != types.PackageVar || v.Pkg() == f.unit.Types
}

// Place implements golang.Environment.
func (f *function) Place(pos token.Pos) kernel.Pos {
	if !pos.IsValid() {
		return kernel.Pos{}
	}
	at := f.g.fset.Position(pos)
	place := kernel.Pos{File: filepath.Base(at.Filename), Line: at.Line, Column: at.Column, Offset: int(pos)}
	if need, first := f.add(f.g.packageAt(pos), pos, header); need >= 0 {
		place.File, place.Line = strconv.Itoa(need), at.Line-first+1
	}
	return place
}

func (g *generator) compare(a, b token.Pos) int {
	x, y := g.fset.Position(a), g.fset.Position(b)
	return cmp.Or(strings.Compare(x.Filename, y.Filename), x.Offset-y.Offset)
}
