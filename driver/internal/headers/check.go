package headers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

var constant = regexp.MustCompile(`(?m)= (.*?) +// (\w+)$`)

// Check has the C compiler hold a package's constants.go against a header, along with facts, which are C expressions.
func Check(t *testing.T, header string, facts []string) {
	path, err := Find(header)
	need.Tool(t, header, err)
	compiler, err := exec.LookPath("cc")
	need.Tool(t, "a C compiler", err)
	constants, err := os.ReadFile("constants.go")
	matches := constant.FindAllStringSubmatch(string(constants), -1)
	if len(matches) < 300 {
		t.Fatal("too few constants:", len(matches), err)
	}
	for _, match := range matches {
		facts = append(facts, fmt.Sprintf("%s == (%s)", match[2], match[1]))
	}
	var source strings.Builder
	fmt.Fprintf(&source, "#define CL_TARGET_OPENCL_VERSION 300\n#include <stddef.h>\n#include <%s>\n", header)
	for _, fact := range facts {
		fmt.Fprintf(&source, "_Static_assert(%s, %[1]q);\n", fact)
	}
	command := exec.Command(compiler, "-fsyntax-only", "-w", "-I", filepath.Clean(strings.TrimSuffix(path, header)), "-x", "c", "-")
	command.Stdin = strings.NewReader(source.String())
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// Matches returns the groups of each match of pattern in a package's source.
func Matches(t *testing.T, pattern string) (all [][]string) {
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		} else if !strings.HasSuffix(path, "_test.go") {
			all = append(all, regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)...)
		}
	}
	if len(all) < 50 {
		t.Fatal("too few matches of", pattern)
	}
	return all
}

// RunByCases fails unless the cases that run on a device call every exported function of a package.
func RunByCases(t *testing.T, pkg string) {
	cases, err := os.ReadFile("../../../cmd/gpush/testdata/cases/gpu-" + pkg + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range Matches(t, `(?m)^func ([A-Z]\w*)\(`) {
		if !strings.Contains(string(cases), pkg+"."+match[1]+"(") {
			t.Errorf("no case calls %s.%s", pkg, match[1])
		}
	}
}
