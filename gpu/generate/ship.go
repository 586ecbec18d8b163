package generate

import (
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
)

// ship gives u the functions that it may pass to package gpu, other than those that its imports have.
func (g *generator) ship(u *unit) error {
	s := g.search(u)
	var list []*function
	for _, use := range s.uses() {
		list = append(list, g.compile(u, use, s.makers[use.fn]))
	}
	list = withoutDeviceValues(list)
	refuseLookalikes(list)
	all := slices.Clone(list)
	list = slices.DeleteFunc(list, func(f *function) bool { return g.isShippedFor(u, f) })
	if err := g.locateVariables(u, s, list); err != nil {
		return err
	}
	for _, f := range list {
		if f.err != nil {
			pos := s.sites[f.fn]
			if f.source != nil && f.source.Syntax != nil {
				pos = f.fn.Pos()
			}
			p := g.problemOf(pos, f.err)
			isAnArgument := slices.ContainsFunc(all, func(other *function) bool { return other.fn == f.fn && other.err == nil })
			if isMeant := s.certain[f.use] || f.isKernel && !isAnArgument; isMeant && g.isMadeBy(u, s.makers[f.fn]) {
				g.problems = append(g.problems, p)
			}
			// It may be only a function of the same type as one that is launched. If not, the launch gives the reason.
			f.IR, f.Variables, f.Refusal = "", nil, fmt.Sprintf("%s:%d: %s", filepath.Base(p.at.Filename), p.at.Line, p.message)
			f.keepOnlyPlaces()
		}
		if f.Needs = f.list; f.Symbol != "" || len(f.Places) > 0 {
			u.functions = append(u.functions, f)
			f.embedSources()
		}
	}
	return nil
}

// isMadeBy reports whether a value comes from code that only u can ship: its own, or an instance of generic code.
func (g *generator) isMadeBy(u *unit, makers []*ssa.Function) bool {
	return slices.ContainsFunc(makers, func(fn *ssa.Function) bool {
		return fn.Pkg == nil || fn.Pkg.Pkg == u.Types || !slices.ContainsFunc(g.packages[fn.Pkg.Pkg].GoFiles, isGenerated)
	})
}

// isShippedFor reports whether f is in a generated file that is linked wherever u is.
func (g *generator) isShippedFor(u *unit, f *function) bool {
	imports := importsOf(u.Package)
	return slices.ContainsFunc(g.units, func(other *unit) bool {
		isLinked := slices.ContainsFunc(imports, func(p *packages.Package) bool {
			return p.PkgPath == other.PkgPath && (other.kind == plain || p == other.Package)
		})
		return isLinked && slices.ContainsFunc(other.functions, func(shipped *function) bool {
			return shipped.Signature == f.Signature && shipped.IsKernel == f.IsKernel && shipped.Symbol == f.Symbol && slices.Equal(shipped.spans, f.spans)
		})
	})
}

// withoutDeviceValues drops the literals that are inside of device code.
func withoutDeviceValues(list []*function) []*function {
	compiled := map[*ssa.Function]bool{}
	for _, f := range list {
		compiled[f.fn] = compiled[f.fn] || f.err == nil
	}
	return slices.DeleteFunc(list, func(f *function) bool {
		outer := f.fn.Parent()
		for outer != nil && !compiled[outer] {
			outer = outer.Parent()
		}
		return outer != nil
	})
}
