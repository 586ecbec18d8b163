package hostcode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
)

func headerName(number int) string { return fmt.Sprintf("gpush-header-%d.h", number) }

func (p *program) read(path, text string, firstLine int) (err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	f := &file{path: path, text: []byte(text), edits: map[token]string{}}
	p.files = append(p.files, f)
	var code []token
	var branches []conditional
	disabled := 0 // how deep inside #if 0
	for _, t := range csource.Scan(text) {
		if !t.IsDirective() {
			if disabled == 0 {
				code = append(code, t)
			}
			continue
		}
		f.directives = append(f.directives, t)
		words := append(csource.ScanLine(t.Text[1:]), token{}, token{})
		switch code, branches = p.branch(f, words[0].Text, code, branches); {
		case disabled > 0 && strings.HasPrefix(words[0].Text, "if"), words[0].Text == "if" && words[1].Text == "0" && words[2].Text == "":
			disabled++
		case disabled > 0 && words[0].Text == "endif", disabled == 1 && strings.HasPrefix(words[0].Text, "el"):
			disabled--
		case disabled > 0:
		case strings.HasPrefix(words[0].Text, "if") || words[0].Text == "elif":
			p.pending = append(p.pending, words[:len(words)-2]) // a macro of a header that is left out must keep its value
		case words[0].Text == "define" && len(words) > 3:
			p.macros[words[1].Text] = append(p.macros[words[1].Text], words[2:len(words)-2]...)
		case words[0].Text == "include":
			err = errors.Join(err, p.include(f, t))
		}
	}
	slices.SortFunc(f.aside, func(a, b token) int { return a.Start - b.Start })
	if err == nil {
		if f.declarations, err = split(code, p.namespaces); err != nil {
			at, _ := errors.AsType[*unmatched](err)
			err = fmt.Errorf("%s(%d): error: %w", path, firstLine+strings.Count(text[:at.Start], "\n"), err)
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
			opens += map[string]int{"{": 1, "(": 1, "}": -1, ")": -1}[t.Text]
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
	include, _ := directive.Include()
	name, dirs := include.Name, p.dirs
	if name == "" {
		return nil
	}
	if include.Quoted {
		dirs = slices.Concat([]string{filepath.Dir(f.path)}, dirs)
	}
	switch path := find(name, dirs); {
	case path != "" && (include.Quoted || !hostHeader().MatchString(name)):
		number, known := p.numbers[path]
		if !known {
			number = len(p.files)
		}
		if f.edits[directive] = `#include "` + headerName(number) + `"`; known {
			return nil
		}
		return p.readHeader(path)
	case (strings.HasPrefix(name, "cublas") || strings.HasPrefix(name, "cufft")) && find("cuComplex.h", p.system) != "":
		p.used["cuComplex.h"] = true
	case hostHeader().MatchString(name):
		if !slices.Contains(p.device.Dropped, name) {
			p.device.Dropped = append(p.device.Dropped, name)
		}
	case find(name, p.system) != "" || deviceHeader().MatchString(name) || include.Quoted: // if the program's own is missing, the compiler says so
		p.usesToolkit = true
		return nil
	case !slices.Contains(p.device.Missing, name):
		p.device.Missing = append(p.device.Missing, name)
	}
	f.edits[directive], p.changed = "", true
	return nil
}

func (p *program) readHeader(path string) error {
	p.numbers[path] = len(p.files)
	text, err := driver.ReadSource(path)
	if err != nil {
		return err
	}
	return p.read(path, text, 1)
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
