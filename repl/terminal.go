package repl

import (
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/gpush/gpush/session/cell"
)

// sizeOf returns the size of the terminal that w writes to. It is not ok if there is none, or it knows no escape sequences.
func sizeOf(w io.Writer) (columns, rows int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if columns <= 0 || rows <= 0 { // as on a serial line
		columns, rows = 80, 24
	}
	return columns, rows, err == nil
}

// freshLine moves to the start of an empty line. Its blanks wrap only if the cursor is in mid-line, and so keep output that had no line end.
func freshLine(columns int) string { return strings.Repeat(" ", columns) + "\r\x1b[K" }

// A style is the parameters of an SGR escape sequence.
type style string

const (
	bold    style = "1"
	faint   style = "2"
	reverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	blue    style = "1;34"
	magenta style = "35"
	cyan    style = "36"
)

// A painter styles text if it is true.
type painter bool

func painterFor(w io.Writer) painter {
	_, _, ok := sizeOf(w)
	return painter(ok && os.Getenv("NO_COLOR") == "")
}

func (p painter) paint(s style, text string) string {
	if !p || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

var classStyles = map[cell.Class]style{cell.Keyword: blue, cell.Number: cyan, cell.Text: yellow, cell.Comment: faint, cell.Command: magenta}

// highlighted divides code into stretches of one style.
func highlighted(code string) iter.Seq2[string, style] {
	return func(yield func(string, style) bool) {
		from := 0
		for span := range cell.Spans(code) {
			if span.Class == cell.Plain {
				continue
			}
			if !yield(code[from:span.Start], "") || !yield(code[span.Start:span.End], classStyles[span.Class]) {
				return
			}
			from = span.End
		}
		yield(code[from:], "")
	}
}
