package lessons

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpush/gpush/repl"
	"github.com/gpush/gpush/session/cell"
)

func TestFromScript(t *testing.T) {
	script := "\n// # Title\n//\n//   indented\n\n// about x\nx := 1\n%%\n// f's own\nfunc f() {}\n%%\n// Next is C.\n%%cuda\n// C\n%%\n//gpu:unchecked\n\nf()"
	step := func(text string, line int, code string) repl.Step {
		return repl.Step{Text: text, Cell: cell.Cell{Name: "s", Line: line, Text: code}}
	}
	want := []repl.Step{
		step("# Title\n\n  indented", 6, "// about x\nx := 1"), step("", 9, "// f's own\nfunc f() {}"),
		step("Next is C.", 14, ""), step("", 13, "%%cuda\n// C"), step("", 16, "//gpu:unchecked\n\nf()"),
	}
	for _, ending := range []string{"\n", "\r\n"} {
		if got := FromScript(cell.Cell{Name: "s", Line: 1, Text: strings.ReplaceAll(script, "\n", ending)}); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

// No code is lost, and each cell knows its line.
func TestStepsKeepTheirCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(rapid.SampledFrom([]string{"", " ", "//", "// text", "//x", "f()", "%%", "%%profile"})).Draw(t, "lines")
		script, calls := strings.Join(lines, "\n"), 0
		for _, step := range FromScript(cell.Cell{Line: 1, Text: script}) {
			code := strings.Split(step.Cell.Text, "\n")
			if step.Cell.Text != "" && !slices.Equal(code, lines[step.Cell.Line-1:][:len(code)]) {
				t.Fatalf("%+v is not at its line", step.Cell)
			}
			calls += strings.Count(step.Cell.Text, "f()")
		}
		if calls != strings.Count(script, "f()") {
			t.Fatal("code was lost")
		}
	})
}
