package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/mpi/job"
	"github.com/gpush/gpush/session"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Run a kernel on each device, and say what is missing and how to get it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out, status := cmd.OutOrStdout(), 0
			for _, backend := range backends {
				if examiner, ok := backend.(driver.Examiner); ok {
					for _, finding := range examiner.Examine() {
						report(out, finding, "missing")
					}
				}
				devices, _ := backend.Devices() // the findings say why there is none
				for _, device := range devices {
					finding := tryDevice(cmd.Context(), device)
					if report(out, finding, "FAILED"); finding.Err != nil {
						status = 1
					}
				}
			}
			report(out, job.Examine(), "missing")
			report(out, examineCache(), "missing")
			return &session.Exit{Status: status}
		},
	}
}

func report(w io.Writer, f driver.Finding, failure string) {
	if f.Err == nil {
		fmt.Fprintf(w, "ok       %s: %s\n", f.Subject, f.Found)
		return
	}
	const indent = "\n           "
	fmt.Fprintf(w, "%-8s %s: %s", failure, f.Subject, strings.ReplaceAll(f.Err.Error(), "\n", indent))
	for _, place := range f.Looked {
		fmt.Fprint(w, indent, "looked: ", place)
	}
	fmt.Fprintln(w, indent+"remedy:", f.Remedy)
}

const trial = `
func square(t gpu.Thread, x []int32) { if t.X < len(x) { x[t.X] *= x[t.X] } }
x := gpu.Upload([]int32{1, 2, 3})
gpu.Run(square, x.Len(), x)
gpu.Check(x, []int32{1, 4, 9}, 0)`

// tryDevice uses another process, since a driver may crash or hang, and an empty cache, so that the compiler is tried too.
func tryDevice(ctx context.Context, device driver.Info) driver.Finding {
	f := driver.Finding{
		Subject: device.Name(), Found: device.Model + ", compiled and ran a kernel",
		Remedy: "mend what is missing above; if nothing is, see that the device has free memory and update its driver",
	}
	self, err := os.Executable()
	cache, failure := os.MkdirTemp("", "gpush-doctor")
	if f.Err = errors.Join(err, failure); f.Err != nil {
		return f
	}
	defer os.RemoveAll(cache)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, self, "--device", device.Name(), "-e", trial)
	command.Env, command.WaitDelay = append(os.Environ(), "GPUSH_CACHE="+cache), time.Second
	if output, err := command.CombinedOutput(); ctx.Err() != nil {
		f.Err = errors.New("a kernel did not run within a minute")
	} else if err != nil {
		f.Err = fmt.Errorf("a kernel did not run (%w)\n%s", err, strings.TrimSpace(string(output)))
	}
	return f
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
