package worker

import (
	"os"
	"sync"
	"syscall"
	"unicode/utf8"
)

// A capture is a pipe that stands in for a standard stream of every worker in turn.
type capture struct {
	reader, writer *os.File
	raw            syscall.RawConn
	deliver        func(text string)

	mu      sync.Mutex
	buffer  [128 << 10]byte // more than the pipe holds
	partial int             // bytes of a character whose end has not come
}

func newCapture(deliver func(string)) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, deliver: deliver}
	if c.raw, err = reader.SyscallConn(); err != nil {
		return nil, err
	}
	go func() {
		for c.raw.Read(c.read) == nil {
		}
	}()
	return c, nil
}

// read delivers what the pipe holds, and reports whether that was anything.
func (c *capture) read(fd uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := syscall.Read(int(fd), c.buffer[c.partial:])
	if n <= 0 {
		return err == syscall.EINTR
	}
	data := c.buffer[:c.partial+n]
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
		c.deliver(string(data[:whole]))
	}
	c.partial = copy(c.buffer[:], data[whole:])
	return true
}

// flush delivers all that was written before it was called.
func (c *capture) flush() {
	_ = c.raw.Control(func(fd uintptr) { c.read(fd) }) // it fails only once the pipe is closed
}

func (c *capture) close() {
	_, _ = c.reader.Close(), c.writer.Close()
}
