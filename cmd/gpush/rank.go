package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/mpi/job"
	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
)

// keepsGoing is false for one rank of a job: after an error, the others may be waiting for it.
func (s *settings) keepsGoing() bool {
	_, size := job.Place()
	return s.keepGoing && size == 1
}

// endRank follows the cells of a script or a notebook, which ended with status, and returns the process's own.
func endRank(s session.Interface, status int, cells ...cell.Cell) int {
	rank, size := job.Place()
	if size > 1 && status == 0 {
		ending := `import ending "mpi";`
		if slices.ContainsFunc(cells, func(c cell.Cell) bool { return strings.Contains(c.Text, "mpi.") }) {
			ending += "ending.Rank();" // if this rank made no call, the others' first is waiting for it
		}
		err := s.Run(context.Background(), cell.Cell{Text: ending + "ending.Finalize()"}, func(session.Event) {})
		if failure, ok := errors.AsType[*session.Error](err); ok {
			fmt.Fprintln(os.Stderr, failure.Message)
			status = 1
		}
	}
	if size > 1 && status != 0 {
		fmt.Fprintf(os.Stderr, "gpush: rank %d of %d ended with status %d, which ends the job\n", rank, size, status)
		job.Abort(status)
	}
	return status
}
