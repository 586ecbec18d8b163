// Package csource reads CUDA C and OpenCL C as written, before the preprocessor. It is gpush's only reader of C.
//
// It accepts any text, in time that grows with its length. What it finds is for names, messages and keys:
// types and layouts are the compiler's to say.
package csource

import (
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// A Token is a word, a literal, one punctuation mark, or a whole preprocessor directive.
type Token struct {
	Text       string
	Start      int
	StartsLine bool
}

// End is the offset just past t.
func (t Token) End() int { return t.Start + len(t.Text) }

// IsDirective reports whether t is a whole line that starts with #.
func (t Token) IsDirective() bool { return t.StartsLine && strings.HasPrefix(t.Text, "#") }

// IsWord reports whether t is an identifier or a keyword.
func (t Token) IsWord() bool { return t.Text != "" && isWordByte(t.Text[0]) && !isDigit(t.Text[0]) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// Scan returns the tokens of a file, without its spaces and comments.
func Scan(text string) []Token { return scan(text, true) }

// ScanLine is Scan for text in which # is a mark like any other, such as a macro's body or the name of a type.
func ScanLine(text string) []Token { return scan(text, false) }

func scan(text string, directives bool) (tokens []Token) {
	startsLine := true
	for i := 0; i < len(text); {
		n, blank := next(text[i:])
		if blank {
			startsLine = startsLine || text[i] == '\n'
			i += n
			continue
		}
		if text[i] == '#' && !directives {
			startsLine = false
		}
		for text[i] == '#' && startsLine && i+n < len(text) && text[i+n] != '\n' {
			more, _ := next(text[i+n:])
			n += more
		}
		tokens = append(tokens, Token{text[i : i+n], i, startsLine})
		i, startsLine = i+n, false
	}
	return tokens
}

var rawStringStart = lazy.Regexp(`^(?:u8|[uUL])?R"([^\s()\\]{0,16})\(`)

const byteOrderMark = "\ufeff"

// next returns the length of the token, space or comment that text starts with.
func next(text string) (n int, blank bool) {
	through := func(from int, end string) int {
		if i := strings.Index(text[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(text)
	}
	switch c := text[0]; {
	case c <= ' ':
		return 1, true
	case strings.HasPrefix(text, byteOrderMark):
		return len(byteOrderMark), true
	case splice(text) > 0:
		return splice(text), true
	case strings.HasPrefix(text, "/*"):
		return through(2, "*/"), true
	case strings.HasPrefix(text, "//"):
		return quoted(text, '\n'), true
	case c == '"' || c == '\'':
		return quoted(text, c), false
	case !isWordByte(c):
		return 1, false
	}
	for n < len(text) && (isWordByte(text[n]) || isDigit(text[0]) && (text[n] == '\'' || text[n] == '.')) {
		n++
	}
	if n < len(text) && text[n] == '"' {
		if raw := rawStringStart().FindStringSubmatch(text[:min(len(text), 24)]); raw != nil {
			return through(len(raw[0]), ")"+raw[1]+`"`), false
		}
	}
	return n, false
}

// splice returns the length of the backslash and line end that text starts with, or 0.
func splice(text string) int {
	for _, joint := range [...]string{"\\\n", "\\\r\n"} {
		if strings.HasPrefix(text, joint) {
			return len(joint)
		}
	}
	return 0
}

// quoted returns the length of a literal, or of what there is of one on its line.
func quoted(text string, quote byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\n':
			return i
		case quote:
			return i + 1
		case '\\':
			if n := splice(text[i:]); n > 0 {
				i += n - 1
			} else if quote != '\n' {
				i++
			}
		}
	}
	return len(text)
}

// Code returns text with its comments and its literals in quotes turned into spaces.
func Code(text string) string {
	code := []byte(text)
	for i := 0; i < len(text); {
		n, blank := next(text[i:])
		for k := i; k < i+n && (blank || text[i] == '"'); k++ {
			if code[k] != '\n' {
				code[k] = ' '
			}
		}
		i += n
	}
	return string(code)
}
