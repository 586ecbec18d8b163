package session

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/internal/replace"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval"
	"github.com/gpush/gpush/session/notebook"
)

// A history is the cells that would make this session again.
type history struct {
	cells   []string
	attempt attempt
	nested  bool              // the attempt is at a cell of a script that %run was given
	saves   map[string]string // the digest of what %save last wrote to each file
	publish func(Saved)       // nil if nothing outlives the process
}

// restore takes over the history of an earlier worker.
func (h *history) restore(journal Journal) {
	for n := 0; journal[fmt.Sprint(historyEntry, n)].Text != ""; n++ {
		h.cells = append(h.cells, journal[fmt.Sprint(historyEntry, n)].Text)
	}
	for name, saved := range journal {
		if path, ok := strings.CutPrefix(name, saveEntry); ok {
			h.saves[path] = saved.Text
		}
	}
}

// publishNext gives the journal the text of the next cell.
func (h *history) publishNext(text string) {
	if h.publish != nil {
		h.publish(entry(fmt.Sprint(historyEntry, len(h.cells)), text))
	}
}

// begin notes that a part of the running cell has been declared. Its declarations outlive a crash, so the journal's history gets them now.
func (h *history) begin(c cell.Cell, items []cell.Item, program *eval.Program) {
	h.attempt = append(h.attempt, &attemptedPart{text: c.Text, items: items, program: program})
	mayDeclare := slices.ContainsFunc([]string{"func", "type", "const", "import"}, func(word string) bool { return strings.Contains(c.Text, word) })
	if mayDeclare && h.publish != nil && !h.nested {
		h.publishNext(h.attempt.salvage(false))
	}
}

// stepped notes that a statement of the running cell has finished.
func (h *history) stepped() {
	if len(h.attempt) > 0 {
		h.attempt[len(h.attempt)-1].stepsDone++
	}
}

// end adds a cell to the history.
func (h *history) end(c cell.Cell, err error) {
	text := h.conclude(c, err)
	if h.publishNext(text); text != "" {
		h.cells = append(h.cells, text)
	}
}

// conclude returns all of a cell if it succeeded, and otherwise as much as took effect.
func (h *history) conclude(c cell.Cell, err error) string {
	attempt := h.attempt
	if h.attempt = nil; err != nil {
		return strings.TrimSpace(attempt.salvage(isFault(err)))
	}
	return strings.TrimSpace(withoutHistoryMagics(c))
}

// follow runs the cells of a script. If one fails, the history cannot have the line that ran the script, so it gets what took effect instead.
func (h *history) follow(cells []cell.Cell, run func(cell.Cell) error) error {
	outer, wasNested := h.attempt, h.nested
	h.attempt, h.nested = nil, true
	defer func() { h.attempt, h.nested = outer, wasNested }()
	var texts []string
	for _, c := range cells {
		err := run(c)
		if text := h.conclude(c, err); text != "" {
			texts = append(texts, text)
		}
		if err != nil {
			outer[len(outer)-1].script = texts
			return err
		}
	}
	return nil
}

func isFault(err error) bool {
	_, inKernel := errors.AsType[*gpu.Fault](err)
	_, noticedLater := errors.AsType[*lateFailure](err)
	return inKernel || noticedLater
}

// A lateFailure is one that the device reported after the statement that caused it had returned.
type lateFailure struct{ error }

func (f *lateFailure) Unwrap() error { return f.error }

func isAboutHistory(item cell.Item) bool { return item.Name == "save" || item.Name == "history" }

func withoutHistoryMagics(c cell.Cell) string {
	var text strings.Builder
	from := 0
	if name, _, _ := c.Header(); name == "" {
		for _, item := range c.Items() {
			if isAboutHistory(item) {
				text.WriteString(c.Text[from:item.Start])
				from = min(item.End+1, len(c.Text))
			}
		}
	}
	return text.String() + c.Text[from:]
}

func (h *history) script() string {
	if h.cells == nil {
		return ""
	}
	return strings.Join(h.cells, "\n%%\n") + "\n"
}

// encode returns the history as the file at path would have it.
func (h *history) encode(path string) ([]byte, error) {
	if !notebook.Is(path) {
		return []byte(h.script()), nil
	}
	var book notebook.Notebook
	for _, source := range h.cells {
		book.Cells = append(book.Cells, notebook.NewCode(source))
	}
	return book.Encode()
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// save replaces a file only if forced to, or if that loses nothing but what it wrote there before.
func (h *history) save(path string, force bool) error {
	target, err := replace.Target(path)
	if err == nil {
		target, err = filepath.Abs(target)
	}
	if err != nil {
		return err
	}
	data, err := h.encode(path)
	if err != nil {
		return err
	}
	if !force {
		if why := h.whyKeep(target, data); why != "" {
			return fmt.Errorf("%s %s: choose another name, or replace it with %%save -f", path, why)
		}
	}
	if err := replace.File(path, data); err != nil {
		return err
	}
	if h.saves[target] = digest(data); h.publish != nil {
		h.publish(entry(saveEntry+target, h.saves[target]))
	}
	return nil
}

// whyKeep says what would be lost by writing data to a file, or returns "".
func (h *history) whyKeep(path string, data []byte) string {
	const foreign = "exists, and this session did not save it"
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return ""
	}
	if h.saves[path] == "" && info.Size() != int64(len(data)) {
		return foreign // and it may be too large to read
	}
	present, err := os.ReadFile(path)
	switch {
	case err == nil && (bytes.Equal(present, data) || digest(present) == h.saves[path]):
		return ""
	case h.saves[path] != "":
		return "has changed since this session saved it"
	}
	return foreign
}

func (s *Session) printHistory(call) error {
	_, err := fmt.Print(s.history.script())
	return err
}

func (s *Session) saveHistory(c call) error {
	paths := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return arg == "-f" })
	if len(paths) != 1 {
		return usageOf("save")
	}
	return s.history.save(paths[0], len(paths) < len(c.args))
}
