package cpu_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cpu"
	"github.com/gpush/gpush/driver/cuda"
	"github.com/gpush/gpush/internal/need"
)

const elements = 4096

// launch runs the kernel k(int *x, int *y), where x[i] is i and y is zeros, and returns what it printed.
func launch(t testing.TB, source string, l driver.Launch) (printed string, err error) {
	t.Helper()
	need.Tool(t, "NVRTC", cuda.Backend{}.Ready())
	var out bytes.Buffer
	device, _ := cpu.Backend{}.Open(0, driver.Host{Stdout: &out, Stderr: os.Stderr})
	module, err := device.(driver.Compiler).Compile(driver.Source{Name: "k.cu", Line: 1, Text: source, Options: []string{"-w", "--device-int128"}})
	if err != nil {
		t.Fatal(err)
	}
	f, _, err := module.Kernel("k")
	if err != nil {
		return "", err
	}
	for factor := range 2 {
		var values []byte
		for i := range elements {
			values = binary.LittleEndian.AppendUint32(values, uint32(i*(1-factor)))
		}
		memory, err := device.Alloc(len(values))
		if err != nil || memory.Write(0, values) != nil {
			t.Fatal(err)
		}
		l.Args = append(l.Args, driver.Arg{Memory: memory, Bytes: len(values)})
	}
	if l.Context = context.Background(); strings.Contains(source, "this_grid") {
		f = f.(driver.Cooperator).Cooperative()
	}
	err = f.Launch(&l)
	return out.String(), err
}

func row(blocks, threads int) driver.Launch {
	return driver.Launch{Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}, Shared: 256}
}

var (
	launchSize = regexp.MustCompile(`<<<(\d+), (\d+)>>>`)
	failure    = regexp.MustCompile(`// ERROR (.*)`)
	printed    = regexp.MustCompile(`// PRINTS (.*)`)
)

// A kernel's name ends in its grid and block. It must fail at the line that has an ERROR comment, or else print what its PRINTS comments say.
func TestCUDA(t *testing.T) {
	for _, path := range []string{"testdata/runs.txtar", "testdata/reports.txtar"} {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			t.Run(file.Name, func(t *testing.T) {
				t.Parallel()
				size, source := launchSize.FindStringSubmatch(file.Name), string(file.Data)
				blocks, _ := strconv.Atoi(size[1])
				threads, _ := strconv.Atoi(size[2])
				got, err := launch(t, source, row(blocks, threads))
				if at := failure.FindStringSubmatchIndex(source); at != nil {
					want := "^k.cu:" + strconv.Itoa(1+strings.Count(source[:at[0]], "\n")) + ":.*" + source[at[2]:at[3]]
					if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
						t.Fatalf("got %v\nwant %s", err, want)
					}
					return
				}
				var want strings.Builder
				for _, line := range printed.FindAllStringSubmatch(source, -1) {
					want.WriteString(line[1] + "\n")
				}
				if err != nil || got != want.String() || got == "" {
					t.Fatalf("got %v and\n%s\nwant\n%s", err, got, want.String())
				}
			})
		}
	}
}

func TestCosts(t *testing.T) {
	l := row(2, 64)
	l.Traffic = &driver.Traffic{}
	_, err := launch(t, `__global__ void k(int *x, int *y) {
		__shared__ int s[2048]; int t = threadIdx.x, i = blockIdx.x * 64 + t;
		int a = x[i];
		a += x[8 * i];
		s[32 * t] = a;
		s[2 * t + 1] = a; __syncthreads();
		a = s[0];
		if (t % 2)
			atomicAdd(&y[t], a);
	}`, l)
	if err != nil {
		t.Fatal(err)
	}
	byLine := map[int]driver.Cost{}
	for pos, cost := range l.Traffic.Places {
		cost.Add(byLine[pos.Line])
		byLine[pos.Line] = cost
	}
	for line, want := range map[int]driver.Cost{
		3: {Reads: 128, Bytes: 512, Requests: 4, Sectors: 4 * 4},
		4: {Reads: 128, Bytes: 512, Requests: 4, Sectors: 4 * 32},
		5: {SharedRequests: 4, Conflicts: 4 * 31},
		6: {SharedRequests: 4, Conflicts: 4},
		7: {SharedRequests: 4},
		8: {Branches: 4, Divergent: 4},
		9: {Reads: 64, Writes: 64, Bytes: 512, Requests: 4, Sectors: 4 * 4},
	} {
		if byLine[line] != want {
			t.Errorf("line %d costs %+v, want %+v", line, byLine[line], want)
		}
	}
}
