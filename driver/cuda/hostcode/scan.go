package hostcode

import (
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// A token is a word, a literal, one punctuation mark, or a whole preprocessor directive.
type token struct {
	text       string
	start      int
	startsLine bool
}

func (t token) end() int          { return t.start + len(t.text) }
func (t token) isDirective() bool { return t.text[0] == '#' && t.startsLine }
func (t token) isWord() bool {
	return isWordByte(t.text[0]) && t.text[0] > '9' || t.text[0] == '$'
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

var rawStringStart = lazy.Regexp(`^(?:u8|[uUL])?R"([^\s()\\]{0,16})\(`)

// scan drops spaces and comments. If directives is false, # is a mark like any other.
func scan(text string, directives bool) (tokens []token) {
	startsLine := true
	for i := 0; i < len(text); {
		n, blank := next(text[i:])
		if blank {
			startsLine = startsLine || text[i] == '\n'
		} else {
			if text[i] == '#' && startsLine && directives {
				for i+n < len(text) && text[i+n] != '\n' {
					more, _ := next(text[i+n:])
					n += more
				}
			}
			tokens, startsLine = append(tokens, token{text[i : i+n], i, startsLine && (directives || text[i] != '#')}), false
		}
		i += n
	}
	return tokens
}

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
	case strings.HasPrefix(text, "\\\n"):
		return 2, true
	case strings.HasPrefix(text, "/*"):
		return through(2, "*/"), true
	case strings.HasPrefix(text, "//"):
		return quoted(text, '\n'), true
	case c == '"' || c == '\'':
		return quoted(text, c), false
	case !isWordByte(c):
		return 1, false
	}
	isNumber := '0' <= text[0] && text[0] <= '9'
	for n < len(text) && (isWordByte(text[n]) || isNumber && (text[n] == '\'' || text[n] == '.')) {
		n++
	}
	if n < len(text) && text[n] == '"' {
		if raw := rawStringStart().FindStringSubmatch(text[:min(len(text), 24)]); raw != nil {
			return through(len(raw[0]), ")"+raw[1]+`"`), false
		}
	}
	return n, false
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
			i++
		}
	}
	return len(text)
}
