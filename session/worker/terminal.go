package worker

import (
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/term"
)

// A terminal is standard input opened a second time, so that an interrupt can end a read without changing the shell's own mode.
type terminal struct{ file *os.File }

// openTerminal makes that os.Stdin. It returns nil if standard input is not a terminal, or cannot be opened again.
func openTerminal() *terminal {
	if !term.IsTerminal(syscall.Stdin) {
		return nil
	}
	file, err := os.OpenFile("/proc/self/fd/0", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	os.Stdin = file
	return &terminal{file}
}

// open lets a cell read until ctx ends. If any of this fails, a read that is interrupted costs the worker.
func (t *terminal) open(ctx context.Context) (end func()) {
	if raw, err := t.file.SyscallConn(); err == nil { // passing it to a command made it block
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), true) })
	}
	_ = t.file.SetReadDeadline(time.Time{})
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(done)
		time.Sleep(time.Millisecond) // until the interpreter has been told
		_ = t.file.SetReadDeadline(time.Now())
	})
	return func() {
		if !stop() {
			<-done // or it would end the next cell's read
		}
	}
}
