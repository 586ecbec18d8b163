package worker

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An input is the standard input of a worker whose front end is a notebook. For
// each cell it is a new pipe, and a line is asked for when a read waits on that.
type input struct {
	ask func(number uint64)

	mu      sync.Mutex
	writer  *os.File
	asked   uint64
	waiting bool // for the answer to the latest request
}

// open gives a cell its pipe. A read finds the end of it once ctx has ended or end has been called.
func (in *input) open(ctx context.Context) (end func()) {
	reader, writer, err := os.Pipe()
	if err == nil {
		defer reader.Close()
		err = unix.Dup2(int(reader.Fd()), syscall.Stdin) // Fd makes it block, as os.Stdin expects
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpush: this cell has no standard input:", err)
		return func() {}
	}
	in.mu.Lock()
	in.writer, in.waiting = writer, false
	in.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer writer.Close()
		in.watch(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (in *input) watch(ctx context.Context) {
	// A read that has just taken the last byte looks like one that waits, but only for a moment.
	const period, looks = 15 * time.Millisecond, 4
	for seen := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		in.mu.Lock()
		if seen++; in.waiting || !stdinIsBeingRead() || !stdinIsEmpty() {
			seen = 0
		} else if seen == looks {
			seen, in.asked, in.waiting = 0, in.asked+1, true
			in.ask(in.asked)
		}
		in.mu.Unlock()
	}
}

func (in *input) deliver(t typed) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.waiting || t.Asked != in.asked { // it was for an earlier cell
		return
	}
	if in.waiting = false; t.Line == "" {
		_ = in.writer.Close() // the cell may have ended
		return
	}
	go in.writer.WriteString(t.Line) //nolint:errcheck // it waits if the line is long, and fails only if the cell has ended
}

func stdinIsEmpty() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(syscall.Stdin), Events: unix.POLLIN}}, 0)
	return ready == 0 && err == nil
}

var stdin = os.Stdin // a cell may assign to that

// stdinIsBeingRead looks at the lock that package os holds during a read, as nothing public tells of one.
func stdinIsBeingRead() bool {
	const readLock = 1 << 1
	state := reflect.ValueOf(stdin).Elem().FieldByName("pfd").FieldByName("fdmu").FieldByName("state")
	return atomic.LoadUint64((*uint64)(state.Addr().UnsafePointer()))&readLock != 0
}
