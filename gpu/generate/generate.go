// Package generate is the command gpush generate. It compiles the functions that a program passes to
// package gpu, and writes their IR into a Go file of the program.
//
// A unit is what gets one file: a package, its tests, or its external tests. The generated code does not name the functions,
// so that it still compiles when they change. It has their places in the source instead, and embeds that source, by which a launch tells that they have.
package generate

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
	"github.com/gpush/gpush/gpu/internal/program"
)

// A generator is one run of the command.
type generator struct {
	dir          string
	fset         *token.FileSet
	ssa          *ssa.Program
	packages     map[*types.Package]*packages.Package // those whose code may go to a device
	files        map[*token.File]sourceFile           // of those
	sources      Sources
	units        []*unit // each after those that it imports
	declarations map[string][]program.Declaration
	problems     []problem
}

// A unit is the part of a package that has one generated file.
type unit struct {
	*packages.Package
	kind      kind
	isListed  bool // on the command line
	functions []*function
	embedded  map[string]bool // the names of files
}

type problem struct {
	at      token.Position
	message string
}

// Run generates code for the packages that patterns match, as go build would read them in dir, and for the editable packages that those need.
// If it refuses anything, it changes no file.
func Run(dir string, patterns []string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	g := &generator{dir: dir, fset: token.NewFileSet(), files: map[*token.File]sourceFile{}, declarations: map[string][]program.Declaration{}}
	if err := g.load(patterns); err != nil {
		return err
	}
	for _, u := range g.units {
		if dependsOnGPU(u.Package) {
			g.checkDirectives(u)
			if err := g.ship(u); err != nil {
				return err
			}
		}
	}
	if len(g.problems) > 0 {
		return g.report()
	}
	return g.writeFiles()
}

func (g *generator) checkDirectives(u *unit) {
	for _, file := range u.Syntax {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if err := golang.CheckComment(comment.Text); err != nil {
					g.problems = append(g.problems, problem{g.fset.Position(comment.Pos()), err.Error()})
				}
			}
		}
	}
}

// problemOf places an error at pos, unless it has a place of its own.
func (g *generator) problemOf(pos token.Pos, err error) problem {
	if refusal, ok := errors.AsType[*kernel.Error](err); ok {
		return problem{g.fset.Position(cmp.Or(token.Pos(refusal.Pos.Offset), pos)), refusal.Message}
	}
	return problem{g.fset.Position(pos), err.Error()}
}

func (g *generator) report() error {
	slices.SortFunc(g.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.Filename, b.at.Filename), a.at.Offset-b.at.Offset, cmp.Compare(a.message, b.message))
	})
	var errs []error
	for _, p := range slices.Compact(g.problems) {
		if name, err := filepath.Rel(g.dir, p.at.Filename); err == nil {
			p.at.Filename = name
		}
		errs = append(errs, fmt.Errorf("%v: %s", p.at, p.message))
	}
	return errors.Join(errs...)
}
