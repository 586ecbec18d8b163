package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

// TestJupyter runs testdata/jupyter.py, which talks to an installed kernel through jupyter_client and nbclient.
func TestJupyter(t *testing.T) {
	t.Parallel()
	need.Tool(t, "python3 with jupyter_client and nbclient", exec.Command("python3", "-c", "import jupyter_client, nbclient").Run())
	data := t.TempDir()
	script, _ := filepath.Abs("testdata/jupyter.py")
	examples, _ := filepath.Abs("../../examples")
	for _, cmd := range []*exec.Cmd{command(t, "gpush", "jupyter", "install"), command(t, "python3", script)} {
		cmd.Env = append(cmd.Env, "JUPYTER_DATA_DIR="+data, "JUPYTER_RUNTIME_DIR="+data, "EXAMPLES="+examples)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}
