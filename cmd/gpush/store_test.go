package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// An archive that any release wrote opens whole.
func TestStoredByFirstRelease(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs("testdata/first-release.npz")
	if err != nil {
		t.Fatal(err)
	}
	runCase(t, `type Particle struct{ X, Y float32; id int8 }
type Pair[T any] struct{ A, B T }
%restore `+strconv.Quote(path)+`
fmt.Println(plain.Shape(), plain.Host(), particles.At(0) == Particle{1, 2, 3}, pixels.At(0) == color.NRGBA{1, 2, 3, 4})
fmt.Println(triples.Host(), pairs.At(0) == Pair[int16]{4, 5}, nameless.Host())
// Output:
[2 3] [0 1 2 3 4 5] true true
[[1 2 3]] true [{7}]`, "cpu")
}

// The count of allocations stands in for time.
func TestRestoringIsLinear(t *testing.T) {
	t.Parallel()
	allocations := func(arrays int) (n int) {
		var script strings.Builder
		for i := range arrays {
			fmt.Fprintf(&script, "a%d := gpu.Zeros[int](1)\n%%%%\n", i)
		}
		script.WriteString(`%store all.npz
%reset
var before, after runtime.MemStats
runtime.ReadMemStats(&before)
%restore all.npz
runtime.ReadMemStats(&after)
fmt.Print(after.Mallocs - before.Mallocs)`)
		got := run(t, "many.gpush", script.String(), "gpush")
		n, err := strconv.Atoi(got.stdout)
		if err != nil {
			t.Fatalf("%+v", got)
		}
		return n
	}
	if few, many := allocations(60), allocations(600); many > 12*few {
		t.Errorf("60 arrays took %d allocations, and 600 took %d", few, many)
	}
}
