package generate

import (
	"fmt"
	"go/types"
	"strings"

	"github.com/gpush/gpush/gpu/internal/program"
)

// signatureText is what program.Signature will return for a function of this type.
func signatureText(s *types.Signature) string { return speller{program.Spelling{}}.structure(s) }

type speller struct{ program.Spelling }

func (s speller) text(t types.Type) string {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return s.structure(t)
	}
	return s.Named(named.Obj().Pkg().Name()+"."+named.Obj().Name(), func() string { return s.structure(t) })
}

func (s speller) texts(tuple *types.Tuple) (texts []string) {
	for v := range tuple.Variables() {
		texts = append(texts, s.text(v.Type()))
	}
	return texts
}

func (s speller) structure(t types.Type) string {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String()
	case *types.Pointer:
		return "*" + s.text(t.Elem())
	case *types.Slice:
		return "[]" + s.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.text(t.Elem()))
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name()+" "+s.text(field.Type()))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case *types.Signature:
		return s.Function(s.texts(t.Params()), s.texts(t.Results()))
	}
	return "?"
}

// parts adds t to a set, with the types that it is made of.
func parts(t types.Type, set map[types.Type]bool) {
	if t == nil || set[t] {
		return
	}
	set[t] = true
	switch t := t.(type) {
	case *types.Alias:
		parts(t.Rhs(), set)
	case *types.Named:
		parts(t.Underlying(), set)
	case interface{ Elem() types.Type }:
		parts(t.Elem(), set)
	case *types.Struct:
		for field := range t.Fields() {
			parts(field.Type(), set)
		}
	case *types.Signature:
		parts(t.Params(), set)
		parts(t.Results(), set)
	case *types.Tuple:
		for v := range t.Variables() {
			parts(v.Type(), set)
		}
	}
}
