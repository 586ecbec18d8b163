package eval

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/gpush/gpush/session/cell"
)

// A cell's statements are checked twice. First they are the body of one function,
// where Go's own rules resolve names and infer types. Then each becomes a
// function of its own, so that its temporaries die with it, and the variables it
// defined become the session's.

const (
	showName = hidden + "show"
	moreName = hidden + "more"
)

// defined lists the names that a top-level statement declares.
func defined(stmt ast.Stmt) []*ast.Ident {
	switch stmt := stmt.(type) {
	case *ast.LabeledStmt:
		return defined(stmt.Stmt)
	case *ast.DeclStmt:
		if stmt.Decl.(*ast.GenDecl).Tok == token.VAR {
			return declaredNames(stmt.Decl)
		}
	case *ast.AssignStmt:
		var names []*ast.Ident
		for _, target := range stmt.Lhs {
			if id, ok := target.(*ast.Ident); ok && stmt.Tok == token.DEFINE && id.Name != "_" {
				names = append(names, id)
			}
		}
		return names
	}
	return nil
}

// asFunction joins the statements, and opens a block wherever one declares a name again.
func (p *Program) asFunction() *ast.FuncDecl {
	fn := newFunc(rootName, nil)
	block, inBlock := fn.Body, map[string]bool{}
	for _, s := range p.steps {
		for _, stmt := range s.stmts {
			names := defined(stmt)
			old := len(slices.DeleteFunc(slices.Clone(names), func(id *ast.Ident) bool { return !inBlock[id.Name] }))
			_, isVar := stmt.(*ast.DeclStmt)
			mayRedeclare := !isVar && old < len(names) // as := may, beside a new name
			if old > 0 && !mayRedeclare {
				inner := &ast.BlockStmt{}
				block.List = append(block.List, inner)
				block, inBlock = inner, map[string]bool{}
			}
			for _, id := range names {
				inBlock[id.Name] = true
			}
			block.List = append(block.List, stmt)
		}
	}
	return fn
}

// expression returns the expression that ends s, if its value may go unused.
func (p *Program) expression(s *step) ast.Expr {
	if len(s.stmts) == 0 {
		return nil
	}
	stmt, ok := s.stmts[len(s.stmts)-1].(*ast.ExprStmt)
	mustBeUsed := s.item.Kind == cell.Statements && s != p.finalStep()
	if !ok || mustBeUsed {
		return nil
	}
	return stmt.X
}

func (p *Program) finalStep() *step {
	for _, s := range slices.Backward(p.steps) {
		if len(s.stmts) > 0 {
			return s
		}
	}
	return nil
}

// earlyVariables lists the statements that declare variables which the cell's constants and types need, as in len(table).
func (p *Program) earlyVariables() map[*step][]*ast.Ident {
	early := map[*step][]*ast.Ident{}
	for _, s := range p.steps {
		for _, stmt := range s.stmts {
			names := defined(stmt)
			if len(s.stmts) == 1 && slices.ContainsFunc(names, p.measuredByDecl) {
				early[s] = names
			}
		}
	}
	return early
}

// measuredByDecl reports whether a declaration of the cell passes id to len, cap or unsafe.Sizeof.
func (p *Program) measuredByDecl(id *ast.Ident) bool {
	if p.measured == nil {
		p.measured = map[string]bool{}
		for _, d := range p.decls {
			syntax := d.syntax
			if fn := d.function(); fn != nil {
				syntax = withoutBody(fn)
			}
			for n := range ast.Preorder(syntax) {
				if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 1 {
					for _, name := range mentions(call.Args[0]) {
						p.measured[name] = p.env.names[name].decl == nil
					}
				}
			}
		}
	}
	return p.measured[id.Name]
}

func (p *Program) checkStatements() *unit {
	env, early := newScope(p.env), p.earlyVariables()
	for _, names := range early {
		for _, id := range names {
			env.names[id.Name] = binding{serial: -1}
		}
	}
	u := p.e.check(env, func(u *unit) {
		for s, names := range early {
			if assign, ok := s.stmts[0].(*ast.AssignStmt); ok {
				u.add(&ast.GenDecl{Tok: token.VAR, Specs: []ast.Spec{&ast.ValueSpec{Names: names, Values: assign.Rhs}}})
			} else if d := s.varDecl(); d != nil {
				u.add(d)
			}
		}
		u.add(p.asFunction())
	})
	u.refuseUnsupported()
	unused := map[token.Pos]bool{}
	for _, s := range p.steps {
		if x := p.expression(s); x != nil {
			unused[x.Pos()], unused[ast.Unparen(x).Pos()] = true, true
		}
	}
	u.problems = slices.DeleteFunc(u.problems, func(pr problem) bool { return unused[pr.pos] && strings.HasSuffix(pr.message, "is not used") })

	commands := false
	for _, s := range p.steps {
		if s.item.Kind == cell.Shell && len(s.stmts) > 0 {
			within := func(pr problem) bool { return s.stmts[0].Pos() <= pr.pos && pr.pos < s.stmts[0].End() }
			if slices.ContainsFunc(u.problems, within) || p.expression(s) == nil || u.info.Types[p.expression(s)].Type == nil {
				s.stmts, commands = nil, true
			}
		}
	}
	if commands {
		return p.checkStatements()
	}
	return u
}

// defineVariables finds the storage of each variable: a name that keeps its type keeps its storage.
func (p *Program) defineVariables(u *unit) {
	p.after, p.storage = newScope(p.env), map[types.Object]binding{}
	for _, s := range p.steps {
		for _, stmt := range s.stmts {
			for _, id := range defined(stmt) {
				obj := u.info.Defs[id]
				if obj == nil {
					continue // an assignment, to a variable of this cell
				}
				b := p.after.lookup(id.Name)
				if b.variable == nil || u.view.Identity(b.variable.typ) != u.view.Identity(obj.Type()) {
					b = binding{variable: &variable{name: id.Name, typ: obj.Type()}, serial: p.e.nextSerial()}
				}
				p.after.names[id.Name], p.storage[obj] = b, b
				s.defines = append(s.defines, b)
			}
		}
	}
}

func storageName(b binding) string { return fmt.Sprint(b.variable.name, hidden, "v", b.serial) }

// rewriteStatements makes the statements assign the session's variables, and show the final value.
func (p *Program) rewriteStatements(u *unit) {
	final := p.finalStep()
	for _, s := range p.steps {
		if x := p.expression(s); x != nil {
			p.useValue(u, s, x, s == final && !s.item.Quiet && s.item.Name != "timeit")
		}
		for i, stmt := range s.stmts {
			s.stmts[i] = p.assignInstead(u, stmt)
			for n := range ast.Preorder(stmt) {
				id, _ := n.(*ast.Ident)
				if b, ok := p.storage[u.info.Uses[id]]; ok {
					id.Name = storageName(b)
				}
			}
			u.usesIn(stmt)
		}
	}
}

func (p *Program) assignInstead(u *unit, stmt ast.Stmt) ast.Stmt {
	names := defined(stmt)
	switch stmt := stmt.(type) {
	case *ast.LabeledStmt:
		stmt.Stmt = p.assignInstead(u, stmt.Stmt)
	case *ast.AssignStmt:
		for _, id := range names {
			id.Name, stmt.Tok = storageName(p.storage[u.info.ObjectOf(id)]), token.ASSIGN
		}
	case *ast.DeclStmt:
		block := &ast.BlockStmt{Lbrace: stmt.Pos(), Rbrace: stmt.End()}
		for _, spec := range stmt.Decl.(*ast.GenDecl).Specs {
			// Each is declared as a local first, which gives it its zero value or converts its initial one.
			local := &ast.GenDecl{TokPos: spec.Pos(), Tok: stmt.Decl.(*ast.GenDecl).Tok, Specs: []ast.Spec{spec}}
			inner := &ast.BlockStmt{Lbrace: spec.Pos(), Rbrace: spec.End(), List: []ast.Stmt{&ast.DeclStmt{Decl: local}}}
			for _, id := range defined(inner.List[0]) {
				target := &ast.Ident{NamePos: id.Pos(), Name: storageName(p.storage[u.info.Defs[id]])}
				value := &ast.Ident{NamePos: id.Pos(), Name: id.Name}
				inner.List = append(inner.List, &ast.AssignStmt{Lhs: []ast.Expr{target}, TokPos: id.Pos(), Tok: token.ASSIGN, Rhs: []ast.Expr{value}})
			}
			block.List = append(block.List, inner)
		}
		return block
	}
	return stmt
}

// useValue shows or discards x, which ends s.
func (p *Program) useValue(u *unit, s *step, x ast.Expr, show bool) {
	value := u.info.Types[x]
	results, several := value.Type.(*types.Tuple)
	last := value.Type
	isUnshownCall := several && !show
	if value.IsVoid() || isPrint(u, x) || isUnshownCall {
		return
	} else if several {
		last = results.At(results.Len() - 1).Type()
	}
	switch {
	case show:
		s.fails = types.Identical(last, types.Universe.Lookup("error").Type())
		s.stmts[len(s.stmts)-1].(*ast.ExprStmt).X = &ast.CallExpr{Fun: &ast.Ident{NamePos: x.Pos(), Name: showName}, Lparen: x.Pos(), Args: []ast.Expr{x}, Rparen: x.End()}
	case value.Value != nil || value.IsNil():
		s.stmts[len(s.stmts)-1] = &ast.EmptyStmt{Semicolon: x.Pos()}
	default:
		s.stmts[len(s.stmts)-1] = &ast.AssignStmt{Lhs: []ast.Expr{&ast.Ident{NamePos: x.Pos(), Name: "_"}}, Tok: token.ASSIGN, Rhs: []ast.Expr{x}}
	}
}

func isPrint(u *unit, x ast.Expr) bool {
	call, ok := ast.Unparen(x).(*ast.CallExpr)
	if !ok {
		return false
	}
	fn, ok := typeutil.Callee(u.info, call).(*types.Func)
	return ok && (strings.HasPrefix(fn.FullName(), "fmt.Print") || strings.HasPrefix(fn.FullName(), "fmt.Fprint"))
}

func stepName(i int) string { return fmt.Sprint(hidden, "step", i) }

// buildStatements makes each step a function, which returns true unless a return statement ended the cell.
func (p *Program) buildStatements() {
	if p.finalStep() == nil {
		return
	}
	p.mergeAtGotos()
	env := newScope(p.env)
	for _, b := range p.storage {
		env.names[storageName(b)] = b
	}
	for name, b := range p.after.names {
		if p.measured[name] {
			env.names[name] = b
		}
	}
	p.unit = p.e.check(env, func(u *unit) {
		values := &ast.Field{Type: &ast.Ellipsis{Elt: &ast.InterfaceType{Methods: &ast.FieldList{}}}}
		u.add(&ast.FuncDecl{Name: ast.NewIdent(showName), Type: &ast.FuncType{Params: &ast.FieldList{List: []*ast.Field{values}}}})
		result := u.quote(types.Typ[types.Bool])
		for i, s := range p.steps {
			if len(s.stmts) > 0 {
				zero := &ast.BasicLit{Kind: token.INT, Value: "0"}
				done := &ast.ReturnStmt{Results: []ast.Expr{&ast.BinaryExpr{X: zero, Op: token.EQL, Y: zero}}}
				results := &ast.FieldList{List: []*ast.Field{{Names: []*ast.Ident{ast.NewIdent(moreName)}, Type: result}}}
				fn := newFunc(stepName(i), results, append(slices.Clone(s.stmts), done)...)
				fn.Name.NamePos, fn.Type.Func, fn.Body.Rbrace = s.stmts[0].Pos(), s.stmts[0].Pos(), s.stmts[0].Pos()
				u.add(fn)
			}
		}
	})
	if p.problems = append(p.problems, p.unit.problems...); len(p.problems) == 0 {
		p.ssa = p.unit.build()
		for i, s := range p.steps {
			if s.merged {
				p.refuseSharedInLoop(s, p.ssa.Func(stepName(i)))
			}
		}
	}
}
