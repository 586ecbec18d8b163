package generate

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
	"github.com/gpush/gpush/gpu/internal/program"
)

// needs collects the declarations that could change what a function means.
type needs struct {
	g        *generator
	list     []program.Need
	owners   []*packages.Package // of each
	followed map[ast.Node]bool
	err      error
}

// An extent is how much of a function's declaration matters.
type extent bool

const header, whole extent = false, true

// A sourceFile is a file whose code may go to a device.
type sourceFile struct {
	syntax *ast.File
	pkg    *packages.Package
}

// packageAt returns a package that has the file of pos, or nil. A package and its copy for tests share their files.
func (g *generator) packageAt(pos token.Pos) *packages.Package { return g.files[g.fset.File(pos)].pkg }

// add notes the declaration at pos. It returns its number and first line, or -1 if it cannot change.
func (n *needs) add(pkg *packages.Package, pos token.Pos, e extent) (index, first int) {
	if pkg == nil || isFixed(pkg) {
		return -1, 0
	}
	at := n.g.fset.Position(pos)
	decl, err := n.g.declarationAt(at)
	if err != nil {
		n.err = &kernel.Error{Pos: kernel.Pos{Offset: int(pos)}, Message: err.Error()}
		return -1, 0
	}
	need := program.Need{Package: folderPath(pkg), File: filepath.Base(at.Filename), Name: decl.Name}
	isSame := func(other program.Need) bool {
		return other.Package == need.Package && other.File == need.File && other.Name == need.Name
	}
	if index = slices.IndexFunc(n.list, isSame); index < 0 {
		index, n.list, n.owners = len(n.list), append(n.list, need), append(n.owners, pkg)
		n.checkBuildConstraints(need, pos)
	}
	switch added := &n.list[index]; {
	case versionOf(pkg) != "":
		added.Module, added.Version, added.Line = pkg.Module.Path, versionOf(pkg), decl.First
	case e == whole || decl.Sum == decl.HeaderSum:
		added.Sum, added.IsHeader = decl.Sum, false
	case added.Sum == "":
		added.Sum, added.IsHeader = decl.HeaderSum, true
	}
	return index, decl.First
}

func (g *generator) declarationAt(at token.Position) (program.Declaration, error) {
	list, ok := g.declarations[at.Filename]
	if !ok {
		source, err := os.ReadFile(at.Filename)
		if err == nil {
			list, err = program.Declarations(source)
		}
		if err != nil {
			return program.Declaration{}, err
		}
		g.declarations[at.Filename] = list
	}
	here := slices.DeleteFunc(slices.Clone(list), func(d program.Declaration) bool { return at.Line < d.First || d.Last < at.Line })
	if len(here) != 1 {
		return program.Declaration{}, fmt.Errorf("device code needs each declaration on lines of its own: run gofmt")
	}
	return here[0], nil
}

// checkBuildConstraints refuses a file that another build may leave out, with nothing to show for it. The function's own file is known to be in.
func (n *needs) checkBuildConstraints(need program.Need, pos token.Pos) {
	if need.Package == n.list[0].Package && need.File == n.list[0].File {
		return
	}
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	isForEverySystem, _ := nowhere.MatchFile("", need.File)
	hasConstraint := slices.ContainsFunc(n.g.files[n.g.fset.File(pos)].syntax.Comments, func(group *ast.CommentGroup) bool {
		return slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return constraint.IsGoBuild(c.Text) })
	})
	if !isForEverySystem || hasConstraint {
		n.err = &kernel.Error{Pos: kernel.Pos{Offset: int(pos)}, Message: fmt.Sprintf("device code depends on %s, which is only in some builds: move it to a file that has no build constraint", need.Name)}
	}
}

// addFunction notes device code, and all that it names.
func (n *needs) addFunction(f *golang.Func) {
	if f.Syntax != nil {
		n.add(n.g.packageAt(f.Syntax.Pos()), f.Syntax.Pos(), whole)
		n.follow(f.Syntax, f.Info, f.Syntax.Pos(), f.Syntax.End())
	}
	n.addTypes(slices.Collect(maps.Values(f.TypeArgs)))
}

func (n *needs) addTypes(list []types.Type) {
	set := map[types.Type]bool{}
	for _, t := range list {
		parts(t, set)
	}
	var objects []types.Object
	for t := range set {
		if t, ok := t.(interface{ Obj() *types.TypeName }); ok {
			objects = append(objects, t.Obj())
		}
	}
	slices.SortFunc(objects, func(a, b types.Object) int { return n.g.compare(a.Pos(), b.Pos()) })
	for _, object := range objects {
		n.addObject(object)
	}
}

// addUsesOf notes what decides how a literal holds variables: their types, and whether the methods that are called on them take their address.
func (n *needs) addUsesOf(variables []*types.Var, literal *golang.Func) {
	for _, v := range variables {
		n.addTypes([]types.Type{v.Type()})
		path := n.g.pathTo(literal.Syntax.Pos())
		for node := range ast.Preorder(path[len(path)-2]) {
			selector, ok := node.(*ast.SelectorExpr)
			if ok && literal.Info.Selections[selector] != nil && mentions(selector.X, v, literal.Info) {
				n.addObject(literal.Info.Selections[selector].Obj())
			}
		}
	}
}

// mentions reports whether e is v or a part of it.
func mentions(e ast.Expr, v *types.Var, info *types.Info) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return mentions(e.X, v, info)
	case *ast.IndexExpr:
		return mentions(e.X, v, info)
	case *ast.Ident:
		return info.Uses[e] == v
	}
	return false
}

// follow notes what code names, other than what is declared between from and to.
func (n *needs) follow(code ast.Node, info *types.Info, from, to token.Pos) {
	if n.followed[code] {
		return
	}
	n.followed[code] = true
	for node := range ast.Preorder(code) {
		name, _ := node.(*ast.Ident)
		if object := info.Uses[name]; object != nil && (object.Pos() < from || object.Pos() >= to) {
			n.addObject(object)
		}
	}
}

// pathTo lists the syntax around pos, from the inside out to the file.
func (g *generator) pathTo(pos token.Pos) []ast.Node {
	path, _ := astutil.PathEnclosingInterval(g.files[g.fset.File(pos)].syntax, pos, pos+1)
	return path
}

// addObject notes the declaration of a name, and whatever gives it its type or its constant value.
func (n *needs) addObject(object types.Object) {
	pkg := n.g.packages[object.Pkg()]
	if pkg == nil || isFixed(pkg) || n.g.packageAt(object.Pos()) == nil {
		return
	}
	if _, isImport := object.(*types.PkgName); isImport {
		n.add(pkg, object.Pos(), whole)
		return
	}
	_, isFunction := object.(*types.Func)
	n.add(pkg, object.Pos(), extent(!isFunction))
	for _, node := range n.g.pathTo(object.Pos()) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil {
				n.follow(node.Recv, pkg.TypesInfo, node.Pos(), node.End())
			}
			n.follow(node.Type, pkg.TypesInfo, node.Pos(), node.End())
		case *ast.RangeStmt:
			n.follow(node.X, pkg.TypesInfo, node.X.Pos(), node.X.End())
		case *ast.AssignStmt, *ast.GenDecl, *ast.Field:
			n.follow(node, pkg.TypesInfo, node.Pos(), node.End())
		default:
			continue
		}
		return
	}
}

// embedSources has each file that is needed embedded by its own unit.
func (n *needs) embedSources() {
	for i, need := range n.list {
		k := plain
		if strings.HasSuffix(need.File, "_test.go") {
			if k = tests; n.owners[i].PkgPath != need.Package {
				k = externalTests
			}
		}
		if need.Module == "" {
			n.g.unitOf(need.Package, k).embedded[need.File] = true
		}
	}
}
