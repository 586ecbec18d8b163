package worker

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"
)

// Text for standard error travels among standard output as frames: a mark, two bytes of length, and the text.
// The mark is random, so no output has it by chance.

const (
	markSize   = 12
	headerSize = markSize + 2
	maxFrame   = 512 // a write to a pipe of up to this size is never mixed with another's
)

// A markingWriter is the worker's side.
type markingWriter struct {
	mu     sync.Mutex
	mark   []byte
	stdout io.Writer
}

func (w *markingWriter) Write(text []byte) (written int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	frame := make([]byte, 0, maxFrame)
	for part := range slices.Chunk(text, maxFrame-headerSize) {
		frame = append(binary.BigEndian.AppendUint16(append(frame[:0], w.mark...), uint16(len(part))), part...)
		if _, err := w.stdout.Write(frame); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

// unmark gives each stream its parts of data, in order. It returns what may be the start of a frame whose end has not come.
// Only a read that stopped short of the pipe's end can cut a mark in two.
func unmark(data, mark []byte, mayBeCut bool, stdout, stderr func([]byte)) (rest []byte) {
	for {
		at := bytes.Index(data, mark)
		if at < 0 {
			break
		}
		stdout(data[:at])
		data = data[at:]
		if len(data) < headerSize {
			return data
		}
		end := headerSize + int(binary.BigEndian.Uint16(data[markSize:]))
		if len(data) < end {
			return data
		}
		stderr(data[headerSize:end])
		data = data[end:]
	}
	kept := 0
	for n := 1; mayBeCut && n < markSize; n++ {
		if bytes.HasSuffix(data, mark[:n]) {
			kept = n
		}
	}
	stdout(data[:len(data)-kept])
	return data[len(data)-kept:]
}
