package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/session"
)

// Serve is the worker process. It returns when the front end has gone, perhaps while a cell is still running.
func Serve(backends driver.Backends) {
	// A terminal and Jupyter signal the whole process group, but interrupting is the front end's decision.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	syscall.CloseOnExec(controlFD)
	front := newLink[reply, request](os.NewFile(controlFD, "control"))
	shown := make(chan struct{})
	emit := func(e session.Event) {
		front.send(reply{Event: &e})
		<-shown
	}
	var s *session.Session
	interrupt := func() {}
	for r := range front.received {
		switch {
		case r.Start != nil:
			s = begin(r.Start, backends, front)
		case r.Run != nil:
			var ctx context.Context
			ctx, interrupt = context.WithCancel(context.Background())
			go func(cancel func()) {
				defer cancel()
				front.send(finished(s, func() error { return s.Run(ctx, *r.Run, emit) }))
			}(interrupt)
		case r.Ready:
			go func() { front.send(finished(s, s.Ready)) }()
		case r.Interrupt:
			interrupt()
		case r.Shown:
			shown <- struct{}{}
		}
	}
	interrupt()
}

func begin(start *start, backends driver.Backends, front *link[reply, request]) *session.Session {
	os.Args = start.Args
	options := session.Options{Backends: backends, Device: start.Device, Changed: func(changes []session.Saved) { front.send(reply{Changes: changes}) }}
	if start.Script {
		options.Exit = func(status int) {
			front.send(reply{Done: &done{Exit: &session.Exit{Status: status}}})
			select {} // until the front end closes the link
		}
	}
	s := session.New(options)
	if start.Replaces {
		go func() {
			var lost []string
			outcome := finished(s, func() (err error) {
				lost, err = s.Restore(start.Journal)
				return err
			})
			outcome.Done.Names = lost
			front.send(outcome)
		}()
	}
	return s
}

// finished runs work, and says how it went.
func finished(s *session.Session, work func() error) (outcome reply) {
	outcome.Done = &done{}
	defer func() {
		if r := recover(); r != nil {
			message := fmt.Sprint("internal error in gpush: ", r)
			outcome.Done.Error = &session.Error{Kind: "error", Message: message, Report: message}
		}
	}()
	if err := work(); err != nil && !errors.As(err, &outcome.Done.Error) && !errors.As(err, &outcome.Done.Exit) {
		outcome.Done.Error = &session.Error{Kind: "error", Message: err.Error(), Report: err.Error()}
	}
	outcome.Done.Lost = s.Lost()
	return outcome
}
