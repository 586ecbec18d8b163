// Package mpi moves buffers between the ranks of a job that mpirun or srun started, through the installed
// Open MPI or MPICH. Without a launcher it is a world of one, and needs no library.
//
// Wherever a buffer is taken, so is a slice. Both sides of every call are checked against each other.
// The functions panic with a *gpu.Error, and any goroutine may call them; but a rank makes
// one collective call at a time, in the same order as the others.
package mpi

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/mpi/job"
)

func fail(op, format string, args ...any) { must(op, fmt.Errorf(format, args...)) }

func must(op string, err error) {
	if err != nil {
		panic(&gpu.Error{Op: op, Err: err})
	}
}

func interrupted() error { return device.Active().Interruption().Err() }

var (
	place  = sync.OnceValues(job.Place)
	join   = sync.OnceValues(func() (*job.World, error) { return job.Join(interrupted) })
	joined atomic.Bool
)

// world returns nil if this is the only rank.
func world(op string) *job.World {
	if _, size := place(); size == 1 {
		return nil
	}
	w, err := join()
	must(op, err)
	joined.Store(true)
	return w
}

// Rank is this process's number, from 0.
func Rank() int {
	world("mpi.Rank")
	rank, _ := place()
	return rank
}

// Size is the number of ranks.
func Size() int {
	world("mpi.Size")
	_, size := place()
	return size
}

func checkRank(op string, rank int) {
	if rank < 0 || rank >= Size() {
		fail(op, "there is no rank %d in a world of %d", rank, Size())
	}
}

// Finalize waits for every rank to be done with MPI. A script does this when it ends, and a compiled program must call it.
func Finalize() {
	const op = "the end of the script"
	if joined.Load() {
		w := world(op)
		must(op, w.Leave(func() { agree(op, w, "")() }))
		joined.Store(false)
	}
}
