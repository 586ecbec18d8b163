// Package stderr keeps what a cell writes to standard error in order with its standard output.
//
// A notebook's front end reads the two from pipes, and cannot tell which was written first. So there,
// writes to standard error that gpush can see are sent down the pipe of standard output instead, marked as such.
package stderr

import (
	"io"
	"os"
)

var (
	file   = os.Stderr // a cell may assign to that
	routed io.Writer
	settle = func() {}
)

// Route sets where standard error's text goes, and what Settle does. Call it before any cell runs.
func Route(w io.Writer, deliverRest func()) { routed, settle = w, deliverRest }

// Settle waits for the front end to take what was written straight to standard error, as by a command.
func Settle() { settle() }

// Or returns what to write to in place of w, which is w itself unless it is standard error.
func Or(w io.Writer) io.Writer {
	if f, _ := w.(*os.File); f == file && routed != nil {
		return routed
	}
	return w
}
