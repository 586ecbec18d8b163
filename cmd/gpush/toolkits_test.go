package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/gpush/gpush/internal/randprog"
)

// Each toolkit compiles Go kernels for the oldest card that gpush supports with it, and the newest toolkit for the newest card.
func TestGoKernelsCompileWithEachToolkit(t *testing.T) {
	t.Parallel()
	standIn := newMachine(t)
	random, _ := randprog.Kernels(*firstSeed, 4)
	random, _, _ = strings.Cut(random, "func main")
	cells := []string{read(t, "testdata/built-ins.gpush")}
	for _, declarations := range []string{random, read(t, "testdata/every-feature.gpush")} {
		cells = append(cells, declarations)
		for _, name := range regexp.MustCompile(`(?m)^func (\w+)\(t gpu.Thread`).FindAllStringSubmatch(declarations, -1) {
			cells = append(cells, "%kernel "+name[1])
		}
	}
	script := strings.Join(cells, "\n%%\n")
	for _, c := range [][2]int{{11, 50}, {12, 50}, {13, 75}, {13, 120}} {
		t.Run(fmt.Sprintf("%d for sm_%d", c[0], c[1]), func(t *testing.T) {
			got, status := standIn.with(t, fmt.Sprint(c[1]), 1000*c[0]+80, c[0]).run(t, "s.gpush", script, "--device", "cuda")
			if status != 0 || strings.Count(got, fmt.Sprint("cubin for sm_", c[1])) < 20 {
				t.Error(got)
			}
		})
	}
}

var (
	cudaCell = regexp.MustCompile(`(?ms)^%%cuda.*?(^%%$|\z)`)
	// conda-forge has no headers for CUDA 11.
	includesToolkitHeader = regexp.MustCompile(`#\s*include\s*[<"](cuda|cub/|thrust/|cooperative_groups|mma\.h|cuComplex|nv/)`)
)

// The older toolkits find the same kernels in the cases' CUDA C as the newest.
func TestCUDACasesCompileWithEachToolkit(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, major int, cell string) result {
		return run(t, "s.gpush", cell, "env", "GPUSH_NVRTC="+nvrtc(t, major), "gpush", "check")
	}
	compiled := 0
	for _, path := range glob(t, "testdata/cases/gpu-*.txtar") {
		for _, file := range txtar.Parse([]byte(read(t, path))).Files {
			script, _, _ := strings.Cut(string(file.Data), "// Output:")
			if !slices.Contains(setting(script, "Needs"), "cuda") {
				continue
			}
			for _, cell := range cudaCell.FindAllString(script, -1) {
				want := check(t, 13, cell)
				if want.status != 0 { // the case is about that, or writes a header first
					continue
				}
				compiled++
				for _, major := range []int{12, 11} {
					if major == 11 && includesToolkitHeader.MatchString(cell) {
						continue
					}
					if got := check(t, major, cell); got.status != 0 || got.stdout != want.stdout {
						t.Errorf("%s, with NVRTC %d: %+v\nwant: %+v", file.Name, major, got, want)
					}
				}
			}
		}
	}
	if compiled < 10 {
		t.Errorf("only %d cells were compiled", compiled)
	}
}
