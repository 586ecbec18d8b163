package generated

import (
	"encoding/binary"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel/c"
	"github.com/gpush/gpush/driver/kernel/golang/golangtest"
)

// A rig is a kernel on a toolchain that only counts. Once gate is set, each compile waits for it.
type rig struct {
	t        *testing.T
	function *function
	compiles atomic.Int32
	gate     atomic.Pointer[chan struct{}]
}

func (r *rig) Compile(c.Program) (Image, error) {
	if gate := r.gate.Load(); gate != nil {
		<-*gate
	}
	r.compiles.Add(1)
	return idle{}, nil
}

type idle struct{}

func (idle) PTX() string                    { return "" }
func (idle) Load() (driver.Function, error) { return idle{}, nil }
func (idle) Launch(*driver.Launch) error    { return nil }
func (idle) Attributes() driver.Attributes  { return driver.Attributes{} }

// A blankDevice has memory that forgets what is written to it. No launch here reads any.
type blankDevice struct{ driver.Device }

func (blankDevice) Alloc(int) (driver.Memory, error) { return blankMemory{}, nil }

type blankMemory struct{ driver.Memory }

func (blankMemory) Write(int, []byte) error { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const length = 12345

func newRig(t *testing.T) *rig {
	source := must(golangtest.Check("k.go", "func k(t gpu.Thread, b []int32, n int) { if t.X < n { b[t.X] = 1 } }"))
	host := driver.Host{Stdout: io.Discard, Stderr: io.Discard}
	r := &rig{t: t}
	runner := New(Config{Device: blankDevice{}, Host: host, Dialect: c.CUDA, Toolchain: r, Notify: blankMemory{}, MaxThreads: 1024})
	r.function = must(runner.Load(must(source.Compile("k")))).(*function)
	return r
}

// launch returns the code that ran.
func (r *rig) launch(n int) driver.Code {
	args := []driver.Arg{{Memory: blankMemory{}, Bytes: 4 * length}, {Value: binary.LittleEndian.AppendUint64(nil, uint64(n))}}
	if err := r.function.Launch(&driver.Launch{Grid: [3]int{64, 1, 1}, Block: [3]int{256, 1, 1}, Args: args}); err != nil {
		r.t.Fatal(err)
	}
	return must(r.function.Inspect())
}

func TestALaunchThatCanFailAlwaysHasItsCheck(t *testing.T) {
	r := newRig(t)
	if code := r.launch(length); len(code.Checks) != 0 || r.compiles.Load() != 1 {
		t.Errorf("the first launch has %d checks, after %d compiles", len(code.Checks), r.compiles.Load())
	}
	for round := range 20 {
		for i := range 200 { // one size, and then sizes that drift
			r.launch(length - i*(round%2))
		}
		r.function.finishJobs(true)
		if code := r.launch(length + 1 + round); len(code.Checks) != 1 {
			t.Fatalf("an overrun got this code:\n%s", code.C)
		}
	}
}

func TestNoLaunchWaitsForASpecializedVariant(t *testing.T) {
	r, gate := newRig(t), make(chan struct{})
	r.launch(length)
	r.gate.Store(&gate)
	for range 1000 {
		if code := r.launch(length); strings.Contains(code.C, "12345") {
			t.Fatal("a variant ran before it was compiled")
		}
	}
	close(gate)
	r.function.finishJobs(true)
	if code := r.launch(length); !strings.Contains(code.C, "12345") {
		t.Errorf("the size is not built in:\n%s", code.C)
	}
}

func TestChangingSizesCauseFewCompiles(t *testing.T) {
	r := newRig(t)
	for n := range 500 {
		for range 100 {
			r.launch(n)
		}
		r.function.finishJobs(true)
	}
	if got := r.compiles.Load(); got > maxBackground+2 {
		t.Errorf("%d compiles", got)
	}
}
