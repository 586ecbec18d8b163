package generate

import (
	"errors"
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/gpu/internal/program"
)

// This file finds where function literals keep the variables from around them. That is the compiler's choice, which it
// tells to debuggers, but only in full when it does not optimize. So a variable is refused if optimizing could change the choice.

// checkedReleases are those in which optimizing changes a closure in no other way than mayBeHeldEitherWay allows for.
var checkedReleases = []string{"go1.26", "go1.27"}

// largestCopy is the size above which a closure always points to a variable.
const largestCopy = 128

func isLocal(v *types.Var) bool { return v.Kind() != types.PackageVar }

// locateVariables fills in the Variables of each function. The writer supplies those of the top level.
func (g *generator) locateVariables(u *unit, s *search, list []*function) error {
	var compiled *probe
	for _, f := range list {
		f.Variables = make([]program.Variable, len(f.captures))
		if f.err != nil || !slices.ContainsFunc(f.captures, isLocal) {
			continue
		}
		if compiled == nil {
			var err error
			if compiled, err = g.probe(u, list); err != nil {
				return err
			}
		}
		f.Go, f.err = compiled.release, f.locateIn(compiled, s)
	}
	return nil
}

func (f *function) locateIn(compiled *probe, s *search) error {
	if !slices.Contains(checkedReleases, compiled.release) {
		return fmt.Errorf("this gpush does not know how %s keeps the local variables that a function literal reads: pass them to a kernel as arguments, or update gpush", compiled.release)
	}
	at := f.g.fset.Position(f.source.Syntax.Pos())
	var layouts [][]program.Variable
	for _, closure := range compiled.closures[line{at.Filename, at.Line}] {
		if layout, ok := f.layoutIn(closure); ok {
			layouts = append(layouts, layout)
		}
	}
	if len(layouts) == 0 || slices.ContainsFunc(layouts, func(other []program.Variable) bool { return !slices.Equal(other, layouts[0]) }) {
		return errors.New("the compiler does not say where this function literal keeps the variables that it reads: give it a line of its own, and take out any code that can never run")
	}
	f.Variables = layouts[0]
	for i, v := range f.captures {
		if v.Kind() == types.ResultVar || f.Variables[i].ByReference && f.sizes[i] <= largestCopy && s.mayBeHeldEitherWay(f.fn, v) {
			return fmt.Errorf("a compiled program cannot be sure where this function literal keeps %s, which other code changes: write %[1]s := %[1]s before it", v.Name())
		}
	}
	return nil
}

// layoutIn returns where a closure has f's variables. It fails for that of another literal or instance.
func (f *function) layoutIn(c closure) ([]program.Variable, bool) {
	layout := make([]program.Variable, len(f.captures))
	for i, v := range f.captures {
		if !isLocal(v) {
			continue
		}
		slot, ok := c[v.Name()]
		if !ok || slot.size != f.sizes[i] {
			return nil, false
		}
		layout[i] = slot.Variable
	}
	return layout, true
}

// mayBeHeldEitherWay reports whether a variable that literal points to could be copied instead, once the compiler has inlined another function literal.
// A variable is copied if its address is not taken, and it does not change after the first literal that uses it has been made.
func (s *search) mayBeHeldEitherWay(literal *ssa.Function, v *types.Var) bool {
	for outer := literal.Parent(); outer != nil; outer = outer.Parent() {
		for _, block := range outer.Blocks {
			for _, instruction := range block.Instrs {
				if variable, ok := instruction.(*ssa.Alloc); ok && variable.Pos() == v.Pos() && s.isSharedWithHostLiteral(variable, literal) {
					return true
				}
			}
		}
	}
	return false
}

func (s *search) isSharedWithHostLiteral(variable *ssa.Alloc, literal *ssa.Function) (isShared bool) {
	for _, referrer := range *variable.Referrers() {
		switch referrer := referrer.(type) {
		case ssa.CallInstruction, *ssa.MakeInterface:
			return false // its address is taken
		case *ssa.MakeClosure:
			fn := referrer.Fn.(*ssa.Function)
			isAlwaysMade := s.certain[use{fn, true}] || s.certain[use{fn, false}] || fn == literal
			isShared = isShared || !isAlwaysMade
		}
	}
	return isShared
}
