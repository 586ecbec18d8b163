package generate

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/driver/kernel/golang"
)

// A kind says which of a folder's files a unit has.
type kind int

const (
	plain kind = iota
	tests
	externalTests
)

var fileNames = [...]string{plain: "gpush_generated.go", tests: "gpush_generated_test.go", externalTests: "gpush_generated_external_test.go"}

func isGenerated(file string) bool { return slices.Contains(fileNames[:], filepath.Base(file)) }

// isFixed reports whether a package is Go's, or a part of package gpu. Such a package is not searched, and is taken not to change.
func isFixed(p *packages.Package) bool {
	module := strings.TrimSuffix(golang.GPUPath, "gpu")
	folder, _, _ := strings.Cut(strings.TrimPrefix(p.PkgPath, module), "/")
	return p.Module == nil || strings.HasPrefix(p.PkgPath, module) && slices.Contains([]string{"gpu", "driver", "internal"}, folder)
}

// versionOf returns the version of a package's module, or "" if its files are the user's to edit.
func versionOf(p *packages.Package) string {
	if p.Module.Replace != nil {
		return p.Module.Replace.Version
	}
	return p.Module.Version
}

// folderPath is the import path of the folder that a package is in.
func folderPath(p *packages.Package) string {
	if p.PkgPath == p.ForTest+"_test" {
		return p.ForTest
	}
	return p.PkgPath
}

func importsOf(p *packages.Package) []*packages.Package {
	return slices.Collect(packages.Postorder([]*packages.Package{p}))
}

func dependsOnGPU(p *packages.Package) bool {
	return slices.ContainsFunc(importsOf(p), func(p *packages.Package) bool { return p.PkgPath == golang.GPUPath })
}

func (g *generator) load(patterns []string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("generate needs the go command, which is not on PATH")
	}
	if files, err := g.goCommand("env", "GOMOD", "GOWORK"); err != nil {
		return err
	} else if files == os.DevNull {
		return errors.New("generate needs a Go module, and there is no go.mod in this folder or above it: run go mod init NAME")
	}
	config := &packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule, Dir: g.dir, Tests: true}
	outline, err := packages.Load(config, patterns...)
	if err != nil {
		return err
	} else if len(outline) == 0 {
		return fmt.Errorf("there is no Go package at %s", strings.Join(patterns, " "))
	}
	// Most of the time would go to the bodies of functions that are never looked at.
	onlyDeclarations := map[string]bool{}
	for p := range packages.Postorder(outline) {
		for _, file := range p.GoFiles {
			onlyDeclarations[file] = isFixed(p) && p.PkgPath != "cmp"
		}
	}
	config.Mode, config.Fset = packages.LoadAllSyntax|packages.NeedModule|packages.NeedForTest, g.fset
	config.ParseFile = func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
		return parse(fset, name, source, onlyDeclarations[name])
	}
	listed, err := packages.Load(config, patterns...)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(p *packages.Package) bool { return strings.HasSuffix(p.ID, ".test") })
	if err := firstErrors(listed); err != nil {
		return err
	}
	g.index(listed)
	return nil
}

func parse(fset *token.FileSet, name string, source []byte, onlyDeclarations bool) (*ast.File, error) {
	if isGenerated(name) {
		return parser.ParseFile(fset, name, source, parser.PackageClauseOnly)
	} else if !onlyDeclarations {
		return parser.ParseFile(fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
	}
	file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.FuncDecl); ok {
			decl.Body = nil
		}
	}
	return file, err
}

// firstErrors returns the errors of the first package that has any, since those of its importers follow from them.
func firstErrors(listed []*packages.Package) error {
	for p := range packages.Postorder(listed) {
		var errs []error
		for _, err := range p.Errors {
			file, _, _ := strings.Cut(err.Pos, ":")
			// Such a package has lost its functions' bodies, and may be of a later Go than this parser's.
			isExpected := isFixed(p) && (err.Kind == packages.TypeError || err.Kind == packages.ParseError)
			if err.Pos == "" {
				errs = append(errs, errors.New(err.Msg))
			} else if !isExpected && !isGenerated(file) {
				errs = append(errs, err)
			}
		}
		if len(errs) > 0 {
			return errors.Join(errs...)
		} else if p.Module == nil && slices.Contains(listed, p) {
			return fmt.Errorf("%s is not a package of a module: name a folder, in or below one that has a go.mod", p.PkgPath)
		}
	}
	return nil
}

// index builds the SSA form, and lists the units.
func (g *generator) index(listed []*packages.Package) {
	g.ssa, g.packages = ssa.NewProgram(g.fset, ssa.InstantiateGenerics), map[*types.Package]*packages.Package{}
	var withSource []*packages.Package
	for p := range packages.Postorder(listed) {
		if !isFixed(p) || p.PkgPath == "cmp" {
			g.packages[p.Types], withSource = p, append(withSource, p)
			g.ssa.CreatePackage(p.Types, p.Syntax, p.TypesInfo, true)
			for _, file := range p.Syntax {
				g.files[g.fset.File(file.Pos())] = sourceFile{file, p}
			}
		} else {
			g.ssa.CreatePackage(p.Types, nil, nil, true)
		}
		if isFixed(p) || versionOf(p) != "" {
			continue
		}
		u := &unit{Package: p, isListed: slices.Contains(listed, p), embedded: map[string]bool{}}
		switch p.PkgPath {
		case p.ForTest:
			u.kind = tests
		case p.ForTest + "_test":
			u.kind = externalTests
		}
		if g.unitOf(folderPath(p), u.kind) == nil { // a test may have a copy of its own of another package
			g.units = append(g.units, u)
		}
	}
	slices.SortStableFunc(g.units, func(a, b *unit) int { return int(a.kind - b.kind) })
	g.sources = SourcesOf(withSource...)
	g.ssa.Build()
}

func (g *generator) unitOf(folder string, k kind) *unit {
	if i := slices.IndexFunc(g.units, func(u *unit) bool { return folderPath(u.Package) == folder && u.kind == k }); i >= 0 {
		return g.units[i]
	}
	return nil
}

// has reports whether the code at pos, which is in u's package, is in one of u's files.
func (u *unit) has(pos token.Pos) bool {
	return (u.kind != plain) == strings.HasSuffix(u.Fset.Position(pos).Filename, "_test.go")
}
