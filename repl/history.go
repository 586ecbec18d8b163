package repl

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpush/gpush/internal/replace"
)

// maxHistory is the size at which the file loses its older half. A cell of over a quarter of that is not written.
const maxHistory = 2 << 20

// A history is the cells that were entered. Its file has one a line, with CR for the line ends inside, which no cell has.
type history struct {
	path    string // "" if it is not kept
	entries []string
}

func loadHistory() *history {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) { // or every working directory would get a copy of what was typed there
		home, err := os.UserHomeDir()
		if err != nil {
			return &history{}
		}
		state = filepath.Join(home, ".local", "state")
	}
	h := &history{path: filepath.Join(state, "gpush", "history")}
	data, _ := os.ReadFile(h.path) // there is none at first
	text := string(data)
	if len(text) > maxHistory {
		_, text, _ = strings.Cut(text[len(text)-maxHistory/2:], "\n")
		_ = replace.File(h.path, []byte(text)) // or it stays long
	}
	for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			h.entries = append(h.entries, strings.ReplaceAll(line, "\r", "\n"))
		}
	}
	return h
}

// add appends in one write, so that shells that run side by side keep each other's cells. After an error it stops writing.
func (h *history) add(text string) error {
	if text = strings.TrimRight(text, " \t\n"); text == "" || len(h.entries) > 0 && h.entries[len(h.entries)-1] == text {
		return nil
	}
	if h.entries = append(h.entries, text); h.path == "" || len(text) > maxHistory/4 {
		return nil
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700) // opening the file says what is wrong
	f, err := os.OpenFile(h.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = f.WriteString(strings.ReplaceAll(text, "\n", "\r") + "\n")
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}

// find returns the nearest entry that matches, from index on in steps of by, or -1.
func (h *history) find(index, by int, matches func(string) bool) int {
	for ; 0 <= index && index < len(h.entries); index += by {
		if matches(h.entries[index]) {
			return index
		}
	}
	return -1
}
