package eval

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"reflect"
	"runtime"

	"github.com/gpush/gpush/session/cell"
)

// maxParsedType bounds the size of a value whose type comes from a file.
const maxParsedType = 1 << 30

// ParseType returns the type that text would mean in a cell. It runs nothing, so the text may come from a file.
func (e *Evaluator) ParseType(text string) (reflect.Type, error) {
	notAType := fmt.Errorf("%.100q is not a type", text)
	if _, err := parser.ParseExpr(text); err != nil {
		return nil, notAType
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	file, _ := e.parse(&cell.Cell{Text: text}, 0, len(text), "package main; var _ ", "\n")
	if file == nil {
		return nil, notAType
	}
	u := e.check(e.scope, func(u *unit) { u.add(file.Decls[0]) })
	if len(u.problems) > 0 {
		return nil, errors.New(plain(u.problems[0].message))
	}
	t := u.info.TypeOf(file.Decls[0].(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Type)
	if size := types.SizesFor("gc", runtime.GOARCH).Sizeof(t); size < 0 || size > maxParsedType {
		return nil, fmt.Errorf("%.100s is too large", text)
	}
	return u.view.Type(t), nil
}
