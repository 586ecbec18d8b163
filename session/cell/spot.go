package cell

import (
	"go/token"
	"strings"
	"unicode"
)

// A Spot is what is being typed at the end of some text.
type Spot struct {
	Class   Class  // Plain for a name in Go, Text in a string, Command on the line of one, or else Comment
	Word    string // what has been typed of the name or the string; of a command, the line
	Before  Cell   // for a name, its cell up to the word
	Closers string // the brackets that would close what is open
	Call    int    // how far before the end of the text the innermost open ( is, or 0
}

func isLetter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// WordEnd returns the end of the name that offset is in.
func WordEnd(text string, offset int) int {
	return len(text) - len(strings.TrimLeftFunc(text[offset:], isLetter))
}

// SpotAfter says what a letter typed after text would be part of.
func SpotAfter(text string) Spot {
	text = strings.ReplaceAll(text, "\r", " ") // which keeps the offsets
	last, open := ending(text)
	var spot Spot
	for _, bracket := range open {
		spot.Closers += map[token.Token]string{token.LPAREN: ")", token.LBRACK: "]", token.LBRACE: "}"}[bracket.tok]
		if bracket.tok == token.LPAREN && spot.Call == 0 {
			spot.Call = len(text) - bracket.Start
		}
	}
	switch p, word := lastPiece(text+"x"), text[min(last.Start, len(text)):]; {
	case last.Class == Text && word[0] != '\'':
		spot.Class, spot.Word = Text, word[1:]
	case last.Class == Command:
		spot.Class, spot.Word = Command, strings.TrimLeft(word, " \t")
	case last.tok != token.IDENT || isC(p.magic):
		spot.Class = Comment
	default:
		spot.Word, spot.Before.Text = word, text[p.start:last.Start]
	}
	return spot
}
