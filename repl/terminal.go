package repl

import (
	"io"
	"os"

	"golang.org/x/term"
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
