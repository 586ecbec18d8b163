package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

// A machine is gpush with testdata/standin.c for NVIDIA's driver.
type machine struct {
	driver   string   // the stand-in's folder
	toolkits []string // NVRTC's folders, in the order of the search
	settings []string
	launcher []string // of an MPI job
}

// newMachine builds the stand-in.
func newMachine(t *testing.T) machine {
	if runtime.GOOS != "linux" {
		t.Skip("CUDA needs Linux")
	}
	compiler, err := exec.LookPath("cc")
	need.Tool(t, "a C compiler", err)
	calls := map[string]bool{}
	var stubs strings.Builder
	for _, path := range glob(t, "../../driver/cuda/cu/*.go") {
		for _, match := range regexp.MustCompile(`\("(cu[A-Z]\w+)"`).FindAllStringSubmatch(read(t, path), -1) {
			if !calls[match[1]] {
				fmt.Fprintf(&stubs, "__attribute__((weak)) int %s(void) { return 0; }\n", match[1])
			}
			calls[match[1]] = true
		}
	}
	m := machine{driver: t.TempDir()}
	source, _ := filepath.Abs("testdata/standin.c")
	if got := run(t, "stubs.c", stubs.String(), compiler, "-shared", "-fPIC", "-o", filepath.Join(m.driver, "libcuda.so.1"), source); got.status != 0 {
		t.Fatal(got.stderr)
	}
	return m
}

// nvrtc returns the library of a major version.
func nvrtc(t *testing.T, major int) string {
	name := fmt.Sprint("GPUSH_TEST_NVRTC_", major)
	path := os.Getenv(name)
	if major == 13 && strings.Contains(os.Getenv("GPUSH_NVRTC"), ".so.13") {
		path = cmp.Or(path, os.Getenv("GPUSH_NVRTC"))
	}
	if path == "" {
		need.Tool(t, fmt.Sprint("NVRTC ", major), errors.New(name+" is not set"))
	}
	return path
}

// with returns m with cards such as "61,90", a driver for a version such as 12060, and toolkits of some major versions.
func (m machine) with(t *testing.T, cards string, driver int, toolkits ...int) machine {
	m.settings = []string{"STANDIN_CARDS=" + cards, fmt.Sprint("STANDIN_VERSION=", driver)}
	for _, major := range toolkits {
		m.toolkits = append(slices.Clip(m.toolkits), filepath.Dir(nvrtc(t, major)))
	}
	if len(toolkits) == 1 { // and none that this machine happens to have
		return m.setting("GPUSH_NVRTC=" + nvrtc(t, toolkits[0]))
	}
	return m
}

func (m machine) setting(settings ...string) machine {
	m.settings = slices.Concat(m.settings, settings)
	return m
}

// run returns all that gpush printed, and then the stand-in's log.
func (m machine) run(t *testing.T, file, script string, args ...string) (output string, status int) {
	log := filepath.Join(t.TempDir(), "log")
	path := strings.Join(append([]string{m.driver}, m.toolkits...), ":")
	command := slices.Concat([]string{"GPUSH_DEVICE=", "GPUSH_NVRTC=", "STANDIN_LOG=" + log, "LD_LIBRARY_PATH=" + path}, m.settings, m.launcher, []string{"gpush"}, args)
	got := run(t, file, script, "env", command...)
	logged, _ := os.ReadFile(log) // there may be none
	return got.stdout + got.stderr + string(logged), got.status
}

const bothLanguages = `%%cuda
__global__ void inC(float *x) { x[0] = 1; }
%%
func inGo(t gpu.Thread, x []float32) { x[0] = 1 }
x := gpu.Zeros[float32](1)
gpu.Run(inGo, 1, x)
gpu.Run(inC, 1, x)
%kernel inGo -ptx
`

func TestTheChoiceOfToolkit(t *testing.T) {
	t.Parallel()
	standIn := newMachine(t)
	for name, c := range map[string]struct {
		card     string
		driver   int
		toolkits []int
		release  string
		code     string
	}{
		"the first that fits":              {"90", 13000, []int{12, 13}, "12", "cubin for sm_90"},
		"Maxwell is too old for 13":        {"50", 13000, []int{13, 12}, "12", "cubin for sm_50"},
		"Turing with an old driver":        {"75", 11040, []int{13, 12, 11}, "11", "cubin for sm_75"},
		"the driver assembles for 11":      {"86", 12040, []int{11}, "11", "PTX for sm_86"},
		"a driver of an earlier minor":     {"75", 12020, []int{13, 12}, "12", "cubin for sm_75"},
		"Blackwell prefers its own":        {"120", 13000, []int{11, 12, 13}, "13", "cubin for sm_120"},
		"Blackwell with an older toolkit":  {"100", 12080, []int{11}, "11", "PTX for sm_90"},
		"a card that no toolkit has known": {"150", 15000, []int{12, 13, 11}, "13", `PTX for sm_1\d\d`},
	} {
		t.Run(name, func(t *testing.T) {
			got, status := standIn.with(t, c.card, c.driver, c.toolkits...).run(t, "s.gpush", bothLanguages)
			if expectLines(t, got, `release `+c.release+`\.`, `(card 0: `+c.code+`\n(.*memory\n)*){2}`); status != 0 {
				t.Error(got)
			}
		})
	}
	t.Run("an option names an older card", func(t *testing.T) {
		got, _ := standIn.with(t, "90", 13000, 13).run(t, "s.gpush", strings.Replace(bothLanguages, "%%cuda", "%%cuda -arch=sm_75", 1))
		expectLines(t, got, `^card 0: PTX for sm_75$`, `^card 0: cubin for sm_90$`)
	})
}

func TestACardThatNoToolkitFits(t *testing.T) {
	t.Parallel()
	standIn := newMachine(t)
	for card, c := range map[string]struct {
		driver        int
		cause, remedy string
	}{
		"61": {13000, `NVRTC 13\.\d+ is too new for sm_61`, "install the CUDA 12 toolkit"},
		"75": {12020, `NVRTC 13\.\d+ is newer than the driver, which is for CUDA 12\.2`, "install the CUDA 12 toolkit"},
		"37": {11040, `NVRTC 13\.\d+ is too new for sm_37`, "install the CUDA 11.8 toolkit"},
	} {
		m := standIn.with(t, card, c.driver, 13)
		const script = "gpu.Sum(gpu.Arange[int32](4))"
		got, _ := m.run(t, "s.gpush", script)
		expectLines(t, got, `\A6\ngpush: using the \S+ device, as cuda:0 \(Stand-in `+card+`\) cannot run kernels: `+c.cause+"; "+c.remedy)
		got, _ = m.run(t, "s.gpush", script, "--device", "cuda")
		expectLines(t, got, `^s.gpush:1:.*`+c.cause)
	}
}

func TestPlainAllocation(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with(t, "86", 13000, 13)
	const script = "x := gpu.Upload([]int{1, 2})\nx.Host()\n%%\n!kill -9 $PPID\n%%\nx.Host()"
	for refuses, want := range map[string][]string{
		"":       {`\A\[1 2\]\n\[1 2\]\n`, `exportable memory`},
		"create": {`\A\[1 2\]\n`, `Lost: x`, `plain memory`},
		"export": {`\A\[1 2\]\n`, `Lost: x`},
	} {
		got, _ := m.setting("STANDIN_REFUSES="+refuses).run(t, "s.gpush", script, "--keep-going")
		expectLines(t, got, want...)
	}
}

func TestTwoCards(t *testing.T) {
	t.Parallel()
	standIn := newMachine(t)
	const script = `func k(t gpu.Thread, x []int) { x[0] = 1 }
x := gpu.Upload([]int{1, 2, 3})
y := x.To("cuda:0")
gpu.Run(k, 1, x)
gpu.Use("cuda:0")
gpu.Run(k, 1, y)
fmt.Println(x.Device(), y.Device(), y.Host())`
	m := standIn.with(t, "61,120", 13000, 13, 12)
	got, _ := m.run(t, "s.gpush", script)
	if expectLines(t, got, `^cuda:1 cuda:0 \[1 2 3\]$`, `^card 1: cubin for sm_120$`, `^card 0: cubin for sm_61$`); strings.Contains(got, "copy from") {
		t.Error(got)
	}
	got, _ = m.setting("STANDIN_PEERS=1").run(t, "s.gpush", script)
	expectLines(t, got, `^cuda:1 cuda:0 \[1 2 3\]$`, `^card 0: copy from card 1$`)

	const which = "gpu.Device().Name()"
	got, _ = m.setting("MPI_LOCALRANKID=2").run(t, "s.gpush", which)
	expectLines(t, got, `\Acuda:0\n`)
	got, _ = standIn.with(t, "75,61", 13000, 13).run(t, "s.gpush", which) // the larger card is too old
	expectLines(t, got, `\Acuda:0\n`)
}
