package kernel

import (
	"fmt"
	"slices"
)

// RunPasses runs the passes with these names, in the table's order, and verifies the result of each.
func RunPasses(k *Func, target Target, options Options, names ...string) (*Lowered, error) {
	l := newLowering(k, target, options)
	for _, name := range names {
		if !slices.ContainsFunc(passes, func(p pass) bool { return p.name == name }) {
			return nil, fmt.Errorf("there is no pass %s", name)
		}
	}
	for _, p := range passes {
		if slices.Contains(names, p.name) {
			p.run(l)
			if err := Verify(l.Func); err != nil {
				return nil, fmt.Errorf("after pass %s: %w\n%v", p.name, err, l.Func)
			}
		}
	}
	return &l.Lowered, l.Resolve()
}

// PoisonWrapping makes each operation that is marked exact, and wraps all the same, give a result that nothing else would.
// C leaves such a result undefined, but the cpu device would give the right one.
func PoisonWrapping(f *Func) {
	rewriteExprs(f.Body.Body, func(e *Expr) *Expr {
		if !e.Exact || e.Type.Size == 8 {
			return e
		}
		wide := Operation(e.Op, Scalar(Int64), mapped(e.Args, func(arg *Expr) *Expr { return Conversion(Scalar(Int64), arg) })...)
		narrow := Conversion(e.Type, wide)
		return Choice(Binary(Eq, wide, Conversion(Scalar(Int64), narrow)), narrow, Constant(e.Type, 3))
	})
}
