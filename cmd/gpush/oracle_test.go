package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver/cuda"
	"github.com/gpush/gpush/internal/need"
	"github.com/gpush/gpush/internal/randprog"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random programs and kernels")
	programs  = flag.Int("programs", 100, "how many random programs to compare")
	kernels   = flag.Int("kernels", 20, "how many random kernels to compare")
	keep      = flag.String("keep", "", "a folder to leave the random kernels and their output in, for a machine without Go")
)

func compiledOutput(t *testing.T, program string) string {
	t.Helper()
	want := run(t, "main.go", program, "go", "run")
	if want.status != 0 {
		t.Fatalf("go run: %s", want.stderr)
	}
	return want.stdout
}

func compare(t *testing.T, got result, want string) {
	t.Helper()
	if got.status != 0 {
		t.Errorf("status %d: %s", got.status, got.stderr)
	}
	gots, seed := strings.Split(got.stdout, "\n"), ""
	for i, line := range strings.Split(want, "\n") {
		if strings.HasPrefix(line, "seed ") {
			seed = line
		}
		if i >= len(gots) || gots[i] != line {
			t.Fatalf("line %d, after %.12q:\ngpush: %s\ngo:    %s", i+1, seed, gots[min(i, len(gots)-1)], line)
		}
	}
}

func TestProgramsMatchCompiledGo(t *testing.T) {
	for _, path := range glob(t, "testdata/programs/*.go") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			compare(t, run(t, "main.go", read(t, path), "gpush"), compiledOutput(t, read(t, path)))
		})
	}
}

func TestRandomProgramsMatchCompiledGo(t *testing.T) {
	const batch = 100
	for done := 0; done < *programs; done += batch {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			program := randprog.Host(*firstSeed+uint64(done), min(batch, *programs-done))
			compare(t, run(t, "main.go", program, "gpush"), compiledOutput(t, program))
		})
	}
}

// keepFiles leaves scripts and their output in the folder that -keep names.
func keepFiles(t *testing.T, files map[string]string) {
	for name, text := range files {
		if *keep == "" {
			return
		} else if err := os.WriteFile(filepath.Join(*keep, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRandomKernelsMatchCompiledGo(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(uint64, int) (script, program string){"kernels": randprog.Kernels, "operators": randprog.Operators, "order": randprog.Order} {
		t.Run(name, func(t *testing.T) {
			script, program := write(*firstSeed, *kernels)
			want := compiledOutput(t, program)
			keepFiles(t, map[string]string{fmt.Sprint(name, *firstSeed, ".gpush"): script, fmt.Sprint(name, *firstSeed, ".want"): want})
			onEachDevice(t, func(t *testing.T, device string) {
				compare(t, run(t, "kernels.gpush", script, "env", "GPUSH_PASSES=verify", "gpush", "--device", device), want)
			})
		})
	}
}

// The passes are tested on many more kernels beside them, but without a C compiler.
func TestRandomIndexesFailAsOnTheHost(t *testing.T) {
	t.Parallel()
	script := randprog.Indexes(*firstSeed, max(1, *kernels/3))
	keepFiles(t, map[string]string{fmt.Sprint("indexes", *firstSeed, ".gpush"): script})
	onEachDevice(t, func(t *testing.T, device string) {
		for _, passes := range []string{"verify,eager", "verify,off"} {
			got := run(t, "indexes.gpush", script, "env", "GPUSH_PASSES="+passes, "gpush", "--device", device)
			if got.status != 0 || !regexp.MustCompile(`^agreed [1-9]\d* [1-9]\d*\n$`).MatchString(got.stdout) {
				t.Errorf("with %s: %+v", passes, got)
			}
		}
	})
}

// With no GPU, the most that can be done with CUDA C is to compile it.
func TestGeneratedCUDACompiles(t *testing.T) {
	need.Tool(t, "NVRTC", cuda.Backend{}.Ready())
	t.Setenv("GPUSH_CACHE", t.TempDir())
	random, _ := randprog.Kernels(*firstSeed, *kernels)
	random, _, _ = strings.Cut(random, "func main")
	declared := regexp.MustCompile(`(?m)^func (\w+)\(t gpu.Thread`)
	for _, script := range []string{random, read(t, "../../examples/matmul.gpush"), read(t, "testdata/every-feature.gpush")} {
		names := declared.FindAllStringSubmatch(script, -1)
		script += "\n%%\n"
		for _, name := range names {
			script += "fmt.Println(\"=====\")\n%kernel " + name[1] + " -c\n"
		}
		got := run(t, "s.gpush", script, "gpush")
		sources := strings.Split(got.stdout, "=====\n")[1:]
		if got.status != 0 || len(sources) != len(names) || len(names) == 0 {
			t.Fatalf("%d sources for %d kernels: %s", len(sources), len(names), got.stderr)
		}
		for _, source := range sources {
			if c, err := cuda.CompileGenerated(source, "sm_90"); err != nil || len(c.CUBIN) == 0 {
				t.Fatalf("%v\n%s", err, source)
			}
		}
	}
}
