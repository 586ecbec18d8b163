package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gpush/gpush/driver/cuda"
	"github.com/gpush/gpush/internal/need"
)

// TestMain puts this binary on the PATH as gpush.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"gpush": main}) }

// A result is how a run of gpush ended.
type result struct {
	stdout, stderr string
	status         int
}

func command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "GPUSH_DEVICE=cpu", "GPUSH_CACHE="+filepath.Join(cmd.Dir, "cache"), "XDG_STATE_HOME="+cmd.Dir, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// run writes text to file, and runs a command with that as its last argument.
func run(t *testing.T, file, text, name string, args ...string) result {
	t.Helper()
	cmd := command(t, name, append(args, file)...)
	if err := os.WriteFile(filepath.Join(cmd.Dir, file), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal("nothing matches", pattern)
	}
	return paths
}

// onEachDevice runs test for each kind of device that this machine has.
func onEachDevice(t *testing.T, test func(t *testing.T, device string)) {
	for _, device := range []string{"cpu", "opencl", "cuda"} {
		t.Run(device, func(t *testing.T) {
			t.Parallel()
			if found := run(t, "s", "", "gpush", "--device", device, "-e", "1"); found.status != 0 && device == "cuda" {
				t.Skip("needs an NVIDIA GPU:", found.stderr)
			} else if found.status != 0 {
				need.Tool(t, "an OpenCL device such as PoCL", errors.New(found.stderr))
			}
			test(t, device)
		})
	}
}

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GPUSH_NVRTC", os.Getenv("GPUSH_NVRTC"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == "gpu" {
				return run(t, "s", "", "gpush", "--device", "cuda", "-e", "1").status == 0, nil
			}
			err := cuda.Backend{}.Ready() // the only other condition is nvrtc
			if os.Getenv("CI") == "true" {
				return true, err
			}
			return err == nil, nil
		},
	})
}
