package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
)

// Options configure a Worker.
type Options struct {
	Command []string // starts a process that calls Serve
	Device  string
	Args    []string // os.Args
	Stdin   *os.File // nil for none
	Capture bool     // output comes as events; otherwise the worker writes to this process's streams
	Script  bool     // os.Exit ends the session
	OneShot bool     // nothing will run after a failure, so a lost worker is not replaced
}

// patience is how long an interrupted cell has to end before its worker is replaced.
const patience = 500 * time.Millisecond

// A Worker implements session.Interface.
type Worker struct {
	options  Options
	process  *process // nil if it could not be replaced
	journal  session.Journal
	captures []*capture
	emit     atomic.Pointer[func(session.Event)]
}

// Start starts a worker, and does not wait for it.
func Start(options Options) (*Worker, error) {
	w := &Worker{options: options, journal: session.Journal{}}
	w.emit.Store(new(func(session.Event) {}))
	if options.Capture {
		for _, stream := range []string{"stdout", "stderr"} {
			c, err := newCapture(func(text string) { (*w.emit.Load())(session.Event{Stream: stream, Text: text}) })
			if err != nil {
				return nil, err
			}
			w.captures = append(w.captures, c)
		}
	}
	return w, w.start(nil)
}

func (w *Worker) start(journal session.Journal) (err error) {
	stdout, stderr := os.Stdout, os.Stderr
	if w.captures != nil {
		stdout, stderr = w.captures[0].writer, w.captures[1].writer
	}
	if w.process, err = startProcess(&w.options, stdout, stderr); err != nil {
		return fmt.Errorf("starting the worker process: %w", err)
	}
	w.process.send(request{Start: &start{w.options.Device, w.options.Args, w.options.Script, journal != nil, journal}})
	return nil
}

// Close ends the worker and waits for it.
func (w *Worker) Close() {
	if w.process != nil {
		w.process.stop(2 * time.Second)
	}
	for _, c := range w.captures {
		c.close()
	}
}

// Ready waits for a device that was asked for by name, and says why it cannot be had.
func (w *Worker) Ready(ctx context.Context) error { return w.do(ctx, request{Ready: true}) }

// Run implements session.Interface.
func (w *Worker) Run(ctx context.Context, c cell.Cell, emit func(session.Event)) error {
	w.flush()
	w.emit.Store(&emit)
	return w.do(ctx, request{Run: &c})
}

func (w *Worker) do(ctx context.Context, r request) error {
	if w.process == nil {
		if _, err := w.replace(); err != nil {
			return failure("error", err.Error())
		}
	}
	w.process.send(r)
	outcome, abandoned := w.wait(ctx)
	var err *session.Error
	switch {
	case abandoned:
		w.process.stop(0)
		err = failure("interrupted", "interrupted: the cell did not stop, so it was abandoned")
	case outcome == nil:
		state := w.process.stop(patience)
		status, _ := state.Sys().(syscall.WaitStatus)
		if w.options.Script && (state.Exited() && state.ExitCode() != 2 || status.Signal() == syscall.SIGPIPE) {
			w.process = nil // a library called os.Exit, or the reader of the output has gone
			if state.Exited() {
				return &session.Exit{Status: state.ExitCode()}
			}
			return &session.Exit{Status: 128 + int(syscall.SIGPIPE)}
		}
		err = failure("error", "the worker process ended: "+state.String())
	case !outcome.Lost:
		return outcome.err()
	default:
		w.process.stop(patience)
		if err = outcome.Error; err == nil {
			err = failure("device error", "the device's context was lost")
		}
	}
	w.flush()
	if w.process = nil; !w.options.OneShot {
		report, failure := w.replace()
		if failure != nil {
			report = failure.Error()
		}
		err.Report += "\n" + report
	}
	return err
}

func failure(kind, message string) *session.Error {
	return &session.Error{Kind: kind, Message: message, Report: message}
}

func (w *Worker) flush() {
	for _, c := range w.captures {
		c.flush()
	}
}

// wait passes on the worker's events until it is done. It returns nil if the worker died, or was abandoned.
func (w *Worker) wait(ctx context.Context) (outcome *done, abandoned bool) {
	interrupted := ctx.Done()
	var deadline <-chan time.Time
	for {
		select {
		case <-interrupted:
			w.process.send(request{Interrupt: true})
			interrupted, deadline = nil, time.After(patience)
		case <-deadline:
			return nil, true
		case r, alive := <-w.process.received:
			if r.Changes != nil {
				w.journal.Apply(r.Changes)
				continue
			}
			if w.flush(); !alive || r.Done != nil {
				return r.Done, false
			}
			(*w.emit.Load())(*r.Event)
			w.process.send(request{Shown: true})
		}
	}
}

// replace starts a worker that takes over the journal, and says what came back.
func (w *Worker) replace() (report string, err error) {
	if err := w.start(w.journal); err != nil {
		return "", err
	}
	outcome, _ := w.wait(context.Background())
	if outcome == nil {
		state := w.process.stop(patience)
		w.process = nil
		return "", errors.New("a new worker process ended at once: " + state.String())
	}
	report = "The worker was replaced. Declarations and modules are back"
	if slices.Sort(outcome.Names); outcome.Names != nil {
		report += "; these variables are lost: " + strings.Join(outcome.Names, ", ")
	}
	if report += "."; outcome.Error != nil {
		report += "\n" + outcome.Error.Report
	}
	return report, nil
}
