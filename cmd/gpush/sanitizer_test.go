package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestTheSanitizerIsAskedForPadding(t *testing.T) {
	for given, want := range map[string]string{
		"env X=1 /opt/compute-sanitizer --tool memcheck": "env X=1 /opt/compute-sanitizer --padding 65536 --tool memcheck",
		"compute-sanitizer --padding=32":                 "compute-sanitizer --padding=32",
		"ncu":                                            "ncu",
	} {
		if t.Setenv("GPUSH_WRAPPER", given); strings.Join(wrapper(), " ") != want {
			t.Errorf("%s became %s", given, wrapper())
		}
	}
}

func TestMemcheckSeesOverruns(t *testing.T) {
	if _, err := exec.LookPath("compute-sanitizer"); err != nil || run(t, "s", "1", "gpush", "--device", "cuda").status != 0 {
		t.Skip("needs an NVIDIA GPU and compute-sanitizer")
	}
	const script = `%%%%cuda
__global__ void peek(float *y, int at, float *out) { *out = y[at]; }
%%%%
before, a, after := gpu.Zeros[float32](1024), gpu.Zeros[float32](1024), gpu.Zeros[float32](1024)
gpu.Launch(peek, 1, 1, a, %d, after)`
	for at, isOutside := range map[int]bool{-1: true, 1023: false, 1024: true, 1500: true} {
		got := run(t, "s.gpush", fmt.Sprintf(script, at), "env", "GPUSH_WRAPPER=compute-sanitizer", "gpush", "--device", "cuda")
		if strings.Contains(got.stdout+got.stderr, "Invalid __global__ read") != isOutside {
			t.Errorf("index %d: %+v", at, got)
		}
	}
}
