package eval

import (
	"go/ast"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Watch implements core.Program.
func (e *Evaluator) Watch(functions []reflect.Value) (changed func() string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var names []string
	for _, fn := range functions {
		switch id := e.Identify(fn).(type) {
		case *slot:
			if id.user {
				names = append(names, id.name)
			}
		case *literal:
			if _, ok := id.fn.Syntax().(*ast.FuncLit); ok {
				names = append(names, id.unit.usesIn(id.fn.Syntax())...)
			} else { // a method expression
				names = append(names, id.unit.typeNames...)
			}
		}
	}
	reached := map[string]*decl{}
	for i := 0; i < len(names); i++ {
		if d := e.declarationOf(names[i]); d != nil && reached[names[i]] == nil {
			reached[names[i]] = d
			names = append(append(names, d.uses...), d.bodyUses...)
			for _, method := range e.scope.lookup(methodsOf(names[i])).methods {
				names = append(names, method.name)
			}
		}
	}
	return func() string {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, name := range slices.Sorted(maps.Keys(reached)) {
			if was, now := reached[name], e.declarationOf(name); now != was && (now == nil || now.text == "" || now.text != was.text) {
				return name
			}
		}
		return ""
	}
}

// declarationOf returns the declaration of a name such as f or T.M, or nil.
func (e *Evaluator) declarationOf(name string) *decl {
	if receiver, method, ok := strings.Cut(name, "."); ok {
		return e.scope.lookup(methodsOf(receiver)).methods[method]
	}
	return e.scope.lookup(name).decl
}
