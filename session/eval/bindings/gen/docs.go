package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// docsOf returns the doc comments in files as JSON, under "Name", "Type.Member", and "" for the package's own.
func docsOf(files []string, wanted func(name string) bool) []byte {
	docs := map[string]string{}
	add := func(owner string, names []*ast.Ident, comments ...*ast.CommentGroup) {
		for _, name := range names {
			if text := cmp.Or(comments...).Text(); text != "" && wanted(name.Name) {
				docs[strings.TrimPrefix(owner+"."+name.Name, ".")] = text
			}
		}
	}
	for _, path := range files {
		file := must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution))
		docs[""] += file.Doc.Text()
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				add(receiverName(n), []*ast.Ident{n.Name}, n.Doc)
			case *ast.ValueSpec:
				add("", n.Names, n.Doc, n.Comment, stack[1].(*ast.GenDecl).Doc)
			case *ast.TypeSpec:
				add("", []*ast.Ident{n.Name}, n.Doc, n.Comment, stack[1].(*ast.GenDecl).Doc)
				return true
			case *ast.Field:
				add(stack[2].(*ast.TypeSpec).Name.Name, n.Names, n.Doc, n.Comment)
			default:
				return true
			}
			return false
		})
	}
	return must(json.Marshal(docs))
}

func receiverName(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return ""
	}
	name, _, _ := strings.Cut(types.ExprString(fn.Recv.List[0].Type), "[")
	return strings.TrimPrefix(name, "*")
}

// publicNames lists the names under which cells know the types of gpush's other packages.
func publicNames(loaded []*packages.Package) string {
	var b strings.Builder
	seen := map[string]bool{}
	for _, pkg := range loaded {
		for _, name := range pkg.Types.Scope().Names() {
			alias, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !ok || !alias.Exported() || !slices.Contains(public, pkg.PkgPath) {
				continue
			}
			for t, ok := alias.Type().(*types.Alias); ok; t, ok = t.Rhs().(*types.Alias) {
				target, named := t.Rhs().(interface{ Obj() *types.TypeName })
				if !named || target.Obj().Pkg() == nil || !strings.HasPrefix(target.Obj().Pkg().Path(), module) {
					break
				}
				if inner := target.Obj().Pkg().Name() + "." + target.Obj().Name(); !seen[inner] {
					seen[inner] = true
					fmt.Fprintf(&b, "%q: %q,\n", inner, pkg.Name+"."+name)
				}
			}
		}
	}
	return b.String()
}
