package hostcode

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
)

func (f *file) blank(t token) {
	for i := t.Start; i < t.End(); i++ {
		if f.text[i] != '\n' {
			f.text[i] = ' '
		}
	}
}

func (f *file) blankAll(declarations []*declaration) {
	for _, d := range declarations {
		if d.kept {
			f.blankAll(d.members)
			if d.unmarked {
				f.edits[d.head[slices.IndexFunc(d.head, func(t token) bool { return t.Text == "constexpr" })]] = "__device__ constexpr"
			}
			for _, t := range d.variables {
				f.blank(t)
			}
			continue
		}
		dropped := d.tokens
		if d.stub = d.stub && len(d.signature()) < len(dropped); d.stub {
			dropped = dropped[len(d.signature()):]
		}
		for _, t := range dropped {
			f.blank(t)
		}
		if d.stub {
			f.edits[d.tokens[0]], f.edits[dropped[0]] = "__device__ "+d.tokens[0].Text, ";"
		}
		first, last := d.tokens[0].Start, d.tokens[len(d.tokens)-1].Start
		for _, t := range between(f.aside, first, last) {
			f.blank(t)
		}
		// A pragma is about the statement after it.
		for _, t := range between(f.directives, first, last) {
			if strings.Contains(t.Text, "pragma") && !strings.Contains(t.Text, "define") {
				f.blank(t)
			}
		}
	}
}

func between(tokens []token, first, last int) []token {
	index := func(at int) int {
		i, _ := slices.BinarySearchFunc(tokens, at, func(t token, at int) int { return t.Start - at })
		return i
	}
	return tokens[index(first):index(last)]
}

func (p *program) write(f *file) string {
	f.blankAll(f.declarations)
	var text strings.Builder
	done, once := 0, false
	for _, t := range f.directives {
		if name, rest := t.Directive(); name == "pragma" && len(rest) > 0 && rest[0].Text == "once" {
			f.edits[t], once = "", true
		}
	}
	for _, t := range slices.SortedFunc(maps.Keys(f.edits), func(a, b token) int { return a.Start - b.Start }) {
		text.Write(f.text[done:t.Start])
		text.WriteString(f.edits[t] + strings.Repeat("\n", strings.Count(t.Text, "\n")))
		done = t.End()
	}
	text.Write(f.text[done:])
	if f == p.files[0] {
		return text.String()
	}
	placed := driver.Source{Name: f.path, Line: 1}.LineDirective() + text.String() + "\n"
	if once {
		return fmt.Sprintf("#ifndef GPUSH_HEADER_%d\n#define GPUSH_HEADER_%[1]d\n%s#endif\n", p.numbers[f.path], placed)
	}
	return placed
}
