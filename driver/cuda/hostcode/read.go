package hostcode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

func headerName(number int) string { return fmt.Sprintf("gpush-header-%d.h", number) }

var (
	include    = lazy.Regexp(`^#\s*include\s*([<"])([^">]+)[">]`)
	pragmaOnce = lazy.Regexp(`^#\s*pragma\s+once\b`)
)

func (p *program) read(path, text string, firstLine int) (err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	f := &file{path: path, text: []byte(text), edits: map[token]string{}}
	p.files = append(p.files, f)
	var code []token
	var branches []conditional
	disabled := 0 // how deep inside #if 0
	for _, t := range scan(text, true) {
		if !t.isDirective() {
			if disabled == 0 {
				code = append(code, t)
			}
			continue
		}
		f.directives = append(f.directives, t)
		words := append(scan(t.text[1:], false), token{}, token{})
		switch code, branches = p.branch(f, words[0].text, code, branches); {
		case disabled > 0 && strings.HasPrefix(words[0].text, "if"), words[0].text == "if" && words[1].text == "0" && words[2].text == "":
			disabled++
		case disabled > 0 && words[0].text == "endif", disabled == 1 && strings.HasPrefix(words[0].text, "el"):
			disabled--
		case disabled > 0:
		case strings.HasPrefix(words[0].text, "if") || words[0].text == "elif":
			p.pending = append(p.pending, words[:len(words)-2]) // a macro of a header that is left out must keep its value
		case words[0].text == "define" && len(words) > 3:
			p.macros[words[1].text] = append(p.macros[words[1].text], words[2:len(words)-2]...)
		case words[0].text == "include":
			err = errors.Join(err, p.include(f, t))
		}
	}
	slices.SortFunc(f.aside, func(a, b token) int { return a.start - b.start })
	if err == nil {
		if f.declarations, err = split(code, p.namespaces); err != nil {
			at, _ := errors.AsType[*unmatched](err)
			err = fmt.Errorf("%s(%d): error: %w", path, firstLine+strings.Count(text[:at.start], "\n"), err)
		}
	}
	return err
}

// A conditional is an #if that is open: where in the code its present branch began, and how many brackets its first left open.
type conditional struct {
	start, opens int
	later        bool // the branch is not the first
}

// branch follows conditionals. An #else that leaves open the brackets that its #if did is set aside, so that the rest match.
func (p *program) branch(f *file, directive string, code []token, open []conditional) ([]token, []conditional) {
	isElse := strings.HasPrefix(directive, "el")
	if strings.HasPrefix(directive, "if") {
		return code, append(open, conditional{start: len(code)})
	} else if len(open) == 0 || !isElse && directive != "endif" {
		return code, open
	}
	c, opens := &open[len(open)-1], 0
	if (isElse || c.later) && len(open) < maxNesting {
		for _, t := range code[c.start:] {
			opens += map[string]int{"{": 1, "(": 1, "}": -1, ")": -1}[t.text]
		}
	}
	if !c.later {
		c.opens = opens
	} else if opens != 0 && opens == c.opens {
		aside := slices.Clone(code[c.start:])
		code, f.aside, p.pending = code[:c.start], append(f.aside, aside...), append(p.pending, aside)
	}
	if c.start, c.later = len(code), true; isElse {
		return code, open
	}
	return code, open[:len(open)-1]
}

func (p *program) include(f *file, directive token) error {
	parts := include().FindStringSubmatch(directive.text)
	if parts == nil {
		return nil
	}
	name, dirs := parts[2], p.dirs
	if parts[1] == `"` {
		dirs = slices.Concat([]string{filepath.Dir(f.path)}, dirs)
	}
	switch path := find(name, dirs); {
	case path != "" && (parts[1] == `"` || !hostHeader().MatchString(name)):
		number, known := p.numbers[path]
		if !known {
			number = len(p.files)
		}
		if f.edits[directive], p.numbers[path] = `#include "`+headerName(number)+`"`, number; known {
			return nil
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return p.read(path, string(text), 1)
	case (strings.HasPrefix(name, "cublas") || strings.HasPrefix(name, "cufft")) && find("cuComplex.h", p.system) != "":
		p.used["cuComplex.h"] = true
	case hostHeader().MatchString(name):
	case find(name, p.system) != "" || deviceHeader().MatchString(name) || parts[1] == `"`: // if the program's own is missing, the compiler says so
		p.usesToolkit = true
		return nil
	case !slices.Contains(p.device.Missing, name):
		p.device.Missing = append(p.device.Missing, name)
	}
	f.edits[directive], p.changed = "", true
	return nil
}

func find(name string, dirs []string) string {
	for _, dir := range dirs {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
