package generate

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/packages"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
)

// Sources finds the functions of packages that were loaded with their syntax. It is a golang.Environment whose code has no places.
type Sources map[*types.Func]*golang.Func

// SourcesOf indexes the functions that have a body.
func SourcesOf(loaded ...*packages.Package) Sources {
	sources := Sources{}
	for _, pkg := range loaded {
		for _, file := range pkg.Syntax {
			for _, decl := range file.Decls {
				if decl, ok := decl.(*ast.FuncDecl); ok && decl.Body != nil {
					if fn, ok := pkg.TypesInfo.Defs[decl.Name].(*types.Func); ok {
						sources[fn] = &golang.Func{Syntax: decl, Info: pkg.TypesInfo}
					}
				}
			}
		}
	}
	return sources
}

// Resolve implements golang.Environment.
func (s Sources) Resolve(fn *types.Func) (*golang.Func, error) { return s[fn], nil }

// CanCapture implements golang.Environment.
func (Sources) CanCapture(*types.Var) bool { return false }

// Place implements golang.Environment.
func (Sources) Place(token.Pos) kernel.Pos { return kernel.Pos{} }
