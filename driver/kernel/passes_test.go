package kernel_test

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/c"
)

var update = flag.Bool("update", false, "write what the passes give into "+passCases)

const passCases = "testdata/passes.txtar"

// A passCase is read from the name of a file of IR. That has the passes to run, and these settings:
// opencl, hidden, threads=N for one block of that size, lenI=N and valueI=N for parameter I, and disjoint.
type passCase struct {
	passes  []string
	target  kernel.Target
	options kernel.Options
}

func readPassCase(name string) passCase {
	p := passCase{target: c.CUDA.Target, options: kernel.Options{Facts: kernel.Facts{}}}
	words, _, _ := strings.Cut(name, ":")
	for word := range strings.FieldsSeq(words) {
		key, text, _ := strings.Cut(word, "=")
		n, _ := strconv.ParseInt(text, 10, 64)
		param := int(key[len(key)-1] - '0')
		switch strings.TrimRight(key, "0123456789") {
		case "opencl":
			p.target = c.OpenCL.Target
		case "hidden":
			p.options.HideNegations = true
		case "disjoint":
			p.options.Facts[kernel.Input{Source: kernel.Disjoint}] = kernel.Point(1)
		case "threads":
			for axis, size := range []int64{n, 1, 1} {
				p.options.Facts[kernel.Input{Source: kernel.BlockSize, Index: axis}] = kernel.Point(size)
				p.options.Facts[kernel.Input{Source: kernel.GridSize, Index: axis}] = kernel.Point(1)
			}
		case "len":
			p.options.Facts[kernel.Input{Source: kernel.Length, Index: param}] = kernel.Point(n)
		case "value":
			p.options.Facts[kernel.Input{Source: kernel.Value, Index: param, Kind: kernel.Int64}] = kernel.Point(n)
		default:
			p.passes = append(p.passes, word)
		}
	}
	p.options.Specialize = slices.Contains(p.passes, "specialize")
	return p
}

func TestPasses(t *testing.T) {
	archive, err := txtar.ParseFile(passCases)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		input, want := archive.Files[i], &archive.Files[i+1]
		f, err := kernel.Parse(string(input.Data), nil)
		if err != nil {
			t.Fatalf("%s: %v", input.Name, err)
		}
		p := readPassCase(input.Name)
		lowered, err := kernel.RunPasses(f, p.target, p.options, p.passes...)
		if err != nil {
			t.Fatalf("%s: %v", input.Name, err)
		}
		if got := lowered.String(); *update {
			want.Data = []byte(got)
		} else if got != string(want.Data) {
			t.Errorf("%s gives\n%s\nwant\n%s", input.Name, got, want.Data)
		}
	}
	if *update {
		if err := os.WriteFile(passCases, txtar.Format(archive), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMayLoseNegation(t *testing.T) {
	for ptx, want := range map[string]bool{
		"neg.s32 %r2, %r1;\nmin.s32 %r3, %r2, %r4;":                          true,
		"sub.s32 %r2, 0, %r1;\nmov.b32 %r5, %r2;\n@%p1 max.s32 %r3, 1, %r5;": true,
		"neg.s16 %rs2, %rs1;":                            true,
		"neg.s64 %rd2, %rd1;\nsetp.lt.s64 %p1, %rd2, 0;": true,
		"neg.s64 %rd2, %rd1;\nsetp.eq.s64 %p1, %rd2, 0;": false,
		"neg.f32 %f2, %f1;\nmin.f32 %f3, %f2, %f4;":      false,
		"neg.s32 %r2, %r1;\nmin.s32 %r3, %r1, %r4;":      false,
	} {
		if got := kernel.MayLoseNegation(ptx); got != want {
			t.Errorf("%q gives %v", ptx, got)
		}
	}
}
