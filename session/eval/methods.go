package eval

import (
	"strings"

	"github.com/gpush/gpush/session/eval/rtype"
)

// refreshMethods gives the methods that decls declare to the run-time types that already exist,
// and so to every value of them, wherever it is.
func (e *Evaluator) refreshMethods(decls []*decl) error {
	changed := map[string]bool{}
	for _, d := range decls {
		if receiver, _, isMethod := strings.Cut(d.name, "."); isMethod || d.function() == nil {
			changed[receiver] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, source := range e.types.WithMethodsFrom(changed) {
		e.nextSerial() // so that this unit is newer than all before
		u := e.check(e.scope, func(u *unit) { u.addVar(rootName, u.spell(source)) })
		if len(u.problems) > 0 {
			continue // the type has been replaced, and keeps the methods that it had
		}
		if err := rtype.Catch(func() { u.view.Type(u.pkg.Scope().Lookup(rootName).Type()) }); err != nil {
			return err
		}
	}
	return nil
}
