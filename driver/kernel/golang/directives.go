package golang

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

const (
	directivePrefix = "//gpu:"
	unchecked       = directivePrefix + "unchecked"
	trusted         = directivePrefix + "trusted" // only for gpush's own kernels: see kernel.Func.Trusted
)

func hasDirective(fn ast.Node, directive string) bool {
	decl, ok := fn.(*ast.FuncDecl)
	return ok && decl.Doc != nil && slices.ContainsFunc(decl.Doc.List, func(c *ast.Comment) bool { return strings.TrimSpace(c.Text) == directive })
}

// CheckComment returns an error if a comment in a user's code is a //gpu: directive that does not exist.
func CheckComment(comment string) error {
	if comment = strings.TrimSpace(comment); strings.HasPrefix(comment, directivePrefix) && comment != unchecked {
		return fmt.Errorf("unknown directive %.60s: the only one is %s, on a line of its own", comment, unchecked)
	}
	return nil
}
