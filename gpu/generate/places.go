package generate

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/gpu/internal/program"
)

// This file says how a running program will know a function value, which is by its type and the line of its machine code.

// A span is lines that the machine code of a function value may start in.
type span struct {
	file        string
	first, last int
}

// findPlaces says where a running program will find that the value's code is.
func (f *function) findPlaces(makers []*ssa.Function) {
	object, _ := f.fn.Object().(*types.Func)
	if object != nil && (f.source.Library != nil || isFixed(f.g.packages[object.Pkg()])) {
		if f.Symbol = object.Pkg().Path() + "." + object.Name(); len(f.source.TypeArgs) > 0 {
			f.Symbol += "[...]"
		}
	} else {
		f.addPlace(f.g.packageOf(f.fn), f.source.Syntax.Pos(), endOfCode(f.source.Syntax))
	}
	if object == nil || len(f.source.TypeArgs) == 0 {
		return
	}
	// Where generic code names a generic function, the compiler makes a literal that calls it.
	for _, maker := range makers {
		if len(maker.TypeArgs()) > 0 && maker.Syntax() != nil {
			for _, expr := range valuesOf(object.Origin(), maker.Syntax(), f.g.packageOf(maker).TypesInfo) {
				f.addPlace(f.g.packageOf(maker), expr.Pos(), expr.End())
			}
		}
	}
}

// endOfCode is the end of a function's last statement.
func endOfCode(fn ast.Node) token.Pos {
	for node := range ast.Preorder(fn) {
		if body, ok := node.(*ast.BlockStmt); ok && len(body.List) > 0 {
			return body.List[len(body.List)-1].End()
		}
	}
	return fn.End()
}

// valuesOf lists the names of fn in code, other than those by which it is called.
func valuesOf(fn *types.Func, code ast.Node, info *types.Info) (names []*ast.Ident) {
	ast.PreorderStack(code, nil, func(node ast.Node, stack []ast.Node) bool {
		name, _ := node.(*ast.Ident)
		if used, ok := info.Uses[name].(*types.Func); ok && used.Origin() == fn && !isCalled(name, stack) {
			names = append(names, name)
		}
		return true
	})
	return names
}

func isCalled(name ast.Node, stack []ast.Node) bool {
	for _, outer := range slices.Backward(stack) {
		switch outer := outer.(type) {
		case *ast.CallExpr:
			return name.End() <= outer.Lparen
		case *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr, *ast.ParenExpr:
		default:
			return false
		}
	}
	return false
}

func (f *function) addPlace(pkg *packages.Package, from, to token.Pos) {
	start := f.g.fset.Position(from)
	s := span{start.Filename, start.Line, f.g.fset.Position(to).Line}
	if need, first := f.add(pkg, from, whole); need >= 0 && !slices.Contains(f.spans, s) {
		f.spans, f.Places = append(f.spans, s), append(f.Places, program.Place{Need: need, First: s.first - first, Last: s.last - first})
	}
}

// keepOnlyPlaces drops the needs of a function that has no code. Those of its places come first.
func (f *function) keepOnlyPlaces() {
	count := 0
	for _, place := range f.Places {
		count = max(count, place.Need+1)
	}
	f.list, f.owners = f.list[:count], f.owners[:count]
}

// refuseLookalikes refuses functions that a launch could take for each other.
func refuseLookalikes(list []*function) {
	bySignature := map[string][]*function{}
	for _, f := range list {
		bySignature[f.Signature] = append(bySignature[f.Signature], f)
	}
	for _, f := range list {
		for _, other := range bySignature[f.Signature] {
			isSameCode := f.fn == other.fn || f.IR == other.IR && f.source != nil && other.source != nil && f.source.Syntax == other.source.Syntax
			if f.err == nil && !isSameCode && clash(f.spans, other.spans) {
				f.err = errors.New("a compiled program cannot tell this function from another of the same type on its line: give each a line of its own")
			}
		}
	}
}

func clash(these, those []span) bool {
	for _, a := range these {
		for _, b := range those {
			isNested := a.first < b.first && b.last <= a.last || b.first < a.first && a.last <= b.last
			if a.file == b.file && a.first <= b.last && b.first <= a.last && !isNested {
				return true
			}
		}
	}
	return false
}

// checkTypeParameters refuses a generic function whose instances have the same type, which is all that tells them apart in a running program.
func (f *function) checkTypeParameters() error {
	if f.source.Syntax == nil || len(f.source.TypeArgs) == 0 {
		return nil
	}
	inSignature, inBody := map[types.Type]bool{}, map[types.Type]bool{}
	parts(f.source.Signature(), inSignature)
	if receiver := f.source.Signature().Recv(); receiver != nil {
		parts(receiver.Type(), inSignature)
	}
	for node := range ast.Preorder(f.source.Syntax) {
		if expr, ok := node.(ast.Expr); ok {
			parts(f.source.Info.Types[expr].Type, inBody)
		}
	}
	var hidden []string
	for param := range f.source.TypeArgs {
		if inBody[param] && !inSignature[param] {
			hidden = append(hidden, param.Obj().Name())
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return fmt.Errorf("a compiled program cannot tell the instances of this function apart, as the types of its parameters do not depend on %s: call it from a function that is not generic", slices.Min(hidden))
}
