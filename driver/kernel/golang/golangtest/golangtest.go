// Package golangtest compiles Go source for tests that cannot import package gpu, because it imports them.
package golangtest

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
)

// stubs declare as much of some packages as the tests use. The compiler supplies the bodies.
var stubs = map[string]string{
	golang.GPUPath: `package gpu
		type Dim3 struct{ X, Y, Z int }
		type Thread struct { X, Y, Z int; ThreadIdx, BlockIdx, BlockDim, GridDim Dim3 }
		type Buffer[T any] struct{}
		func (Thread) Sync()
		func Shared[T any](Thread) *T { panic(0) }
		func AtomicAdd[T any](p *T, v T) T { panic(0) }
		func AtomicCAS[T any](p *T, expected, v T) T { panic(0) }
		func ShuffleXor[T any](t Thread, v T, mask int) T { panic(0) }
		func Sync()`,
	"math": `package math
		func Sqrt(float64) float64
		func Pow(x, y float64) float64
		func J0(float64) float64`,
	"fmt": `package fmt
		func Println(...any) (int, error)
		func Printf(string, ...any) (int, error)
		func Sprint(...any) string`,
}

// A File is checked source. It implements golang.Environment.
type File struct {
	Fset    *token.FileSet
	Syntax  *ast.File
	sources map[*types.Func]*golang.Func
	byName  map[string]*golang.Func
}

// Import implements types.Importer.
func (f *File) Import(path string) (*types.Package, error) {
	syntax, err := parser.ParseFile(f.Fset, path, stubs[path], 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{IgnoreFuncBodies: true}).Check(path, f.Fset, []*ast.File{syntax}, nil)
}

// Check checks declarations, which use the packages gpu, math and fmt without importing them.
func Check(name, source string) (*File, error) {
	f := &File{Fset: token.NewFileSet(), sources: map[*types.Func]*golang.Func{}, byName: map[string]*golang.Func{}}
	header := []string{"package main"}
	for path := range stubs {
		if strings.Contains(source, path[strings.LastIndexByte(path, '/')+1:]+".") {
			header = append(header, fmt.Sprintf("import %q", path))
		}
	}
	var err error
	if f.Syntax, err = parser.ParseFile(f.Fset, name, strings.Join(header, "; ")+"\n//line "+name+":1:1\n"+source, parser.ParseComments); err != nil {
		return nil, err
	}
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
	if _, err := (&types.Config{Importer: f}).Check("main", f.Fset, []*ast.File{f.Syntax}, info); err != nil {
		return nil, err
	}
	for _, decl := range f.Syntax.Decls {
		if decl, ok := decl.(*ast.FuncDecl); ok {
			source := &golang.Func{Syntax: decl, Info: info}
			f.sources[info.Defs[decl.Name].(*types.Func)], f.byName[decl.Name.Name] = source, source
		}
	}
	return f, nil
}

// Func returns the function with a name.
func (f *File) Func(name string) *golang.Func { return f.byName[name] }

// Compile compiles the function with a name: as a kernel if it is one, and otherwise as an argument for one.
func (f *File) Compile(name string) (*kernel.Func, error) {
	source := f.Func(name)
	compiled, _, err := golang.Compile(f, golang.Spec{Func: source, AsArgument: !golang.IsKernel(source.Signature())})
	return compiled, err
}

// Resolve implements golang.Environment.
func (f *File) Resolve(fn *types.Func) (*golang.Func, error) { return f.sources[fn], nil }

// CanCapture implements golang.Environment.
func (*File) CanCapture(*types.Var) bool { return true }

// Place implements golang.Environment.
func (f *File) Place(pos token.Pos) kernel.Pos {
	at := f.Fset.Position(pos)
	return kernel.Pos{File: at.Filename, Line: at.Line, Column: at.Column}
}
