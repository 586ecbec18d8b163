package main

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

var hugeMessages = flag.Bool("huge", false, "also move buffers of over 2 GiB between ranks, which takes 16 GiB of memory")

type launcher func(t *testing.T, ranks int, device, script string) result

// underEachMPI runs test with the launchers of Open MPI and MPICH.
func underEachMPI(t *testing.T, test func(*testing.T, launcher)) {
	for family, names := range map[string][]string{"openmpi": {"mpirun.openmpi", "orterun", "prterun"}, "mpich": {"mpiexec.hydra"}} {
		t.Run(family, func(t *testing.T) {
			var path string
			var err error
			for i := 0; i < len(names) && path == ""; i++ {
				path, err = exec.LookPath(names[i])
			}
			need.Tool(t, family, err)
			test(t, func(t *testing.T, ranks int, device, script string) result {
				return run(t, "job.gpush", script, "env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
					"OMPI_MCA_odls_base_sigkill_timeout=0", "MPIEXEC_TIMEOUT=240", path, "-n", fmt.Sprint(ranks), "gpush", "--keep-going", "--device", device)
			})
		})
	}
}

func TestHeatIsTheSameOnThreeRanks(t *testing.T) {
	heat := read(t, "../../examples/heat.gpush")
	onEachDevice(t, func(t *testing.T, device string) {
		alone := run(t, "heat.gpush", heat, "gpush", "--device", device)
		underEachMPI(t, func(t *testing.T, launch launcher) {
			if got := launch(t, 3, device, heat); got.status != 0 || got.stdout != alone.stdout || !strings.Contains(got.stdout, "checksum") {
				t.Errorf("%+v\nalone: %+v", got, alone)
			}
		})
	})
}

func TestEveryMPICall(t *testing.T) {
	script := read(t, "testdata/mpi.gpush")
	sizes := "sizes := []int{0, 1, 8192, 8193, 2_100_001}\n"
	if *hugeMessages {
		sizes = "sizes := []int{1<<29 + 3}\n"
	}
	expect := func(t *testing.T, got result, ranks int) {
		if want := fmt.Sprintln(ranks, "ranks agree"); got.status != 0 || got.stdout != want {
			t.Errorf("%+v", got)
		}
	}
	onEachDevice(t, func(t *testing.T, device string) {
		if device == "opencl" {
			t.Skip("package mpi does the same on every device, and PoCL is slow to compile")
		}
		expect(t, run(t, "job.gpush", sizes+script, "gpush", "--device", device), 1)
		underEachMPI(t, func(t *testing.T, launch launcher) { expect(t, launch(t, 3, device, sizes+script), 3) })
	})
}

func TestAnErrorInOneRankEndsTheJob(t *testing.T) {
	t.Parallel()
	const isRankOne = `os.Getenv("PMI_RANK")+os.Getenv("OMPI_COMM_WORLD_RANK") == "1"`
	underEachMPI(t, func(t *testing.T, launch launcher) {
		for script, want := range map[string]string{
			"if mpi.Rank() == 1 { panic(`boom`) }\n%%\nmpi.Barrier()":                                                 "rank 1 of 2 ended with status 1",
			"if " + isRankOne + " { panic(`before any call`) }; mpi.Barrier()":                                        "panic: before any call",
			"if " + isRankOne + " { os.Exit(0) }; mpi.Barrier()":                                                      "rank 0 is at mpi.Barrier, and rank 1 at the end of the script",
			"if mpi.Rank() == 1 { p, _ := os.FindProcess(os.Getpid()); p.Kill(); select {} }; mpi.Barrier()":          "signal: killed",
			"if mpi.Rank() == 0 { mpi.Recv([]int{0}, 1) }":                                                            "mpi.Recv: rank 1 has reached the end of its script",
			"mpi.Allreduce(gpu.Zeros[int32](2+mpi.Rank()), mpi.Sum)":                                                  "2 of int32 (8 bytes), and rank 1 at mpi.Allreduce (Sum) of 3 of int32",
			"if mpi.Rank() == 0 { mpi.Send([]int32{1}, 1) } else { mpi.Recv(gpu.Zeros[float32](1), 0) }":              "rank 0 sent 1 of int32 (4 bytes), and rank 1 expects 1 of float32",
			"if mpi.Rank() == 0 { mpi.Gather(gpu.Zeros[int](3), []int{1}, 0) } else { mpi.Gather(nil, []int{1}, 0) }": "not 2 parts that are each 1 of int",
		} {
			if got := launch(t, 2, "cpu", script); got.status == 0 || !strings.Contains(got.stderr, want) {
				t.Errorf("%s\n%+v", script, got)
			}
		}
		stuck := "mpi.Barrier()\n%%\ntime.AfterFunc(time.Second/4, func() { p, _ := os.FindProcess(os.Getppid()); p.Signal(os.Interrupt) })\nmpi.Recv([]int{0}, 1-mpi.Rank())"
		if got := launch(t, 2, "cpu", stuck); got.status == 0 || !strings.Contains(got.stderr, "job.gpush:4:9: interrupted") {
			t.Errorf("an interrupted wait: %+v", got)
		}
		if got := launch(t, 3, "cpu", "if mpi.Rank() == 1 { time.Sleep(1200 * time.Millisecond) }"); got != (result{}) {
			t.Errorf("a rank that ends late: %+v", got)
		}
	})
}

func TestTheWrongMPILibraryIsNoticed(t *testing.T) {
	t.Setenv("GPUSH_MPI", "no-such-libmpi.so")
	t.Setenv("PMI_SIZE", "2")
	if got := run(t, "job.gpush", "mpi.Rank()", "gpush"); got.status != 1 || !strings.Contains(got.stderr, "no MPI library is installed (no-such-libmpi.so") {
		t.Errorf("%+v", got)
	}
	_, err := exec.LookPath("mpiexec.hydra")
	need.Tool(t, "MPICH", err)
	t.Setenv("GPUSH_MPI", "libmpich.so.12")
	if got := run(t, "job.gpush", "mpi.Rank()", "gpush"); got.status != 1 || !strings.Contains(got.stderr, "the launcher started 2 ranks, but MPICH") {
		t.Errorf("%+v", got)
	}
}
