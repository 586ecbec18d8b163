package job

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// The files of the two families of MPI. MPICH's includes MVAPICH, Intel's and Cray's.
func libraryNames(system string) (openMPI, mpich []string) {
	if system == "darwin" {
		return []string{"libmpi.40.dylib"}, []string{"libmpi.12.dylib", "libmpich.12.dylib"}
	}
	return []string{"libmpi.so.40"}, []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}
}

// libraryPaths lists the libraries to try, in order.
func libraryPaths() []string {
	if path := os.Getenv("GPUSH_MPI"); path != "" {
		return []string{path}
	}
	onPath, _ := exec.LookPath("mpirun") // there need not be one
	return candidates(runtime.GOOS, runningLauncher(), onPath)
}

// candidates returns only the launcher's own library if it can find that. Another may load, and then hang.
func candidates(system, launcher, onPath string) (paths []string) {
	openMPI, mpich := libraryNames(system)
	families := [][]string{slices.Concat(openMPI, mpich)}
	_, underMPICH := number("PMI_SIZE", "MV2_COMM_WORLD_SIZE", "MVP_COMM_WORLD_SIZE")
	if _, ok := number("OMPI_COMM_WORLD_SIZE"); ok {
		families = [][]string{openMPI}
	} else if underMPICH { // or under srun, which Open MPI may be run by too
		families = [][]string{mpich, openMPI}
	}
	for _, names := range families {
		if own := beside(launcher, names); own != nil {
			return own
		}
	}
	for _, names := range families {
		paths = slices.Concat(paths, beside(onPath, names), names)
		if system == "darwin" { // where Homebrew installs, and the loader does not look
			paths = append(paths, beside("/opt/homebrew/bin/mpirun", names)...)
		}
	}
	return paths
}

// beside returns those of the named libraries that were installed with a program.
func beside(program string, names []string) (paths []string) {
	resolved, err := filepath.EvalSymlinks(program)
	if program == "" || err != nil {
		return nil
	}
	for _, folder := range []string{"lib", "lib64", "lib/release", "lib/*-linux-gnu"} {
		for _, name := range names {
			found, _ := filepath.Glob(filepath.Join(resolved, "../..", folder, name)) // a bad pattern matches nothing
			paths = append(paths, found...)
		}
	}
	return paths
}

// launcherName matches the programs that start ranks on a machine.
var launcherName = lazy.Regexp(`^(mpirun|mpiexec|orterun|orted|prterun|prted|prte|hydra_pmi_proxy|hydra_bstrap_proxy|mpispawn)\b`)

var parentLine = lazy.Regexp(`\nPPid:\s*(\d+)`)

// runningLauncher returns the file of the launcher that this process descends from, or "" if there is none or no /proc to ask.
func runningLauncher() string {
	for pid := os.Getppid(); pid > 0; {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // another user's process is passed over
		if launcherName().MatchString(filepath.Base(program)) {
			return strings.TrimSuffix(program, " (deleted)")
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		parent := parentLine().FindSubmatch(status)
		if parent == nil {
			break
		}
		pid, _ = strconv.Atoi(string(parent[1])) // the pattern matched digits
	}
	return ""
}
