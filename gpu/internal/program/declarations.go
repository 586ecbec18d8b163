package program

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
)

// A Declaration is an import, a function, or a group of constants, types or variables.
type Declaration struct {
	Name        string // no other in its file has it
	First, Last int    // lines
	Sum         string // of its text and its //gpu: directives
	HeaderSum   string // the same without a function's body
}

// Declarations lists those of a Go file.
func Declarations(source []byte) ([]Declaration, error) {
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	file, namesakes := fset.File(syntax.Pos()), map[string]int{}
	var list []Declaration
	add := func(name string, node ast.Node, directives string, headerEnd token.Pos) {
		if namesakes[name]++; namesakes[name] > 1 {
			name = fmt.Sprint(name, " ", namesakes[name])
		}
		sum := func(end token.Pos) string {
			hash := sha256.Sum256(append([]byte(directives), source[file.Offset(node.Pos()):file.Offset(end)]...))
			return hex.EncodeToString(hash[:8])
		}
		line := func(pos token.Pos) int { return file.PositionFor(pos, false).Line }
		list = append(list, Declaration{name, line(node.Pos()), line(node.End()), sum(node.End()), sum(headerEnd)})
	}
	for _, spec := range syntax.Imports {
		add("import "+strings.Trim(spec.Path.Value, "\"`"), spec, "", spec.End())
	}
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			add(functionName(decl), decl, directivesOf(decl), decl.Type.End())
		case *ast.GenDecl:
			if decl.Tok != token.IMPORT && len(decl.Specs) > 0 {
				add(firstName(decl), decl, "", decl.End())
			}
		}
	}
	return list, nil
}

func functionName(decl *ast.FuncDecl) string {
	if decl.Recv.NumFields() > 0 {
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if receiver, ok := node.(*ast.Ident); ok {
				return receiver.Name + "." + decl.Name.Name
			}
		}
	}
	return decl.Name.Name
}

func firstName(decl *ast.GenDecl) string {
	if spec, ok := decl.Specs[0].(*ast.TypeSpec); ok {
		return spec.Name.Name
	}
	return decl.Specs[0].(*ast.ValueSpec).Names[0].Name
}

func directivesOf(decl *ast.FuncDecl) (directives string) {
	if decl.Doc != nil {
		for _, comment := range decl.Doc.List {
			if strings.HasPrefix(comment.Text, "//gpu:") {
				directives += comment.Text
			}
		}
	}
	return directives
}
