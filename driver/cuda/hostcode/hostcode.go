// Package hostcode takes the host's part out of a CUDA program, since NVRTC compiles only the device's.
//
// It works on the text as written, before the preprocessor. A function is kept if it is marked __global__ or
// __device__, perhaps through a macro, and so is a variable in device memory. A type, a constant or a constexpr function is kept
// if kept code names it. Everything else becomes spaces, so the compiler's messages keep their places.
package hostcode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
)

// A Device is what a program has for the device.
type Device struct {
	Text      string
	Headers   map[string]string // the program's own, under the names by which Text now includes them
	Prelude   string            // what Text needs of the C library
	Functions []string          // that were left out
	Missing   []string          // headers that were not found, and are taken to be the host's
}

// ErrNothing says that a program is all the device's already.
var ErrNothing = errors.New("there is no host code")

var errNoKernel = errors.New("there is no __global__ function, so nothing would remain")

type file struct {
	path         string
	text         []byte
	directives   []token
	declarations []*declaration
	includes     map[int]string // what replaces the directive at each offset
}

type program struct {
	dirs, system []string
	files        []*file
	numbers      map[string]int // of files, by path
	macros       map[string][]token
	marks        map[string]bool
	namespaces   map[string]bool
	declaring    map[string][]*declaration
	used         map[string]bool
	pending      [][]token
	device       Device
	changed      bool
}

// Strip returns the device's part of s. It finds headers in dirs, and leaves those in system to the compiler.
// It also keeps what the expressions in extra name.
func Strip(s driver.Source, dirs, system, extra []string) (Device, error) {
	p := &program{
		dirs: dirs, system: system, numbers: map[string]int{}, macros: map[string][]token{}, declaring: map[string][]*declaration{}, used: map[string]bool{},
		namespaces: map[string]bool{"std": true, "cooperative_groups": true, "nvcuda": true, "cub": true, "cuda": true},
	}
	if err := p.read(s.Name, s.Text); err != nil {
		return Device{}, err
	}
	p.findMarks()
	for _, expression := range extra {
		p.pending = append(p.pending, scan(expression, false))
	}
	for _, f := range p.files {
		for _, d := range f.declarations {
			p.sort(d)
		}
	}
	p.reach()
	p.device.Headers = map[string]string{}
	for i, f := range p.files {
		if text := p.write(f); i == 0 {
			p.device.Text = text
		} else {
			p.device.Headers[headerName(i)] = text
		}
	}
	if p.device.Prelude = p.prelude(); !p.changed && p.device.Prelude == "" {
		return Device{}, ErrNothing
	} else if !p.used["__global__"] {
		return Device{}, errNoKernel
	}
	return p.device, nil
}

func headerName(number int) string { return fmt.Sprintf("gpush-header-%d.h", number) }

var (
	include    = regexp.MustCompile(`^#\s*include\s*([<"])([^">]+)[">]`)
	pragmaOnce = regexp.MustCompile(`^#\s*pragma\s+once\b`)
)

func (p *program) read(path, text string) (err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	f := &file{path: path, text: []byte(text), includes: map[int]string{}}
	p.files = append(p.files, f)
	var code []token
	disabled := 0 // how deep inside #if 0
	for _, t := range scan(text, true) {
		if !t.isDirective() {
			if disabled == 0 {
				code = append(code, t)
			}
			continue
		}
		f.directives = append(f.directives, t)
		switch words := append(scan(t.text[1:], false), token{}, token{}); {
		case disabled > 0 && strings.HasPrefix(words[0].text, "if"), words[0].text == "if" && words[1].text == "0" && words[2].text == "":
			disabled++
		case disabled > 0 && words[0].text == "endif", disabled == 1 && strings.HasPrefix(words[0].text, "el"):
			disabled--
		case disabled > 0:
		case words[0].text == "define" && len(words) > 3:
			p.macros[words[1].text] = append(p.macros[words[1].text], words[2:len(words)-2]...)
		case words[0].text == "include":
			err = errors.Join(err, p.include(f, t))
		}
	}
	if err == nil {
		if f.declarations, err = split(code, p.namespaces); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	return err
}

func (p *program) include(f *file, directive token) error {
	parts := include.FindStringSubmatch(directive.text)
	if parts == nil {
		return nil
	}
	name, dirs := parts[2], p.dirs
	if parts[1] == `"` {
		dirs = slices.Concat([]string{filepath.Dir(f.path)}, dirs)
	}
	switch path := find(name, dirs); {
	case path != "" && (parts[1] == `"` || !hostHeader.MatchString(name)):
		number, known := p.numbers[path]
		if !known {
			number = len(p.files)
		}
		if f.includes[directive.start], p.numbers[path] = `#include "`+headerName(number)+`"`, number; known {
			return nil
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return p.read(path, string(text))
	case (strings.HasPrefix(name, "cublas") || strings.HasPrefix(name, "cufft")) && find("cuComplex.h", p.system) != "":
		p.used["cuComplex.h"] = true
	case hostHeader.MatchString(name):
	case find(name, p.system) != "" || parts[1] == `"`: // if the program's own is missing, the compiler says so
		return nil
	case !slices.Contains(p.device.Missing, name):
		p.device.Missing = append(p.device.Missing, name)
	}
	f.includes[directive.start], p.changed = "", true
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

// findMarks finds the words that make a declaration the device's.
func (p *program) findMarks() {
	users := map[string][]string{}
	for name, body := range p.macros {
		for _, t := range body {
			users[t.text] = append(users[t.text], name)
		}
	}
	p.marks = map[string]bool{}
	for queue := []string{"__global__", "__device__", "__constant__", "__shared__", "__managed__"}; len(queue) > 0; queue = queue[1:] {
		if !p.marks[queue[0]] {
			p.marks[queue[0]], queue = true, append(queue, users[queue[0]]...)
		}
	}
}

func (p *program) isMarked(d *declaration) bool {
	return slices.ContainsFunc(d.head, func(t token) bool { return p.marks[t.text] }) || slices.ContainsFunc(d.members, p.isMarked)
}

// sort keeps d, leaves it out, or lets that depend on whether it is named.
func (p *program) sort(d *declaration) {
	switch first := d.tokens[0].text; {
	case first == "using" && d.has("namespace"):
		if len(d.head) > 2 && p.namespaces[d.head[2].text] {
			p.keep(d)
		}
	case p.isMarked(d), first == "static_assert", d.called == "operator" && d.has("constexpr"):
		p.keep(d)
	case d.has("constexpr", "typedef", "using"), d.called == "" && (d.isType() || d.has("const")):
		for _, name := range d.names {
			p.declaring[name] = append(p.declaring[name], d)
		}
	default:
		p.changed = true
		if isDefinition := d.tokens[len(d.tokens)-1].text == "}"; isDefinition && !slices.Contains(p.device.Functions, d.called) {
			p.device.Functions = append(p.device.Functions, d.called)
		}
	}
}

func (p *program) keep(d *declaration) {
	if d.kept {
		return
	}
	if d.kept = true; len(d.members) == 0 {
		p.pending = append(p.pending, d.tokens)
		return
	}
	p.pending = append(p.pending, d.tokens[:slices.Index(d.tokens, d.members[0].tokens[0])], d.head)
	for _, member := range d.members {
		// Only a body is refused by the compiler. Leaving out a virtual function would change the layout.
		if hasBody := member.called != "" && member.tokens[len(member.tokens)-1].text == "}"; !hasBody || p.isMarked(member) || member.has("constexpr", "virtual") {
			p.keep(member)
		} else {
			p.changed = true
		}
	}
}

// reach keeps what kept code names, and so on.
func (p *program) reach() {
	for ; len(p.pending) > 0; p.pending = p.pending[1:] {
		tokens := p.pending[0]
		for i, t := range tokens {
			if i >= 3 && tokens[i-1].text == ":" && tokens[i-3].text == "std" {
				p.used["std::"+t.text] = true
			}
			if !t.isWord() || p.used[t.text] {
				continue
			}
			p.used[t.text], p.pending = true, append(p.pending, p.macros[t.text])
			for _, d := range p.declaring[t.text] {
				p.keep(d)
			}
		}
	}
}

func (f *file) blank(t token) {
	for i := t.start; i < t.end(); i++ {
		if f.text[i] != '\n' {
			f.text[i] = ' '
		}
	}
}

func (f *file) blankAll(declarations []*declaration) {
	for _, d := range declarations {
		if d.kept {
			f.blankAll(d.members)
			continue
		}
		for _, t := range d.tokens {
			f.blank(t)
		}
		// A pragma is about the statement after it.
		i, _ := slices.BinarySearchFunc(f.directives, d.tokens[0].start, func(t token, at int) int { return t.start - at })
		for ; i < len(f.directives) && f.directives[i].start < d.tokens[len(d.tokens)-1].start; i++ {
			if strings.Contains(f.directives[i].text, "pragma") && !strings.Contains(f.directives[i].text, "define") {
				f.blank(f.directives[i])
			}
		}
	}
}

func (p *program) write(f *file) string {
	f.blankAll(f.declarations)
	var text strings.Builder
	done, once := 0, false
	for _, t := range f.directives {
		replacement, replaced := f.includes[t.start]
		if pragmaOnce.MatchString(t.text) {
			replaced, once = true, true
		}
		if replaced {
			text.Write(f.text[done:t.start])
			text.WriteString(replacement + strings.Repeat("\n", strings.Count(t.text, "\n")))
			done = t.end()
		}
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
