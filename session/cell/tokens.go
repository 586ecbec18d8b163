package cell

import (
	"go/scanner"
	"go/token"
	"iter"
	"slices"
	"strings"
)

// A Class is what a stretch of text is, to an editor.
type Class int

// The classes of text.
const (
	Plain Class = iota
	Keyword
	Number
	Text // a string or a character
	Comment
	Command // a magic, a shell command or a %% line
)

// A Span is a token, or the line of a command.
type Span struct {
	Start, End int
	Class      Class

	tok token.Token
}

const cKeywords = " __constant __constant__ __device__ __global __global__ __host__ __kernel __local __restrict__ __shared__ auto bool break case char " +
	"class const constexpr continue default do double else enum extern false float for goto if inline int long namespace return short signed " +
	"sizeof static struct switch template true typedef typename union unsigned using void volatile while "

// Spans lists the tokens of text, whose lines end in LF. Go's scanner is near enough for C too.
func Spans(text string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for p := range pieces(text) {
			from := p.start
			for _, command := range commandsOf(text, p) {
				if !lex(text, from, command.Start, false, yield) || !yield(command) {
					return
				}
				from = command.End
			}
			if !lex(text, from, p.end, isC(p.magic), yield) {
				return
			}
		}
	}
}

func commandsOf(text string, p piece) (commands []Span) {
	c := Cell{Text: text[p.start:p.end]}
	if p.separator || p.magic != "" {
		commands = append(commands, Span{Start: p.start, End: p.start + len(firstLine(c.Text)), Class: Command})
	}
	if p.separator || isC(p.magic) {
		return commands
	}
	for _, item := range c.Items() {
		if item.Body > 0 {
			item.End = item.Body
		}
		if item.Kind == Magic || item.Kind == Shell {
			commands = append(commands, Span{Start: p.start + item.Start, End: p.start + item.End, Class: Command})
		}
	}
	return commands
}

func lex(text string, from, to int, inC bool, yield func(Span) bool) bool {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, to-from)
	s.Init(file, []byte(text[from:to]), nil, scanner.ScanComments)
	for {
		pos, tok, literal := s.Scan()
		if tok == token.EOF {
			return true
		}
		span := Span{Start: from + file.Offset(pos), tok: tok}
		switch span.End = span.Start + len(literal); {
		case tok == token.ILLEGAL || literal == "\n":
			continue
		case tok == token.COMMENT:
			span.Class = Comment
		case tok == token.STRING || tok == token.CHAR:
			span.Class = Text
		case tok == token.INT || tok == token.FLOAT || tok == token.IMAG:
			span.Class = Number
		case literal == "":
			span.End += len(tok.String())
		case inC && strings.Contains(cKeywords, " "+literal+" "), !inC && tok.IsKeyword():
			span.Class = Keyword
		}
		if !yield(span) {
			return false
		}
	}
}

// ending returns the token that a letter typed after text would be part of, and the brackets that are open there, innermost first.
func ending(text string) (last Span, open []Span) {
	for last = range Spans(text + "x") {
		switch last.tok {
		case token.LPAREN, token.LBRACE, token.LBRACK:
			open = append(open, last)
		case token.RPAREN, token.RBRACE, token.RBRACK:
			open = open[:max(0, len(open)-1)]
		}
		if last.Class == Command {
			open = nil
		}
	}
	slices.Reverse(open)
	return last, open
}

// Indent returns the blanks that a line after text starts with. It is not ok inside a raw string or a comment, where blanks are content.
func Indent(text string) (indent string, ok bool) {
	last, open := ending(text + "\n")
	if last.Class == Text || last.Class == Comment || len(open) == 0 {
		return "", last.Class != Text && last.Class != Comment
	}
	line := text[strings.LastIndexByte(text[:open[0].Start], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))] + "\t", true
}
