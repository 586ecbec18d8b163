package generate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"generate": func() {
		if err := Run(".", os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}})
}

// TestPrograms generates, builds and runs the module in each script, against this checkout.
func TestPrograms(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	settings := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "CGO_ENABLED"}
	values, err := exec.Command("go", append([]string{"env"}, settings...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(string(values), "\n")[:len(settings)] {
				env.Setenv(settings[i], value)
			}
			env.Setenv("GPUSH_DEVICE", "cpu")
			env.Setenv("GOFLAGS", "-trimpath") // so that the build cache serves the next run too
			if err := os.WriteFile(filepath.Join(env.WorkDir, "go.mod"), []byte("module example.com/app\n\ngo 1.26.0\n"), 0o600); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(env.WorkDir, "go.work"), fmt.Appendf(nil, "go 1.26.0\nuse .\nuse %q\n", root), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"edit": edit},
	})
}

// edit FILE OLD NEW replaces text, in which \n is a line's end.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace
	text, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not have %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(args[2]))), 0o600))
}
