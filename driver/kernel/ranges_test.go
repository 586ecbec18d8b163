package kernel_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cpu"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/kernel/golang/golangtest"
	"github.com/gpush/gpush/internal/randprog"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random kernels")
	kernels   = flag.Int("kernels", 100, "how many random kernels to prove things about")
)

// TestMain keeps the cpu device from proving anything itself, so that it can be the oracle.
func TestMain(m *testing.M) {
	os.Setenv("GPUSH_PASSES", "off,verify")
	m.Run()
}

// An outcome is what a launch wrote, and how it failed.
type outcome struct {
	out   []int64
	fault kernel.Fault
}

// An indexLaunch is one launch of a randprog.IndexKernel on the cpu device.
type indexLaunch struct {
	t      *testing.T
	device driver.Device
	randprog.IndexCase
	length int
}

func (l indexLaunch) threads() int { return l.Grid[0] * l.Block[0] * l.Block[1] }

func (l indexLaunch) upload(data []byte) driver.Arg {
	const margin = 1 << 12 // so that a wrong proof is a wrong result rather than a crash
	memory, err := l.device.Alloc(len(data) + 2*margin)
	if err != nil {
		l.t.Fatal(err)
	}
	if err := memory.Write(margin, data); err != nil {
		l.t.Fatal(err)
	}
	return driver.Arg{Memory: memory, Offset: margin, Bytes: len(data)}
}

func (l indexLaunch) run(k *kernel.Func) (o outcome) {
	function, err := l.device.Load(k)
	if err != nil {
		l.t.Fatal(err)
	}
	bytes := make([]byte, l.length)
	for i := range bytes {
		bytes[i] = byte(i * 37 % 61)
	}
	o.out = make([]int64, l.threads())
	args := []driver.Arg{
		l.upload(driver.Bytes(o.out)), l.upload(bytes), l.upload(driver.Bytes(l.At)),
		{Value: driver.Bytes([]int{l.N})}, {Value: driver.Bytes([]int{l.M})}, {Value: driver.Bytes([]int32{l.S})},
	}
	err = function.Launch(&driver.Launch{Context: context.Background(), Grid: [3]int{l.Grid[0], 1, 1}, Block: [3]int{l.Block[0], l.Block[1], 1}, Args: args})
	if fault, ok := errors.AsType[*kernel.Fault](err); ok {
		o.fault, err = *fault, nil
	}
	err = errors.Join(err, args[0].Memory.Read(args[0].Offset, driver.Bytes(o.out)), args[0].Memory.Free(), args[1].Memory.Free(), args[2].Memory.Free())
	if err != nil {
		l.t.Fatal(err)
	}
	return o
}

// facts are true of the launch. With slack they are true of others too.
func (l indexLaunch) facts(slack int64) kernel.Facts {
	facts := kernel.Facts{}
	for axis := range 3 {
		facts[kernel.Input{Source: kernel.GridSize, Index: axis}] = kernel.Point(int64([3]int{l.Grid[0], 1, 1}[axis]))
		facts[kernel.Input{Source: kernel.BlockSize, Index: axis}] = kernel.Point(int64([3]int{l.Block[0], l.Block[1], 1}[axis]))
	}
	for i, length := range []int{l.threads(), l.length, len(l.At)} {
		facts[kernel.Input{Source: kernel.Length, Index: i}] = kernel.Point(int64(length))
	}
	around := func(n int) kernel.Range { return kernel.Point(int64(n)).Hull(kernel.Range{Lo: slack, Hi: slack}) }
	if slack == 0 {
		around = func(n int) kernel.Range { return kernel.Point(int64(n)) }
	}
	facts[kernel.Input{Source: kernel.Value, Index: 3, Kind: kernel.Int64}] = around(l.N)
	facts[kernel.Input{Source: kernel.Value, Index: 4, Kind: kernel.Int64}] = around(l.M)
	facts[kernel.Input{Source: kernel.Value, Index: 5, Kind: kernel.Int32}] = kernel.Point(int64(l.S))
	return facts
}

// agrees allows for another thread's being the first to fail, since the passes change which get how far together.
func (o outcome) agrees(want outcome, l indexLaunch) bool {
	sameThread := o.fault.Block == want.fault.Block && o.fault.Thread == want.fault.Thread
	if (o.fault.Text == "") != (want.fault.Text == "") || sameThread && o.fault != want.fault {
		return false
	}
	return slices.Equal(o.out, want.out) || o.fault.Text != "" && l.Grid[0] > 1 // a fault stops the other blocks
}

func countChecks(k *kernel.Func) (n int) {
	for s := range kernel.Walk(k.Body) {
		if _, ok := s.(*kernel.Report); ok {
			n++
		}
	}
	return n
}

func TestProofsKeepResultsAndFaults(t *testing.T) {
	device, err := cpu.Backend{}.Open(0, driver.Host{Stdout: io.Discard, Stderr: io.Discard})
	if err != nil {
		t.Fatal(err)
	}
	var launches, faults, checks, kept int
	for seed := *firstSeed; seed < *firstSeed+uint64(*kernels); seed++ {
		source := randprog.IndexKernel(seed)
		file, err := golangtest.Check("k.go", source)
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		k, err := file.Compile(fmt.Sprint("kernel", seed))
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		for _, c := range randprog.IndexCases(seed, 3) {
			for lengths, tried := []int{9}, 0; len(lengths) > 0; lengths, tried = lengths[1:], tried+1 {
				l := indexLaunch{t, device, c, lengths[0]}
				want := l.run(k)
				for _, options := range []kernel.Options{{}, {Facts: l.facts(0)}, {Facts: l.facts(0), Specialize: true}, {Facts: l.facts(5), Specialize: true}} {
					lowered, err := kernel.RunPasses(k, kernel.Target{}, options, passesFor(options)...)
					if err != nil {
						t.Fatalf("%v\n%s", err, source)
					}
					kernel.PoisonWrapping(lowered.Func)
					if got := l.run(lowered.Func); !got.agrees(want, l) {
						t.Fatalf("%s\nwith %+v, a length of %d and %+v:\ngot  %+v\nwant %+v\n%v", source, c, l.length, options, got, want, lowered.Func)
					}
					checks, kept = checks+countChecks(k), kept+len(lowered.Checks)
				}
				// Go on to each side of the bound that was met.
				var index, length int
				_, _ = fmt.Sscanf(want.fault.Text, "panic: "+kernel.BadIndex, &index, &length) // any other fault leaves them 0
				if length == l.length && index >= length && index < 1<<12 && len(lengths) == 1 && tried < 3 {
					lengths = append(lengths, index+1)
					if tried > 0 {
						lengths = append(lengths, index, 1<<10)
					}
				}
				if launches++; want.fault.Text != "" {
					faults++
				}
			}
		}
	}
	t.Logf("%d launches, of which %d failed; %d of %d checks were kept", launches, faults, kept, checks)
	if faults == 0 || faults == launches || kept == 0 || kept == checks {
		t.Error("the kernels test nothing")
	}
}

func passesFor(options kernel.Options) []string {
	names := []string{"speculate", "prove", "list", "group", "narrow"}
	if options.Specialize {
		names = append(names, "specialize")
	}
	return names
}
