package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// kernelScripts are the files in scripts/kernels whose kernels the compiler is tuned on.
var kernelScripts = []string{"everyday.gpush", "pmpp.gpush", "polybench.gpush", "rodinia.gpush", "inference.gpush", "float64.gpush", "assorted.gpush"}

// unseenScript holds kernels that the compiler was not tuned on.
const unseenScript = "unseen.gpush"

// kernelsSuite times kernels in Go beside the same algorithms in CUDA C. A pair that fails costs only its own row.
func kernelsSuite() {
	failed := compareKernels(kernelScripts...)
	fmt.Println("\nKernels that the compiler was not tuned on:")
	failed = append(failed, compareKernels(unseenScript)...)
	if len(failed) > 0 {
		check(fmt.Errorf("rows are missing, because cells failed in %s", strings.Join(failed, ", ")))
	}
}

// compareKernels prints one table for some scripts, and returns those in which a cell failed.
func compareKernels(files ...string) (failed []string) {
	var times samples
	for _, file := range files {
		cmd := exec.Command(*gpush, "--device", "cuda", "--keep-going", file)
		cmd.Dir, cmd.Stderr = "kernels", os.Stderr
		output, err := cmd.Output()
		if err != nil {
			failed = append(failed, fmt.Sprintf("%s (%v)", file, err))
		}
		times.parse(string(output))
	}
	printKernels(os.Stdout, &times)
	return failed
}

// speeds are those of Go kernels, as multiples of CUDA C's.
type speeds []float64

func (s speeds) geometricMean() float64 {
	var logs float64
	for _, speed := range s {
		logs += math.Log(speed)
	}
	return math.Exp(logs / float64(len(s)))
}

func (s speeds) worst(kernels []string) string {
	least := slices.Min(s)
	return fmt.Sprintf("%s (%s)", ratio(least), kernels[slices.Index(s, least)])
}

// printKernels prints a table of the times that scripts/kernels/pair.gpush reports.
func printKernels(w io.Writer, times *samples) {
	var kernels []string
	var atOnce, settled speeds
	fmt.Fprintln(w, "\n| Kernel | CUDA C | Go's speed at once | Go's speed, settled |\n|---|---|---|---|")
	for _, name := range times.names {
		// A kernel's settled times are printed last, so it has the others too.
		kernel, ok := strings.CutPrefix(name, "settled ")
		if !ok {
			continue
		}
		c := times.median("C " + kernel)
		first, later := c/times.median("at once "+kernel), c/times.median(name)
		kernels, atOnce, settled = append(kernels, kernel), append(atOnce, first), append(settled, later)
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", kernel, seconds(c), ratio(first), ratio(later))
	}
	if len(kernels) == 0 {
		return
	}
	fmt.Fprintf(w, "| **Geometric mean of %d** | | %s | %s |\n", len(kernels), ratio(atOnce.geometricMean()), ratio(settled.geometricMean()))
	fmt.Fprintf(w, "| **Worst** | | %s | %s |\n", atOnce.worst(kernels), settled.worst(kernels))
}
