package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver/cuda"
)

func expectLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func TestProfileAndTimeit(t *testing.T) {
	const script = `
func add(t gpu.Thread, x, y []float32) { if t.X < len(x) { y[t.X] += x[t.X] } }
%%profile
x := gpu.Upload(make([]float32, 1024))
y := x.Clone()
for range 1500 { gpu.Run(add, 4, x, y) }
y.Host();
%%
%timeit gpu.Run(add, 4, x, y)
%timeit _ = x.Len()
%kernel add`
	const timed = ` +[1-9][\d.]*[nµm]?s +[1-9][\d.]*[nµm]?s +\d+% +`
	onEachDevice(t, func(t *testing.T, device string) {
		got := run(t, "s.gpush", script, "gpush", "--device", device)
		expectLines(t, got.stdout+got.stderr, `^ON `+device+`.* CALLS +TIME +EACH +SHARE +BYTES +GB/s`, `^copy to the device +1`+timed+`4.0 KiB`, `^copy on the device +1`+timed,
			`^add +1,500`+timed+`(12 MiB|70 KiB) +\d`, `^copy to the host +1`+timed, `a run \(median .*\), and [1-9].* on the device$`, `a run \(median .*\)$`)
		if more := map[string]string{"cpu": `^add .* 70 KiB .* 12,000 +6,000$`, "cuda": `^occupancy by threads in a block: .*100% at 256`}[device]; more != "" {
			expectLines(t, got.stdout, more)
		}
	})
}

func TestCompiledModules(t *testing.T) {
	arch := run(t, "s", "", "gpush", "--device", "cuda", "-e", `d, _ := cu.CtxGetDevice()
		major, _ := cu.DeviceGetAttribute(cu.DeviceAttributeComputeCapabilityMajor, d)
		minor, _ := cu.DeviceGetAttribute(cu.DeviceAttributeComputeCapabilityMinor, d)
		fmt.Print("sm_", 10*major+minor)`)
	if arch.status != 0 {
		t.Skip("needs an NVIDIA GPU:", arch.stderr)
	}
	compiled, err := cuda.CompileGenerated(`
		__constant__ float offset;
		struct Pair { float a, b; };
		extern "C" __global__ void plain(float *out, float a, int n) { *out = a * n + offset; }
		__global__ void mangled(float *out, Pair p) { *out += p.b; }`, arch.stdout)
	if err != nil {
		t.Fatal(err)
	}
	for name, image := range map[string][]byte{"k.cubin": compiled.CUBIN, "k.ptx": []byte(strings.ReplaceAll(compiled.PTX, "\n", "\r\n"))} {
		whole, cut := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
		for path, data := range map[string][]byte{whole: image, cut: image[:len(image)*3/4]} {
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := run(t, "s.gpush", strings.Join([]string{
			fmt.Sprintf(`m, x := gpu.LoadModule(%q), gpu.Zeros[float32](1)`, whole),
			`m.Symbol("offset").CopyFrom(float32(100)); gpu.Run(m.Kernel("plain"), 1, x, float32(2), int32(3)); gpu.Run(m.Kernel("mangled"), 1, x, [2]float32{0, 10}); x.At(0)`,
			`gpu.Run(m.Kernel("plain"), 1, x, float32(2), 2.5)`,
			`gpu.Run(m.Kernel("mangled"), 1, gpu.Zeros[int32](1), [2]float32{})`,
			fmt.Sprintf(`gpu.LoadModule(%q)`, cut),
			`self, _ := os.FindProcess(os.Getpid()); self.Kill(); select {}`,
			`gpu.Run(m.Kernel("plain"), 1, x, float32(1), int32(1)); x.At(0)`,
		}, "\n%%\n"), "gpush", "--keep-going", "--device", "cuda")
		expectLines(t, got.stdout+got.stderr, `\A116\n101\n`, `parameter 3 is .*, but the argument is the float64 2.5`,
			`parameter 1 is float\*, but the argument is a buffer of int32`, `gpu.LoadModule: .*`+name+`: (the cubin cannot be read|.*INVALID_PTX)`)
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	doctor := func(env ...string) result { return run(t, "doctor", "", "env", append(env, "gpush")...) }
	got := doctor("GPUSH_NVRTC=/nowhere", "GPUSH_MPI=/nowhere")
	expectLines(t, got.stdout, `^ok +cpu: .*ran a kernel`, `^missing +NVRTC: .*/nowhere.*\n +looked: GPUSH_NVRTC\n +remedy: install`, `^missing +MPI: .*\n +looked: `, `^ok +kernel cache`)
	if got = doctor("GPUSH_WRAPPER=false"); got.status != 1 {
		t.Errorf("%+v", got)
	}
	expectLines(t, got.stdout, `^FAILED +cpu: a kernel did not run.*\n(.*\n)+ +remedy: `)
}
