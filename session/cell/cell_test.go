package cell

import (
	"fmt"
	"strings"
	"testing"
)

func TestItems(t *testing.T) {
	for text, want := range map[string]string{
		"for i := 0; i < 3; i++ {\n}\nx;":                       `0"for i := 0; i < 3; i++ {\n}" 0"x"`,
		"x := 1; func f() {}; func (T) m() {}; func() int {}()": `0"x := 1" 1"func f() {}" 1"func (T) m() {}" 0"func() int {}()"`,
		"a := b\n%who\n!ls 'x\nc := d &&\n!e":                   `0"a := b" 2"%who" 3"!ls 'x" 0"c := d &&\n!e"`,
		"s := `\n%who\n` // c\n/*\n%%\n*/":                      "0\"s := `\\n%who\\n` // c\"",
		"%time for {\n}\n%timeit f();\n%who":                    `2"%time for {\n}" 2"%timeit f()" 2"%who"`,
	} {
		var got []string
		for _, item := range (Cell{Text: text}).Items() {
			got = append(got, fmt.Sprintf("%d%q", item.Kind, text[item.Start:item.End]))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"x := 1\n": true, "x :=\n": false, "f(\n": false, "`\n": false, "/*\n": false, "}\n": true, "\"open\n": true, "f(\n%%\n": true,
		"%%cuda\n{}\n": false, "%%cuda\n{\n%%\n": true, "%%cuda\n%%\nf(\n": false, "!echo (\n": true, "%time f(\n": false,
	} {
		if Complete(text) != want {
			t.Errorf("Complete(%q) is not %v", text, want)
		}
	}
}

// Every cell is a stretch of the text at the line that it claims, and its items are in order within it.
func FuzzSplit(f *testing.F) {
	f.Add("x := 1\n%%\n\n%%cuda m\n'\n%%opencl\n%%\n%time f(\n  %%\n!ls\nfunc (")
	f.Fuzz(func(t *testing.T, text string) {
		Complete(text)
		lines := strings.SplitAfter(withNewlines(text), "\n")
		for _, c := range (Cell{Line: 1, Text: text}).Split() {
			if !strings.HasPrefix(strings.Join(lines[c.Line-1:], ""), c.Text) {
				t.Fatalf("%q is not at line %d", c.Text, c.Line)
			}
			end := 0
			for _, item := range c.Items() {
				if item.Start < end || item.End < max(item.Start, item.Body) || item.End > len(c.Text) {
					t.Fatalf("item %+v of %q", item, c.Text)
				}
				end = item.End
			}
		}
	})
}
