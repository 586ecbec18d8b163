package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gpush/gpush/repl"
	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/mpi/job"
)

// runScript returns the script's exit status. One rank of a job cannot keep going: the others may be waiting for it.
func runScript(console *repl.Console, script cell.Cell, keepGoing bool) int {
	rank, size := job.Place()
	if size == 1 {
		return console.Script(script, keepGoing)
	}
	status := console.Script(script, false)
	if status == 0 {
		ending := `import ending "mpi";`
		if strings.Contains(script.Text, "mpi.") {
			ending += "ending.Rank();" // if this rank made no call, the others' first is waiting for it
		}
		err := console.Session.Run(context.Background(), cell.Cell{Text: ending + "ending.Finalize()"}, func(session.Event) {})
		if failure, ok := errors.AsType[*session.Error](err); ok {
			fmt.Fprintln(os.Stderr, failure.Message)
			status = 1
		}
	}
	if status != 0 {
		fmt.Fprintf(os.Stderr, "gpush: rank %d of %d ended with status %d, which ends the job\n", rank, size, status)
		job.Abort(status)
	}
	return status
}
