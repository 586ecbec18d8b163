// Package job is this process's place in an MPI job: what the launcher says of it, and the installed library.
package job

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/internal/pipes"
)

func number(names ...string) (int, bool) {
	for _, name := range names {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil && n >= 0 {
			return n, true
		}
	}
	return 0, false
}

// Place returns this process's rank and the number of ranks, as the launcher gives them. Without one they are 0 and 1.
func Place() (rank, size int) {
	rank, _ = number("OMPI_COMM_WORLD_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "MVP_COMM_WORLD_RANK", "SLURM_PROCID")
	if size, _ = number("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "MVP_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"); size <= 1 {
		return 0, 1
	}
	return rank, size
}

// MoveSocket keeps the socket that MPICH's launcher passes from being one of the descriptors that a worker is given.
func MoveSocket() error {
	const aboveWorkers = 200
	fd, ok := number("PMI_FD")
	if !ok || fd >= aboveWorkers {
		return nil
	}
	moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, aboveWorkers)
	if err != nil {
		return fmt.Errorf("the launcher's socket, PMI_FD: %w", err)
	}
	syscall.CloseOnExec(fd)
	return os.Setenv("PMI_FD", strconv.Itoa(moved))
}

// Abort has the launcher end every rank. Open MPI's does so when one fails; MPICH's must be told, in the words of PMI-1.
func Abort(status int) {
	if fd, ok := number("PMI_FD"); ok {
		// It drops what it has not yet read of this rank's output, which says why.
		for deadline := time.Now().Add(2 * time.Second); (pipes.HasUnread(1) || pipes.HasUnread(2)) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		_, _ = unix.Write(fd, fmt.Appendf(nil, "cmd=abort exitcode=%d\n", status)) // it may have gone already
	}
}
