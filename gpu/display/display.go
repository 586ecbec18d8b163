// Package display carries rich output from the packages that cells use to the front end.
package display

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unicode"
)

// A Bundle is a value in several MIME types. It always has text/plain. Images are in base64.
type Bundle map[string]string

// Rich is a value that has more to show than its text.
type Rich interface{ Bundle() Bundle }

// An Output is shown at once, in the middle of a cell.
type Output struct {
	Bundle Bundle
	Value  any    // if there is no bundle: shown as a cell's final value is
	ID     string // set if it may be updated
	Update bool   // it replaces the earlier output with this ID
}

var sink atomic.Pointer[func(Output)]

// Route sends all later output to show.
func Route(show func(Output)) { sink.Store(&show) }

// Show sends output to the front end, or prints its text if there is none. It is safe from any goroutine.
func Show(output Output) {
	if show := sink.Load(); show != nil {
		(*show)(output)
	} else if rich, ok := output.Value.(Rich); ok {
		fmt.Println(rich.Bundle()["text/plain"])
	} else if output.Bundle != nil {
		fmt.Println(output.Bundle["text/plain"])
	} else {
		fmt.Println(output.Value)
	}
}

// Printable replaces control codes other than line ends and tabs, which a terminal would obey, and what is not UTF-8.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
