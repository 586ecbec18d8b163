package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda"
	"github.com/gpush/gpush/gpu/mpi/job"
	"github.com/gpush/gpush/session"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Run a kernel on each device, and say what is missing and how to get it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := &doctor{ctx: cmd.Context(), out: cmd.OutOrStdout()}
			for _, backend := range backends {
				d.examine(backend)
			}
			d.report(job.Examine(), missing)
			d.report(examineCache(), missing)
			return &session.Exit{Status: d.status}
		},
	}
}

// What is missing need not be wanted. What has failed is there, and does not work.
const missing, failed = "missing", "FAILED"

type doctor struct {
	ctx    context.Context
	out    io.Writer
	status int
}

func (d *doctor) examine(backend driver.Backend) {
	if examiner, ok := backend.(driver.Examiner); ok {
		for _, finding := range examiner.Examine() {
			if finding.Subject == cuda.CompilerWithoutGPU && finding.Err == nil {
				d.report(d.tryCompiler(finding), failed)
			} else {
				d.report(finding, missing)
			}
		}
	}
	devices, _ := backend.Devices() // the findings say why there is none
	for _, device := range devices {
		d.report(d.tryDevice(backend, device), failed)
	}
}

func (d *doctor) report(f driver.Finding, failure string) {
	if f.Err == nil {
		fmt.Fprintf(d.out, "ok       %s: %s\n", f.Subject, f.Found)
		return
	}
	if failure == failed {
		d.status = 1
	}
	const indent = "\n           "
	fmt.Fprintf(d.out, "%-8s %s: %s", failure, f.Subject, strings.ReplaceAll(f.Err.Error(), "\n", indent))
	for _, place := range f.Looked {
		fmt.Fprint(d.out, indent, "looked: ", place)
	}
	fmt.Fprintln(d.out, indent+"remedy:", f.Remedy)
}

const (
	goKernel  = "func square(t gpu.Thread, x []int32) { if t.X < len(x) { x[t.X] *= x[t.X] } }\n"
	runSquare = "x := gpu.Upload([]int32{1, 2, 3})\ngpu.Run(square, x.Len(), x)\ngpu.Check(x, []int32{1, 4, 9}, 0)"
)

// cKernels are goKernel in the language of each back end that has one.
var cKernels = map[string]string{
	"cuda":   "%%cuda\n__global__ void square(int *x) { if (threadIdx.x < 3) x[threadIdx.x] *= x[threadIdx.x]; }\n%%\n",
	"opencl": "%%opencl\n__kernel void square(__global int *x) { size_t i = get_global_id(0); if (i < 3) x[i] *= x[i]; }\n%%\n",
}

func (d *doctor) tryDevice(backend driver.Backend, device driver.Info) driver.Finding {
	f := driver.Finding{Subject: device.Name(), Found: device.Model + ", compiled and ran a kernel"}
	if preparer, ok := backend.(driver.Preparer); ok {
		if lack, ok := errors.AsType[*cuda.NoToolkit](preparer.CanRun(device)); ok {
			f.Err, f.Remedy = errors.New(lack.Cause), lack.Remedy
			return f
		}
	}
	_, f.Err = d.try("a kernel did not run", goKernel+runSquare, "--device", device.Name(), "run")
	if c, ok := cKernels[device.Backend]; ok && f.Err == nil {
		f.Found += " in Go and one in C"
		_, f.Err = d.try("a kernel in Go ran, but one in C did not", c+runSquare, "--device", device.Name(), "run")
	}
	if f.Err != nil {
		f.Remedy = remedyFor(f.Err.Error(), device)
	}
	return f
}

const reinstallNVRTC = "install that NVRTC again, with its libnvrtc-builtins, or set GPUSH_NVRTC to another"

// remedyFor goes by what a trial printed.
func remedyFor(failure string, device driver.Info) string {
	failure = strings.ToLower(strings.ReplaceAll(failure, "_", " "))
	switch {
	case os.Getenv("GPUSH_WRAPPER") != "":
		return "try it without GPUSH_WRAPPER"
	case strings.Contains(failure, "out of memory"):
		return "end other programs that use the device's memory"
	case strings.Contains(failure, "nvrtc"):
		return reinstallNVRTC
	case strings.Contains(failure, "device unavailable") || strings.Contains(failure, "already in use"):
		return "wait for the program that has the device to itself"
	case device.Backend == "cpu":
		return "this device needs nothing else, so report it as a fault in gpush"
	}
	return "update the device's driver"
}

// tryCompiler has NVRTC compile C, and the C that a Go kernel becomes.
func (d *doctor) tryCompiler(f driver.Finding) driver.Finding {
	f.Found, f.Looked, f.Remedy = f.Found+", compiled Go and C", nil, reinstallNVRTC
	if _, f.Err = d.try("a kernel in C did not compile", cKernels["cuda"], "check"); f.Err != nil {
		return f
	}
	generated, err := d.try("a kernel in Go did not become C", goKernel+"%kernel square -c", "--device", "cpu", "run")
	if f.Err = err; err != nil {
		f.Remedy = remedyFor(err.Error(), driver.Info{Backend: "cpu"})
		return f
	}
	_, f.Err = d.try("a kernel in Go did not compile", "%%cuda\n"+generated, "check")
	return f
}

// try gives a script to another gpush, since a driver may crash or hang, with an empty cache, so that the compiler is tried too.
func (d *doctor) try(failure, script string, args ...string) (stdout string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp("", "gpush-doctor")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "trial.gpush")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(d.ctx, time.Minute)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, self, append(args, path)...)
	command.Env, command.Stderr, command.WaitDelay = append(os.Environ(), "GPUSH_CACHE="+folder), &stderr, time.Second
	output, err := command.Output()
	if ctx.Err() != nil {
		return "", errors.New(failure + " within a minute")
	} else if err != nil {
		return "", fmt.Errorf("%s (%w)\n%.2000s", failure, err, strings.TrimSpace(strings.ReplaceAll(stderr.String(), path, "trial")))
	}
	return string(output), nil
}

func examineCache() driver.Finding {
	dir := driver.CacheDir()
	f := driver.Finding{
		Subject: "kernel cache", Found: dir, Looked: []string{"GPUSH_CACHE, then XDG_CACHE_HOME, then HOME"},
		Remedy: "set GPUSH_CACHE to a folder that you can write to; without one, each session compiles its kernels again",
	}
	if f.Err = os.MkdirAll(dir, 0o700); f.Err == nil {
		var probe string
		if probe, f.Err = os.MkdirTemp(dir, "probe"); f.Err == nil {
			f.Err = os.Remove(probe)
		}
	}
	return f
}
