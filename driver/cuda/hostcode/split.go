package hostcode

import (
	"errors"
	"slices"
	"strings"
)

// A declaration is one of a namespace or a class.
type declaration struct {
	tokens  []token
	head    []token  // without what is in brackets, or after =
	names   []string // that it may declare
	called  string   // the name before its parameters, if it is a function
	members []*declaration
	kept    bool
}

func (d *declaration) has(words ...string) bool {
	return slices.ContainsFunc(d.head, func(t token) bool { return slices.Contains(words, t.text) })
}

func (d *declaration) isType() bool {
	return d.has("typedef", "using", "struct", "class", "union", "enum")
}

var errUnbalanced = errors.New("brackets do not match")

// Namespaces and classes nest far less deeply in any real program.
const maxNesting = 256

// A splitter divides tokens, among which there is no directive, into declarations.
type splitter struct {
	tokens     []token
	closing    []int // for each opening bracket
	namespaces map[string]bool
}

func split(tokens []token, namespaces map[string]bool) ([]*declaration, error) {
	s := &splitter{tokens, make([]int, len(tokens)), namespaces}
	var open []int
	for i, t := range tokens {
		if t.text == "(" || t.text == "[" || t.text == "{" {
			open = append(open, i)
		} else if kind := strings.Index(")]}", t.text); len(t.text) == 1 && kind >= 0 {
			if len(open) == 0 || tokens[open[len(open)-1]].text[0] != "([{"[kind] {
				return nil, errUnbalanced
			}
			s.closing[open[len(open)-1]], open = i, open[:len(open)-1]
		}
		if len(open) > maxNesting {
			return nil, errUnbalanced
		}
	}
	if len(open) > 0 {
		return nil, errUnbalanced
	}
	return s.list(0, len(tokens)), nil
}

func (s *splitter) text(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

func (s *splitter) list(i, end int) (list []*declaration) {
	for i < end {
		switch word := s.text(i); {
		case word == ";", word == "inline" && s.text(i+1) == "namespace":
			i++
		case s.text(i+1) == ":" && (word == "public" || word == "private" || word == "protected"):
			i += 2
		case word == "namespace", word == "extern" && s.text(i+2) == "{":
			for ; i < end && s.text(i) != "{" && s.text(i) != ";"; i++ {
				s.namespaces[s.text(i)] = true
			}
			if i < end && s.text(i) == "{" {
				list, i = append(list, s.list(i+1, s.closing[i])...), s.closing[i]+1
			}
		default:
			d := s.declaration(i, end)
			list, i = append(list, d), i+len(d.tokens)
		}
	}
	return list
}

var (
	attributes = []string{"__align__", "alignas", "__attribute__", "__declspec", "decltype", "__launch_bounds__", "__cluster_dims__", "__maxnreg__", "noexcept"}
	afterName  = strings.Fields("= ; , [ ( { : < final")
	beforeBody = []string{")", "}", "const", "noexcept", "override", "final", "&"}
)

func (s *splitter) declaration(start, end int) *declaration {
	d := &declaration{}
	i, assigned, arrow, isType := start, false, false, false
scan:
	for ; i < end; i++ {
		t := s.tokens[i]
		switch {
		case t.text == "operator" && !assigned:
			for d.called = "operator"; i+2 < end && s.text(i+1) != "(" && s.text(i+1) != "[" && s.text(i+1) != ";"; {
				i++
			}
		case t.text == "<" && !assigned:
			i = s.skipArguments(i, end)
		case t.text == ";":
			break scan
		case t.text == "=" || t.text == ",":
			assigned = t.text == "="
		case t.text == "(" || t.text == "[":
			if t.text == "(" && !assigned && d.called == "" && i > start && !slices.Contains(attributes, s.text(i-1)) {
				d.called = d.lastWord()
				if s.text(i+1) == "*" { // a pointer to a function or an array
					d.names, d.called = append(d.names, s.text(s.closing[i]-1)), ""
				}
			}
			isMacro := i == start+1 && d.called == strings.ToUpper(d.called)
			if i = s.closing[i]; isMacro && i+1 < end && s.tokens[i+1].startsLine && s.tokens[i+1].isWord() {
				break scan // it needs no semicolon
			}
		case t.text == "{":
			body := i
			if i = s.closing[i]; d.called != "" && !assigned && (arrow || slices.Contains(beforeBody, s.text(body-1))) {
				break scan
			} else if isType && !assigned {
				d.called = ""
				s.readBody(d, body)
			}
		case !assigned:
			d.head, arrow = append(d.head, t), arrow || t.text == "-"
			isType = isType || t.text == "struct" || t.text == "class" || t.text == "union" || t.text == "enum"
			if t.isWord() && slices.Contains(afterName, s.text(i+1)) && s.text(i+2) != ":" {
				d.names = append(d.names, t.text)
			}
		}
	}
	d.tokens = s.tokens[start:min(i+1, end)]
	return d
}

func (d *declaration) lastWord() string {
	for _, t := range slices.Backward(d.head) {
		if t.isWord() {
			return t.text
		}
	}
	return ""
}

// skipArguments returns where the template arguments that start at i end.
func (s *splitter) skipArguments(i, end int) int {
	for depth := 0; i < end; i++ {
		switch s.text(i) {
		case "<":
			depth++
		case ">":
			if depth--; depth == 0 {
				return i
			}
		case "(", "[":
			i = s.closing[i]
		case ";", "{":
			return i - 1
		}
	}
	return end - 1
}

func (s *splitter) readBody(d *declaration, body int) {
	if !d.has("enum") {
		d.members = s.list(body+1, s.closing[body])
		return
	}
	for _, t := range s.tokens[body:s.closing[body]] {
		d.names = append(d.names, t.text)
	}
}
