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
		"//gpu:unchecked\n": false, "// a\n\n": true, "x\n// a\n": true, "%%cuda?\n": true, "": true,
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

func TestSpans(t *testing.T) {
	text := "if x { // c\n}\n!echo 'if\n%time f(\"s\", 1)\n%%cuda\nfloat range;\n%%\n`a\n%who"
	var got []string
	for span := range Spans(text) {
		if span.Class != Plain {
			got = append(got, fmt.Sprintf("%d:%s", span.Class, text[span.Start:span.End]))
		}
	}
	if want := "1:if|4:// c|5:!echo 'if|5:%time |3:\"s\"|2:1|5:%%cuda|1:float|5:%%|3:`a\n%who"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", strings.Join(got, "|"), want)
	}
}

func TestIndent(t *testing.T) {
	for text, want := range map[string]string{
		"x": "", "f(func() {": "\t", "if a {\n  if b { // }": "  \t", "if a {\n\tif b {\n\t}": "\t", "f(`": "", "!echo (": "", "%%cuda\nvoid f() {": "\t",
	} {
		if got, _ := Indent(text); got != want {
			t.Errorf("Indent(%q) = %q, want %q", text, got, want)
		}
	}
}

// Spans are in order within the text, and the word being typed is the end of it.
func FuzzEditing(f *testing.F) {
	f.Add("x?\n%%cuda\n'\n%%\n%time f(\"a\", 1e\n!ls\n/* é")
	f.Fuzz(func(t *testing.T, text string) {
		Indent(text)
		SpotAfter(text)
		text, end := strings.ReplaceAll(text, "\r", ""), 0
		for span := range Spans(text) {
			if span.Start < end || span.End < span.Start || span.End > len(text) {
				t.Fatalf("span %+v of %q", span, text)
			}
			end = span.End
		}
		if spot := SpotAfter(text); !strings.HasSuffix(text, spot.Before.Text+spot.Word) {
			t.Fatalf("%+v after %q", spot, text)
		}
	})
}
