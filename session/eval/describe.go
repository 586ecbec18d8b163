package eval

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"strings"

	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval/bindings"
)

// Declares reports whether the session has a meaning for name.
func (e *Evaluator) Declares(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.scope.lookup(name).serial != 0
}

// Variable returns the variable called name, or an invalid value.
func (e *Evaluator) Variable(name string) reflect.Value {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v := e.scope.lookup(name).variable; v != nil {
		return v.pointer(v.runtime).Elem()
	}
	return reflect.Value{}
}

// Value returns the variable called name, or the function that an expression such as f or f[int] names.
func (e *Evaluator) Value(name string) (reflect.Value, error) {
	if v := e.Variable(name); v.IsValid() {
		return v, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	file, _ := e.parse(&cell.Cell{Text: name}, 0, len(name), "package main; var _ = ", "\n")
	if file != nil {
		u := e.check(e.scope, func(u *unit) { u.add(returning(file.Decls[0].(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Values[0])) })
		if len(u.problems) > 0 {
			return reflect.Value{}, errors.New(plain(u.problems[0].message))
		} else if fn := returned(u.build()); fn != nil {
			return u.Func(fn), nil
		}
	}
	return reflect.Value{}, fmt.Errorf("%s is not a variable or a function", name)
}

// Describe explains a name such as x, gpu, gpu.Run or x.Host, with its doc comment if it has one.
func (e *Evaluator) Describe(name string) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, err := parser.ParseExpr(name); err != nil {
		return "", fmt.Errorf("%s is not a name", name)
	}
	path := strings.Split(name, ".")
	u := e.check(e.scope, func(u *unit) { u.need([]string{path[0], "." + path[0]}) })
	_, obj := u.pkg.Scope().LookupParent(path[0], token.NoPos)
	for _, member := range path[1:] {
		if pkg, ok := obj.(*types.PkgName); ok {
			obj = pkg.Imported().Scope().Lookup(member)
		} else if obj != nil {
			obj, _, _ = types.LookupFieldOrMethod(obj.Type(), true, u.pkg, member)
		}
	}
	switch obj := obj.(type) {
	case nil:
		return "", fmt.Errorf("undefined: %s", name)
	case *types.PkgName:
		return declarations(obj.Imported()), nil
	default:
		return declaration(obj) + e.docOf(obj), nil
	}
}

func declaration(obj types.Object) string {
	text := types.ObjectString(obj, func(pkg *types.Package) string {
		if pkg == obj.Pkg() {
			return ""
		}
		return packageQualifier(pkg)
	})
	return plain(text) + "\n"
}

func declarations(pkg *types.Package) string {
	var b strings.Builder
	for _, name := range pkg.Scope().Names() {
		obj := pkg.Scope().Lookup(name)
		if !obj.Exported() {
			continue
		}
		if _, ok := obj.(*types.TypeName); !ok {
			b.WriteString(declaration(obj))
			continue
		}
		b.WriteString("type " + name + "\n")
		if named, ok := types.Unalias(obj.Type()).(*types.Named); ok && pkg.Path() == bindings.GPU && named.Obj().Pkg() == pkg {
			for m := range named.Methods() {
				b.WriteString("    " + declaration(m))
			}
		}
	}
	return b.String()
}

func (e *Evaluator) docOf(obj types.Object) string {
	var doc *ast.CommentGroup
	find := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if n.Name.Pos() == obj.Pos() {
				doc = n.Doc
			}
			return false
		case *ast.GenDecl:
			for _, spec := range n.Specs {
				if typ, ok := spec.(*ast.TypeSpec); ok && spec.Pos() == obj.Pos() {
					doc = cmp.Or(typ.Doc, n.Doc)
				} else if spec.Pos() == obj.Pos() {
					doc = n.Doc
				}
			}
		}
		return doc == nil
	}
	if d := e.scope.lookup(obj.Name()).decl; d != nil {
		ast.Inspect(d.syntax, find)
	}
	if source := e.library.Source(obj.Pkg()); source != nil {
		for _, file := range source.Files {
			ast.Inspect(file, find)
		}
	}
	var text strings.Builder
	for line := range strings.Lines(doc.Text()) {
		text.WriteString("    " + line)
	}
	return text.String()
}
