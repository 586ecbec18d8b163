// Package lessons is the course that is built into gpush, and the reading of any script or notebook as a demo.
//
// A lesson is a script. A comment that starts a cell, and has a blank line or nothing after it, is Markdown that explains the cell.
package lessons

import (
	"embed"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/gpush/gpush/repl"
	"github.com/gpush/gpush/session/cell"
)

var (
	//go:embed *.gpush
	scripts embed.FS
	//go:embed solutions.txtar
	solutions []byte
)

// A Lesson is one part of the course. Its last step is an exercise.
type Lesson struct {
	Number      int
	Name, Title string
	Steps       []repl.Step
	Solution    string // a cell to run in place of the last
}

// All returns the lessons in order.
func All() []Lesson {
	solved := map[string]string{}
	for _, file := range txtar.Parse(solutions).Files {
		solved[file.Name] = string(file.Data)
	}
	var all []Lesson
	files, _ := fs.Glob(scripts, "*.gpush") // embedded files cannot fail
	for i, file := range files {
		text, _ := scripts.ReadFile(file)
		_, name, _ := strings.Cut(strings.TrimSuffix(file, ".gpush"), "-")
		steps := FromScript(cell.Cell{Name: name, Line: 1, Text: string(text)})
		title, _, _ := strings.Cut(strings.TrimPrefix(steps[0].Text, "# "), "\n")
		all = append(all, Lesson{i + 1, name, title, steps, solved[name]})
	}
	return all
}

// Find returns the lesson with a name or a number.
func Find(name string) (Lesson, bool) {
	for _, l := range All() {
		if name == l.Name || name == strconv.Itoa(l.Number) {
			return l, true
		}
	}
	return Lesson{}, false
}
