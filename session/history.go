package session

import (
	"fmt"
	"strings"

	"github.com/gpush/gpush/internal/replace"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/notebook"
)

// remember adds a cell that succeeded to the history, less its %save and %history lines.
func (s *Session) remember(c cell.Cell) {
	var text strings.Builder
	from := 0
	if name, _, _ := c.Header(); name == "" {
		for _, item := range c.Items() {
			if item.Name == "save" || item.Name == "history" {
				text.WriteString(c.Text[from:item.Start])
				from = min(item.End+1, len(c.Text))
			}
		}
	}
	text.WriteString(c.Text[from:])
	if kept := strings.TrimSpace(text.String()); kept != "" {
		if s.options.Changed != nil {
			s.options.Changed([]Saved{entry(fmt.Sprint(historyEntry, len(s.history)), kept)})
		}
		s.history = append(s.history, kept)
	}
}

func (s *Session) script() string {
	if s.history == nil {
		return ""
	}
	return strings.Join(s.history, "\n%%\n") + "\n"
}

func (s *Session) printHistory(call) error {
	_, err := fmt.Print(s.script())
	return err
}

func (s *Session) saveHistory(c call) error {
	path := c.args[0]
	if !notebook.Is(path) {
		return replace.File(path, []byte(s.script()))
	}
	var book notebook.Notebook
	for _, source := range s.history {
		book.Cells = append(book.Cells, notebook.NewCode(source))
	}
	return book.WriteFile(path)
}
