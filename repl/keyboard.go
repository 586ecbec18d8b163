package repl

import (
	"bytes"
	"io"
	"strings"

	"github.com/chzyer/readline"
)

// Keys that readline has no rune for. These are Unicode's noncharacters, which nobody types.
const (
	keyPaste rune = 0xFDD0 + iota
	keyDelete
	keyBackTab
	keyAlt // comes before the Enter of Alt-Enter
)

// sequences says what readline is given for an escape sequence, by what follows ESC. It gets no other.
var sequences = map[string]string{
	"[A": "\x10", "[B": "\x0e", "[C": "\x06", "[D": "\x02", "[H": "\x01", "[F": "\x05",
	"OA": "\x10", "OB": "\x0e", "OC": "\x06", "OD": "\x02", "OH": "\x01", "OF": "\x05",
	"[1~": "\x01", "[7~": "\x01", "[4~": "\x05", "[8~": "\x05", "[3~": string(keyDelete), "[Z": string(keyBackTab),
	"[1;5C": "\x1bf", "[1;3C": "\x1bf", "[1;5D": "\x1bb", "[1;3D": "\x1bb", "[3;5~": "\x1bd",
	"f": "\x1bf", "b": "\x1bb", "d": "\x1bd", "\x7f": "\x1b\x7f", "\r": string(keyAlt) + "\r",
}

const pasteStart, pasteEnd = "[200~", "\x1b[201~"

// A keyboard stands between the terminal and readline. It reads a byte at a time, so that what
// is typed ahead is left for the cell, and hands over a bracketed paste whole, as one key.
type keyboard struct {
	terminal io.Reader
	pastes   chan string
	pending  string
}

func (*keyboard) Close() error { return nil }

func (k *keyboard) Read(p []byte) (n int, err error) {
	for k.pending == "" {
		if k.pending, err = k.key(); err != nil {
			return 0, err
		}
	}
	n = copy(p, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

// readUntil reads at least one byte.
func readUntil(r io.Reader, done func([]byte) bool) (string, error) {
	var data []byte
	for one := make([]byte, 1); data == nil || !done(data); data = append(data, one[0]) {
		if _, err := io.ReadFull(r, one); err != nil {
			return string(data), err
		}
	}
	return string(data), nil
}

func (k *keyboard) key() (string, error) {
	key, err := readUntil(k.terminal, isWholeKey)
	sequence := strings.TrimLeft(key, "\x1b")
	switch {
	case err != nil:
		return "", err
	case sequence == pasteStart:
		text, err := readUntil(k.terminal, func(data []byte) bool { return bytes.HasSuffix(data, []byte(pasteEnd)) })
		k.pastes <- strings.TrimSuffix(text, pasteEnd)
		return string(keyPaste), err
	case sequence != key && (len(sequence) > 1 || sequences[sequence] != ""):
		return sequences[sequence], nil
	}
	// The Escape key alone does nothing, and readline would take NUL for the end of input.
	return strings.TrimPrefix(sequence, "\x00"), nil
}

func isWholeKey(data []byte) bool {
	sequence := bytes.TrimLeft(data, "\x1b")
	switch last := data[len(data)-1]; {
	case len(sequence) == len(data):
		return true
	case len(sequence) < 2:
		return last != readline.CharEsc && last != '[' && last != 'O'
	default:
		return last < '0' || last > '?' // it is not a parameter
	}
}
