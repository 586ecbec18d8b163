package golang_test

import (
	"errors"
	"go/ast"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang"
	"github.com/gpush/gpush/driver/kernel/golang/golangtest"
)

// TestErrors compiles each kernel of a file. One that is refused has a comment on that line: ERROR, and a pattern for the message.
func TestErrors(t *testing.T) {
	source, err := os.ReadFile("testdata/errors.txt")
	if err != nil {
		t.Fatal(err)
	}
	file, err := golangtest.Check("errors.txt", string(source))
	if err != nil {
		t.Fatal(err)
	}
	wanted := map[int]string{}
	for i, line := range strings.Split(string(source), "\n") {
		if _, pattern, ok := strings.Cut(line, "// ERROR "); ok {
			wanted[i+1] = pattern
		}
	}
	for _, decl := range file.Syntax.Decls {
		decl, ok := decl.(*ast.FuncDecl)
		if !ok || !golang.IsKernel(file.Func(decl.Name.Name).Signature()) {
			continue
		}
		f, err := file.Compile(decl.Name.Name)
		if err == nil {
			err = kernel.Verify(f)
		}
		refusal, ok := errors.AsType[*kernel.Error](err)
		if ok && wanted[refusal.Pos.Line] != "" && regexp.MustCompile(wanted[refusal.Pos.Line]).MatchString(refusal.Message) {
			delete(wanted, refusal.Pos.Line)
		} else if err != nil {
			t.Errorf("%s: %v", decl.Name, err)
		}
	}
	for line, pattern := range wanted {
		t.Errorf("errors.txt:%d: no error matched %s", line, pattern)
	}
}
