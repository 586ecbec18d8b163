package cell

import (
	"go/scanner"
	"go/token"
	"strings"
)

// Kind says what an Item holds.
type Kind int

// The kinds of item.
const (
	Statements  Kind = iota // also var, const and type declarations
	Declaration             // a package clause, an import, a function or a method
	Magic                   // %name args
	Shell                   // !command, unless it type-checks as Go
)

// An Item is one top-level piece of a cell.
type Item struct {
	Kind       Kind
	Start, End int    // offsets in the cell's text
	Name, Args string // of a magic; Args is also a shell command
	Body       int    // where the statement of %time or %timeit starts, else 0
	Quiet      bool   // it ends in a semicolon
}

// Items divides a cell of Go, as Split returned it.
func (c Cell) Items() []Item {
	_, _, body := c.Header()
	return scan(c.Text, []byte(c.Text), body).items
}

// A splitter finds items by their tokens, so that strings and comments hide % and !.
type splitter struct {
	text   string
	source []byte
	items  []Item
	end    int  // of the cell
	open   bool // the text stops in mid-statement

	scanner scanner.Scanner
	file    *token.File
	base    int
}

type lexeme struct {
	tok    token.Token
	offset int
	text   string
}

func scan(text string, source []byte, from int) *splitter {
	s := &splitter{text: text, source: source, end: len(text)}
	s.seek(from)
	for first := s.next(); first.tok != token.EOF && !s.endsCell(first); {
		first = s.item(first)
	}
	return s
}

func (s *splitter) seek(offset int) {
	s.base, s.file = offset, token.NewFileSet().AddFile("", -1, len(s.text)-offset)
	s.scanner.Init(s.file, s.source[offset:], func(_ token.Position, message string) {
		s.open = s.open || message == "raw string literal not terminated" || message == "comment not terminated"
	}, 0)
}

func (s *splitter) next() lexeme {
	pos, tok, text := s.scanner.Scan()
	return lexeme{tok, s.base + s.file.Offset(pos), text}
}

// startsLine reports whether only blanks precede offset on its line, and where they start.
func (s *splitter) startsLine(offset int) (int, bool) {
	start := len(strings.TrimRight(s.text[:offset], " \t"))
	return start, start == 0 || s.text[start-1] == '\n'
}

func (s *splitter) endsCell(l lexeme) bool {
	if l.tok != token.REM || !strings.HasPrefix(s.text[l.offset:], "%%") {
		return false
	}
	start, ok := s.startsLine(l.offset)
	if _, asks := question(firstLine(s.text[l.offset:])); !ok || asks {
		return false
	}
	s.end = start
	return true
}

// item reads the item that starts at first, and returns the lexeme after it.
func (s *splitter) item(first lexeme) lexeme {
	item := Item{Start: first.offset}
	if _, ok := s.startsLine(first.offset); ok {
		line := firstLine(s.text[first.offset:])
		if topic, asks := question(line); asks || first.tok == token.REM || first.tok == token.NOT {
			item.Kind, item.End, item.Args = Shell, first.offset+len(line), strings.TrimSpace(line[1:])
			if asks {
				item.Kind, item.Name, item.Args = Magic, "help", topic
			} else if first.tok == token.REM {
				item.Kind = Magic
				item.Name, item.Args = cutWord(item.Args)
			}
			if item.Args != "" && (item.Name == "time" || item.Name == "timeit") {
				item.Body = first.offset + strings.LastIndex(line, item.Args)
				s.seek(item.Body)
				return s.goItem(item, s.next())
			}
			s.items = append(s.items, item)
			s.seek(item.End)
			return s.next()
		}
	}
	if s.declares(first) {
		item.Kind = Declaration
	}
	return s.goItem(item, first)
}

// question reads NAME? and ?NAME, which mean %help NAME.
func question(line string) (topic string, ok bool) {
	line = strings.TrimSpace(line)
	topic = strings.Trim(line, "?")
	return topic, topic != line && strings.TrimFunc(topic, func(r rune) bool { return isLetter(r) || r == '.' || r == '%' }) == ""
}

// goItem reads to the end of a line that ends a statement. Semicolons that are
// written out may belong to an if or a for, so they divide only at a declaration.
func (s *splitter) goItem(item Item, l lexeme) lexeme {
	for depth := 0; ; {
		if l.tok == token.EOF || s.endsCell(l) {
			item.End, s.open = s.end, true
			break
		}
		switch l.tok {
		case token.LPAREN, token.LBRACE, token.LBRACK:
			depth++
		case token.RPAREN, token.RBRACE, token.RBRACK:
			depth--
		}
		last := l
		if l = s.next(); last.tok != token.SEMICOLON || depth > 0 {
			continue
		}
		item.End, item.Quiet = last.offset, last.text == ";"
		_, lineEnded := s.startsLine(l.offset)
		special := l.tok == token.REM || l.tok == token.NOT
		if lineEnded && !special {
			_, special = question(firstLine(s.text[l.offset:]))
		}
		if !item.Quiet || item.Kind == Declaration || l.tok == token.EOF || lineEnded && special || item.Kind == Magic && lineEnded || s.declares(l) {
			break
		}
	}
	s.items = append(s.items, item)
	return l
}

// declares looks ahead from the current lexeme, to tell a function or method from a function literal.
func (s *splitter) declares(l lexeme) bool {
	if l.tok != token.FUNC {
		return l.tok == token.IMPORT || l.tok == token.PACKAGE
	}
	saved := s.scanner
	defer func() { s.scanner = saved }()
	if s.next().tok == token.IDENT {
		return true
	}
	for depth := 1; depth > 0; {
		switch s.next().tok {
		case token.LPAREN:
			depth++
		case token.RPAREN:
			depth--
		case token.EOF, token.LBRACE, token.SEMICOLON:
			return false
		}
	}
	name, after := s.next(), s.next()
	return name.tok == token.IDENT && after.tok == token.LPAREN
}
