package ptx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

// A scanner splits PTX into words, strings and single marks. A word may have dots in it, as "ld.global.f32" does.
type scanner struct {
	file, rest string
	line       int
	token      string // "" at the end
}

// refuse ends Parse or Translate with an error.
func refuse(pos kernel.Pos, format string, args ...any) {
	panic(&kernel.Error{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

func catchRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case *kernel.Error:
		*err = r
	default:
		panic(r)
	}
}

func (s *scanner) pos() kernel.Pos { return kernel.Pos{File: s.file, Line: s.line, Column: 1} }

func (s *scanner) unexpected(wanted string) {
	if s.token == "" {
		refuse(s.pos(), "the PTX ends where %s should be", wanted)
	}
	refuse(s.pos(), "the PTX has %.40q where %s should be", s.token, wanted)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordPart(c byte) bool {
	return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == '$' || c == '%' || c == '.'
}

func (s *scanner) skipPast(from int, end string) {
	skipped, rest, _ := strings.Cut(s.rest[from:], end)
	s.line, s.rest = s.line+strings.Count(skipped, "\n")+strings.Count(end, "\n"), rest
}

func (s *scanner) skipSpace() {
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == '\n':
			s.line, s.rest = s.line+1, s.rest[1:]
		case c == ' ' || c == '\t' || c == '\r' || c == 0:
			s.rest = s.rest[1:]
		case strings.HasPrefix(s.rest, "//"):
			s.skipPast(2, "\n")
		case strings.HasPrefix(s.rest, "/*"):
			s.skipPast(2, "*/")
		default:
			return
		}
	}
}

// next returns the current token, and moves on.
func (s *scanner) next() string {
	s.skipSpace()
	n := min(1, len(s.rest))
	switch {
	case n == 0:
	case s.rest[0] == '"':
		for n < len(s.rest) && s.rest[n] != '"' && s.rest[n] != '\n' {
			if s.rest[n] == '\\' {
				n++
			}
			n++
		}
		n = min(n+1, len(s.rest))
	case isWordPart(s.rest[0]):
		n = wordLength(s.rest)
	}
	passed := s.token
	s.token, s.rest = s.rest[:n], s.rest[n:]
	return passed
}

func wordLength(text string) int {
	n := 1
	for n < len(text) {
		isDecimal := isDigit(text[0]) && (text[0] != '0' || text[1] == '.')
		switch c := text[n]; {
		case c == '.' && text[0] == '.': // directives may be run together, as in ".reg.b32"
			return n
		case isWordPart(c), isDecimal && (c == '-' || c == '+') && text[n-1]|0x20 == 'e':
			n++
		case strings.HasPrefix(text[n:], "::"):
			n += 2
		default:
			return n
		}
	}
	return n
}

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.unexpected(strconv.Quote(token))
	}
}

func (s *scanner) atDirective() bool { return strings.HasPrefix(s.token, ".") }
func (s *scanner) atNumber() bool    { return s.token != "" && isDigit(s.token[0]) }

func (s *scanner) name() string {
	if s.token == "" || !isWordPart(s.token[0]) || s.atNumber() || s.atDirective() {
		s.unexpected("a name")
	}
	return s.next()
}

// count reads a number that is not negative.
func (s *scanner) count() int {
	n, err := strconv.ParseUint(s.token, 0, 31)
	if err != nil {
		s.unexpected("a number below 2^31")
	}
	s.next()
	return int(n)
}

// skipThrough passes over everything up to and including a token.
func (s *scanner) skipThrough(token string) {
	for s.token != token && s.token != "" {
		s.next()
	}
	s.expect(token)
}

// list reads items with commas between them, and the mark that closes them.
func (s *scanner) list(end string, item func()) {
	if s.accept(end) {
		return
	}
	for item(); s.accept(","); {
		item()
	}
	s.expect(end)
}
