package eval

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"
)

// A decl is a declared constant group, type, function or method. It is kept as
// syntax and checked again wherever it is needed, which is how it follows the
// names it uses when they are declared again.
type decl struct {
	syntax   ast.Decl
	end      token.Pos // before any of its identifiers were renamed
	name     string    // "f", "T.M", or the first name of a group
	text     string    // of a constant group or a type
	uses     []string  // the names it needs, outside any function body
	bodyUses []string
	saw      map[string]int // the serial of each of those when it was declared; nil until then
}

func (d *decl) function() *ast.FuncDecl {
	fn, _ := d.syntax.(*ast.FuncDecl)
	return fn
}

func (d *decl) is(tok token.Token) bool {
	group, ok := d.syntax.(*ast.GenDecl)
	return ok && group.Tok == tok
}

// A variable is the storage of a top-level name.
type variable struct {
	name       string
	typ        types.Type
	address    unsafe.Pointer // nil until it is first needed
	runtime    reflect.Type
	users      []*slot     // code that has its address
	superseded atomic.Bool // the name now means something else
}

// A binding is what a name means: one of its fields is set.
type binding struct {
	decl     *decl
	variable *variable
	pkg      *types.Package
	imported types.Object     // by import . "path"
	methods  map[string]*decl // under methodsOf(type name)
	lost     bool             // the variable went with an earlier worker
	serial   int              // changes when the meaning does
}

func methodsOf(typeName string) string { return typeName + "." }

// A scope is the session's names, or a cell's changes to them.
type scope struct {
	parent *scope
	names  map[string]binding
}

func newScope(parent *scope) *scope { return &scope{parent, map[string]binding{}} }

func (s *scope) lookup(name string) binding {
	for ; s != nil; s = s.parent {
		if b, ok := s.names[name]; ok {
			return b
		}
	}
	return binding{}
}

// method returns the declaration of a type's method, or nil.
func (s *scope) method(typeName, name string) *decl {
	return s.lookup(methodsOf(typeName)).methods[name]
}

// unalias returns the name of the type that name, or what it points to, stands for.
func (s *scope) unalias(name string) string {
	for seen := map[string]bool{}; !seen[name]; {
		seen[name] = true
		if d := s.lookup(name).decl; d != nil && d.is(token.TYPE) {
			if spec := d.syntax.(*ast.GenDecl).Specs[0].(*ast.TypeSpec); spec.Assign.IsValid() {
				name = baseName(spec.Type)
			}
		}
	}
	return name
}

// declare adds d to s.
func (e *Evaluator) declare(s *scope, d *decl) {
	if receiver, method, ok := strings.Cut(d.name, "."); ok {
		methods := map[string]*decl{}
		maps.Copy(methods, s.lookup(methodsOf(receiver)).methods)
		methods[method] = d
		s.names[methodsOf(receiver)] = binding{methods: methods, serial: e.nextSerial()}
		return
	}
	for _, id := range declaredNames(d.syntax) {
		b := binding{decl: d, serial: e.nextSerial()}
		if old := s.lookup(id.Name); old.decl != nil && d.text != "" && old.decl.text == d.text {
			b.serial = old.serial
		}
		s.names[id.Name] = b
	}
}

func (e *Evaluator) nextSerial() int {
	e.serial++
	return e.serial
}

// bind makes name mean b in the session.
func (e *Evaluator) bind(name string, b binding) {
	old := e.scope.lookup(name)
	if old.variable != nil && old.variable != b.variable {
		old.variable.superseded.Store(true)
		for _, user := range old.variable.users {
			user.forget() // or its code would keep the old value alive
		}
		old.variable.users = nil
	}
	if old.serial != b.serial {
		e.generation.Add(1)
		if old.serial != 0 || b.methods != nil {
			e.version.Add(1)
		}
		e.machine.Unlink()
	}
	e.scope.names[name], e.changed[name] = b, true
}

func declaredNames(d ast.Decl) []*ast.Ident {
	var names []*ast.Ident
	switch d := d.(type) {
	case *ast.FuncDecl:
		names = append(names, d.Name)
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return slices.DeleteFunc(names, func(id *ast.Ident) bool { return id.Name == "_" })
}

// baseName returns T for T, *T and *T[E].
func baseName(typ ast.Expr) string {
	for n := range ast.Preorder(typ) {
		if id, ok := n.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}

// mentions guesses the names that n needs, before it has been type-checked: every
// identifier that could be a use. One that might be a package is also given with a dot before it.
func mentions(n ast.Node) []string {
	var names []string
	var visit func(n ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			names = append(names, n.Name)
		case *ast.SelectorExpr:
			if id, ok := n.X.(*ast.Ident); ok {
				names = append(names, "."+id.Name)
			}
			ast.Inspect(n.X, visit)
			return false
		case *ast.Field:
			ast.Inspect(n.Type, visit)
			return false
		}
		return true
	}
	ast.Inspect(n, visit)
	slices.Sort(names)
	return slices.Compact(names)
}

func withoutBody(fn *ast.FuncDecl) *ast.FuncDecl {
	stripped := *fn
	stripped.Body = nil
	return &stripped
}

func (e *Evaluator) newDecl(syntax ast.Decl) *decl {
	d := &decl{syntax: syntax, end: syntax.End(), name: "_"}
	if names := declaredNames(syntax); len(names) > 0 {
		d.name = names[0].Name
	}
	fn := d.function()
	if fn == nil {
		d.uses = mentions(syntax)
		var words []string
		for _, spec := range syntax.(*ast.GenDecl).Specs {
			words = append(words, e.wordsOf(spec))
		}
		d.text = strings.Join(words, "\n")
		return d
	}
	if fn.Recv.NumFields() > 0 && d.name != "_" {
		d.name = baseName(fn.Recv.List[0].Type) + "." + d.name
	}
	d.uses, d.bodyUses = mentions(&ast.FuncDecl{Recv: fn.Recv, Name: ast.NewIdent("_"), Type: fn.Type}), mentions(fn.Body)
	return d
}

// settleUses replaces d's guessed uses with the real ones, so that a later
// variable called max or log leaves alone a function that meant the built-in or the package.
func (u *unit) settleUses(d *decl) {
	if fn := d.function(); fn != nil {
		d.uses, d.bodyUses = u.usesIn(withoutBody(fn)), u.usesIn(fn.Body)
	} else {
		d.uses = u.usesIn(d.syntax)
	}
	d.saw = map[string]int{}
	for _, name := range slices.Concat(d.uses, d.bodyUses) {
		d.saw[name] = u.env.lookup(name).serial
	}
}

// usesIn lists the top-level names that n uses, and renames packages to names that nothing can shadow.
func (u *unit) usesIn(n ast.Node) []string {
	var names []string
	for n := range ast.Preorder(n) {
		if group, ok := n.(*ast.GenDecl); ok && group.Tok == token.CONST {
			// An expression that a group repeats may mean something else each time, and Uses has only the last.
			names = append(names, slices.DeleteFunc(mentions(group), func(name string) bool {
				_, isConst := u.pkg.Scope().Lookup(name).(*types.Const)
				return !isConst
			})...)
		}
		id, _ := n.(*ast.Ident)
		obj := u.info.Uses[id]
		if pkg, ok := obj.(*types.PkgName); ok {
			id.Name = u.e.packageName(pkg.Imported())
			names = append(names, id.Name)
		} else if obj != nil && u.pkg.Scope().Lookup(obj.Name()) == originOf(obj) {
			names = append(names, id.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func originOf(obj types.Object) types.Object {
	if fn, ok := obj.(*types.Func); ok {
		return fn.Origin()
	}
	return obj
}
