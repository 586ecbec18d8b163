package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver/cuda"
	"github.com/gpush/gpush/internal/need"
)

// The benchmark's kernels run only on a GPU, so this is what keeps them compiling.
func TestTheBenchmarksKernelsCompile(t *testing.T) {
	t.Parallel()
	need.Tool(t, "NVRTC", cuda.Backend{}.Ready())
	for _, path := range glob(t, "../../bench/scripts/kernels/*.gpush") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "gpush", "check", filepath.Base(path))
			cmd.Dir = filepath.Dir(path)
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			listed := string(output)
			inGo, inC := strings.Count(listed, "(Go)"), strings.Count(listed, "(cuda)")
			if want := strings.Count(read(t, path), "__global__"); inGo < want || inC != want { // one in Go may make the input
				t.Errorf("want %d kernels in each language, got:\n%s", want, listed)
			}
		})
	}
}
