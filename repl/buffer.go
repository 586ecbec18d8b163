package repl

import (
	"io"
	"strings"

	"github.com/chzyer/readline"
	"github.com/rivo/uniseg"

	"github.com/gpush/gpush/session/cell"
)

// A buffer is the text of a cell, divided at the cursor.
type buffer struct {
	before, after string
	runes         *readline.RuneBuffer // does the work on words, and keeps what was last killed
}

func newBuffer() buffer {
	return buffer{runes: readline.NewRuneBuffer(io.Discard, "", &readline.Config{FuncIsTerminal: func() bool { return false }}, 0)}
}

func (b *buffer) text() string    { return b.before + b.after }
func (b *buffer) set(text string) { b.before, b.after = text, "" }

func (b *buffer) moveTo(offset int) {
	text := b.text()
	b.before, b.after = text[:offset], text[offset:]
}

// head and tail are the cursor's line, before it and after it.
func (b *buffer) head() string { return b.before[strings.LastIndexByte(b.before, '\n')+1:] }
func (b *buffer) tail() string {
	line, _, _ := strings.Cut(b.after, "\n")
	return line
}

func (b *buffer) inIndent() bool { return strings.TrimLeft(b.head(), " \t") == "" }

// previous and next are the lengths of the characters beside the cursor, with their accents and joined emoji.
func (b *buffer) previous() int {
	last := b.before[max(0, len(b.before)-1):]
	for rest, state := b.head(), -1; rest != ""; {
		last, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
	}
	return len(last)
}

func (b *buffer) next() int {
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(b.after, -1)
	return len(cluster)
}

// edit applies one of readline's operations to head and tail, which lie on either side of the cursor.
func (b *buffer) edit(head, tail string, operation func(*readline.RuneBuffer)) {
	b.runes.SetWithIdx(len([]rune(head)), []rune(head+tail))
	operation(b.runes)
	runes, at := b.runes.Runes(), min(b.runes.Pos(), b.runes.Len())
	b.before, b.after = strings.TrimSuffix(b.before, head)+string(runes[:at]), string(runes[at:])+b.after[len(tail):]
}

// moveLine goes to the line above or below, and reports whether there is one.
func (b *buffer) moveLine(up bool) bool {
	column, start, end := uniseg.StringWidth(expandTabs(b.head())), len(b.before)-len(b.head()), len(b.before)+len(b.tail())
	switch {
	case up && start > 0:
		b.moveTo(strings.LastIndexByte(b.before[:start-1], '\n') + 1)
	case !up && end < len(b.text()):
		b.moveTo(end + 1)
	default:
		return false
	}
	for column > 0 && b.tail() != "" {
		column -= uniseg.StringWidth(expandTabs(b.after[:b.next()]))
		b.moveTo(len(b.before) + b.next())
	}
	return true
}

func expandTabs(s string) string { return strings.ReplaceAll(s, "\t", strings.Repeat(" ", tabWidth)) }

func (b *buffer) newLine() {
	indent, _ := cell.Indent(b.before)
	b.before += "\n" + indent
}

// insert types a character. A closing bracket that starts a line goes under the line that opened it.
func (b *buffer) insert(r rune) {
	if above, ok := strings.CutSuffix(b.before, "\n"+b.head()); ok && b.inIndent() && strings.ContainsRune(")]}", r) {
		if indent, ok := cell.Indent(above); ok {
			b.before = above + "\n" + strings.TrimSuffix(indent, "\t")
		}
	}
	b.before += string(r)
}

// apply does what an editing key means.
func (b *buffer) apply(key rune) {
	switch key {
	case readline.CharBackward:
		b.moveTo(len(b.before) - b.previous())
	case readline.CharForward:
		b.moveTo(len(b.before) + b.next())
	case readline.CharLineStart:
		b.moveTo(len(b.before) - len(b.head()))
	case readline.CharLineEnd:
		b.moveTo(len(b.before) + len(b.tail()))
	case readline.CharBackspace, readline.CharCtrlH:
		b.before = b.before[:len(b.before)-b.previous()]
	case readline.CharDelete, keyDelete:
		b.after = b.after[b.next():]
	case readline.MetaBackward:
		b.edit(b.before, "", func(r *readline.RuneBuffer) { r.MoveToPrevWord() })
	case readline.MetaForward:
		b.edit("", b.after, (*readline.RuneBuffer).MoveToNextWord)
	case readline.CharCtrlW, readline.MetaBackspace:
		// BackEscapeWord would not keep the first word of a line for Ctrl-Y.
		b.edit(b.head(), "", func(r *readline.RuneBuffer) { r.MoveToPrevWord(); r.Kill() })
	case readline.MetaDelete:
		b.edit("", b.tail(), (*readline.RuneBuffer).DeleteWord)
	case readline.CharCtrlU:
		b.edit(b.head(), "", (*readline.RuneBuffer).KillFront)
	case readline.CharKill:
		b.edit("", b.after[:max(len(b.tail()), b.next())], (*readline.RuneBuffer).Kill)
	case readline.CharCtrlY:
		b.edit("", "", (*readline.RuneBuffer).Yank)
	case readline.CharTranspose:
		b.edit(b.head(), b.tail(), (*readline.RuneBuffer).Transpose)
	case keyCtrlO:
		b.newLine()
	default:
		if isText(key) {
			b.insert(key)
		}
	}
}

const keyCtrlO = 'O' - '@'

func isText(key rune) bool {
	return key >= ' ' && key != readline.CharBackspace && (key < keyPaste || key > keyAlt)
}
