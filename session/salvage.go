package session

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"

	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval"
)

// A cell that fails keeps its declarations, and the effects of the statements that ran.
// Later cells may rely on those, so the history gets that much of it.

// An attempt is how far the running cell has got.
type attempt []*attemptedPart

// An attemptedPart is one of the parts that eachPart makes, once it has been declared.
type attemptedPart struct {
	text      string
	items     []cell.Item
	program   *eval.Program
	stepsDone int
	script    []string // the cells that took effect, if it failed in a %run
}

// salvage returns a cell that leaves a session as the attempt left this one. After a kernel's
// fault, any statement that launched something may be to blame, so it keeps only definitions.
func (a attempt) salvage(faulted bool) string {
	var lines []string
	for _, part := range a {
		lines = append(lines, part.salvage(faulted)...)
		for _, text := range part.script {
			if len(lines) > 0 {
				lines = append(lines, "%%")
			}
			lines = append(lines, text)
		}
	}
	return strings.Join(lines, "\n")
}

func (p *attemptedPart) salvage(faulted bool) (lines []string) {
	rest := p.program.Unfinished(p.stepsDone)
	lines = rest.Variables
	for _, item := range p.items {
		text, ran := p.text[item.Start:item.End], item.Start < rest.Start
		switch item.Kind {
		case cell.Declaration:
			lines = append(lines, withoutRunning(docComment(p.text[:item.Start])+text))
		case cell.Statements:
			for _, s := range statementsOf(text) {
				finished := ran || item.Start == rest.Start && s.step < rest.StepsOfItem
				if s.declares || finished && s.leavesEffect && (s.defines || !faulted) {
					lines = append(lines, s.text)
				}
			}
		default:
			if ran && !isAboutHistory(item) && (!faulted || item.Body == 0) {
				lines = append(lines, text)
			}
		}
	}
	return lines
}

// docComment returns the lines of comment at the end of before. They may hold a kernel's directives.
func docComment(before string) string {
	start := strings.LastIndexByte(before, '\n') + 1
	end := start
	for start > 0 {
		previous := strings.LastIndexByte(before[:start-1], '\n') + 1
		if !strings.HasPrefix(strings.TrimSpace(before[previous:start]), "//") {
			break
		}
		start = previous
	}
	return before[start:end]
}

// withoutRunning makes a comment of main or init, since to declare one is to run it.
func withoutRunning(declaration string) string {
	file, err := parser.ParseFile(token.NewFileSet(), "", "package main\n"+declaration, parser.SkipObjectResolution)
	if err != nil || len(file.Decls) == 0 {
		return declaration
	}
	if fn, ok := file.Decls[0].(*ast.FuncDecl); ok && fn.Recv == nil && (fn.Name.Name == "main" || fn.Name.Name == "init") {
		return "// " + strings.ReplaceAll(declaration, "\n", "\n// ")
	}
	return declaration
}

// A statement is one of an item's, which may have several on a line.
type statement struct {
	text         string
	step         int  // how many of the item's steps come before it
	declares     bool // a type or a constant, and so it is not a step
	defines      bool // a variable
	leavesEffect bool
}

func statementsOf(text string) (statements []statement) {
	const before = "package main; func _() {\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", before+text+"\n}", parser.SkipObjectResolution)
	if err != nil {
		return nil // it has compiled, so this cannot be
	}
	source := func(n ast.Node) string {
		return text[int(n.Pos()-file.FileStart)-len(before) : int(n.End()-file.FileStart)-len(before)]
	}
	steps := 0
	for _, stmt := range file.Decls[0].(*ast.FuncDecl).Body.List {
		if _, empty := stmt.(*ast.EmptyStmt); empty {
			continue
		}
		s := statement{text: source(stmt), step: steps, leavesEffect: true}
		switch stmt := stmt.(type) {
		case *ast.DeclStmt:
			s.defines = stmt.Decl.(*ast.GenDecl).Tok == token.VAR
			s.declares = !s.defines
		case *ast.AssignStmt:
			s.defines = stmt.Tok == token.DEFINE
		case *ast.GoStmt, *ast.DeferStmt: // these run later, and may be what failed
			s.leavesEffect = false
		case *ast.ExprStmt:
			s.leavesEffect = !strings.HasPrefix(s.text, "fmt.Print")
			s.text += ";" // or its value would be shown if it came last
		}
		if !s.declares {
			steps++
		}
		statements = append(statements, s)
	}
	return statements
}
