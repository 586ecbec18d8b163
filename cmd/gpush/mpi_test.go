package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpush/gpush/internal/need"
)

var hugeMessages = flag.Bool("huge", false, "also move buffers of over 2 GiB between ranks, which takes 16 GiB of memory")

type launcher func(t *testing.T, ranks int, device, script string) result

// launchers are the names of each MPI's mpirun. GPUSH_TEST_MPICH is that of MPICH 4.2 or later, which need not be on the PATH.
var launchers = map[string][]string{
	"openmpi": {"mpirun.openmpi", "orterun", "prterun"}, "mpich": {"mpiexec.hydra"}, "current-mpich": {cmp.Or(os.Getenv("GPUSH_TEST_MPICH"), "$GPUSH_TEST_MPICH")},
}

var launcherSettings = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
	"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "OMPI_MCA_odls_base_sigkill_timeout=0", "MPIEXEC_TIMEOUT=240",
}

func findLauncher(t *testing.T, family string) (path string) {
	var err error
	for _, name := range launchers[family] {
		if path, err = exec.LookPath(name); err == nil {
			break
		}
	}
	need.Tool(t, family, err)
	return path
}

// underEachMPI runs test with the launchers of Open MPI and MPICH.
func underEachMPI(t *testing.T, test func(*testing.T, launcher)) {
	for family := range launchers {
		t.Run(family, func(t *testing.T) {
			path := findLauncher(t, family)
			test(t, func(t *testing.T, ranks int, device, script string) result {
				command := []string{path, "-n", fmt.Sprint(ranks), "gpush", "--keep-going", "--device", device}
				return run(t, "job.gpush", script, "env", slices.Concat(launcherSettings, command)...)
			})
		})
	}
}

func TestIntegersDoNotWrapAcrossRanks(t *testing.T) {
	t.Parallel()
	const want = "true true 1 mpi.Allreduce: the sum of element 2199999 does not fit in int32: convert the elements to int64 first\n3 2147483646\n"
	underEachMPI(t, func(t *testing.T, launch launcher) {
		if got := launch(t, 3, "cpu", read(t, "testdata/overflow.gpush")); got.status != 0 || got.stdout != want {
			t.Errorf("%+v", got)
		}
	})
}

// Another MPI is on the PATH, and a launcher that is not told of the end kills the other ranks only now and then.
func TestJobsEndCleanlyWithTheLaunchersLibrary(t *testing.T) {
	t.Parallel()
	launcher := findLauncher(t, "current-mpich")
	library := filepath.Join(launcher, "../../lib/libmpi.")
	script := fmt.Sprintf("mpi.Barrier()\nmaps, _ := os.ReadFile(`/proc/self/maps`)\nprint(bytes.Contains(maps, []byte(%q)))", library)
	for range 5 {
		if got := run(t, "job.gpush", script, launcher, "-n", "3", "gpush"); got != (result{stderr: "truetruetrue"}) {
			t.Fatalf("%+v", got)
		}
	}
}

func TestAJobAcrossTwoHosts(t *testing.T) {
	t.Parallel()
	isolated := []string{"--user", "--map-root-user", "--net", "--uts", "--pid", "--fork", "--mount-proc"}
	if err := exec.Command("unshare", append(isolated, "ip", "link", "add", "type", "veth")...).Run(); err != nil {
		t.Skip("needs leave to make network namespaces:", err) // which a container may lack, even in CI
	}
	setUp, _ := filepath.Abs("testdata/two-hosts.sh")
	script := "sizes := []int{1, 8193, 1_000_001}\n" + read(t, "testdata/mpi.gpush") + `
for range 300 { // messages from near and far arrive together
	if mpi.Barrier(); me > 0 {
		mpi.Send([]int{me}, 0)
	} else if mpi.Recv([]int{0}, mpi.AnySource)+mpi.Recv([]int{0}, mpi.AnySource) != 3 {
		log.Fatal("a message came twice")
	}
}
if host, _ := os.Hostname(); (host == "second") != (me == 2) {
	log.Fatal("rank ", me, " is on ", host)
}`
	for family, options := range map[string]string{
		"openmpi":       "--host 10.0.0.1:2,10.0.0.2:1 --mca plm_rsh_agent ./reach --mca btl self,vader,tcp --mca pml ob1 --bind-to none",
		"current-mpich": "-hosts 10.0.0.1:2,10.0.0.2:1 -launcher rsh -launcher-exec ./reach -iface cable -genv UCX_TLS tcp,self",
	} {
		t.Run(family, func(t *testing.T) {
			command := slices.Concat([]string{"sh", setUp, "env"}, launcherSettings, []string{findLauncher(t, family)}, strings.Fields(options))
			got := run(t, "job.gpush", script, "unshare", slices.Concat(isolated, command, []string{"-n", "3", "gpush", "--device", "cpu"})...)
			expectLines(t, got.stdout+got.stderr, `^3 ranks agree$`, `^megabytes over the cable: \d\d+$`)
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
