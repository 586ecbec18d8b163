package worker

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"unicode/utf8"
)

// A capture is the pipes that stand in for the standard streams of every worker in turn.
type capture struct {
	stdout, stderr pipe
	mark           []byte // of standard error's text in the pipe of standard output

	mu                    sync.Mutex
	buffer                [128 << 10]byte // more than a pipe holds, as a rule
	unfinished            int             // bytes of a frame at the buffer's start
	out, marked, unmarked textStream
}

type pipe struct {
	reader, writer *os.File
	raw            syscall.RawConn
}

func (p *pipe) open() (err error) {
	if p.reader, p.writer, err = os.Pipe(); err == nil {
		p.raw, err = p.reader.SyscallConn()
	}
	return err
}

// follow calls read whenever the pipe may hold something, until it is closed.
func (p *pipe) follow(read func(fd uintptr) bool) {
	for p.raw.Read(read) == nil {
	}
}

// once calls read now.
func (p *pipe) once(read func(fd uintptr) bool) {
	_ = p.raw.Control(func(fd uintptr) { read(fd) }) // it fails only once the pipe is closed
}

func newCapture(deliver func(stream, text string)) (*capture, error) {
	c := &capture{mark: make([]byte, markSize)}
	if err := errors.Join(c.stdout.open(), c.stderr.open()); err != nil {
		return nil, err
	}
	_, _ = rand.Read(c.mark) // it never fails
	c.mark[0] = 0xff         // which text never has
	c.out = textStream{name: "stdout", deliver: deliver}
	c.marked = textStream{name: "stderr", deliver: deliver}
	c.unmarked = c.marked
	go c.stdout.follow(c.readStdout)
	go c.stderr.follow(c.readStderr)
	return c, nil
}

// readStdout delivers what the pipe holds, and reports whether that was anything.
func (c *capture) readStdout(fd uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.drainStdout(fd)
}

func (c *capture) drainStdout(fd uintptr) bool {
	n, err := syscall.Read(int(fd), c.buffer[c.unfinished:])
	if n <= 0 {
		return err == syscall.EINTR
	}
	data := c.buffer[:c.unfinished+n]
	c.unfinished = copy(c.buffer[:], unmark(data, c.mark, len(data) == len(c.buffer), c.out.write, c.marked.write))
	return true
}

// readStderr is readStdout for what commands and C libraries write. Standard output that is waiting goes first.
func (c *capture) readStderr(fd uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stdout.once(c.drainStdout)
	room := c.buffer[c.unfinished:]
	n, err := syscall.Read(int(fd), room)
	if n <= 0 {
		return err == syscall.EINTR
	}
	c.unmarked.write(room[:n])
	return true
}

// isDelivering reports whether the front end is busy with output, as it is while a slow client holds it up.
func (c *capture) isDelivering() bool {
	idle := c.mu.TryLock()
	if idle {
		c.mu.Unlock()
	}
	return !idle
}

// flush delivers all that was written before it was called.
func (c *capture) flush() { c.stderr.once(c.readStderr) }

func (c *capture) close() {
	for _, p := range []pipe{c.stdout, c.stderr} {
		_, _ = p.reader.Close(), p.writer.Close()
	}
}

// A textStream delivers bytes as whole characters.
type textStream struct {
	name    string
	deliver func(stream, text string)
	partial []byte // a character whose end has not come
}

func (s *textStream) write(data []byte) {
	if len(s.partial) > 0 {
		data = slices.Concat(s.partial, data)
	}
	whole := len(data)
	for i := whole - 1; i >= max(0, whole-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	if whole > 0 {
		s.deliver(s.name, string(data[:whole]))
	}
	s.partial = slices.Clone(data[whole:])
}
