package repl

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/gpush/gpush/session"
)

// A menu is the completions under the cell.
type menu struct {
	base    string // the text before the word
	matches []session.Match
	chosen  int // -1 at first
}

// complete types as much as all matches share, and returns a menu if there are several.
func complete(b *buffer, c session.Completion) *menu {
	if len(c.Matches) == 0 {
		return nil
	}
	m, common := &menu{b.before[:len(b.before)-c.Typed], c.Matches, -1}, c.Matches[0].Text
	for _, match := range c.Matches {
		for !strings.HasPrefix(match.Text, common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	if len(common) >= c.Typed {
		b.before = m.base + common
	}
	if len(c.Matches) == 1 {
		return nil
	}
	return m
}

// step chooses the next or the previous match.
func (m *menu) step(b *buffer, by int) {
	m.chosen = (max(m.chosen+by, -1) + len(m.matches)) % len(m.matches)
	b.before = m.base + m.matches[m.chosen].Text
}

// lay adds the page of at most height rows that has the chosen match.
func (m *menu) lay(l *layout, height int) {
	width := 0
	for _, match := range m.matches {
		width = max(width, uniseg.StringWidth(match.Text)+2)
	}
	across := max(1, l.columns/width)
	first := max(0, m.chosen) / (across * height) * (across * height)
	page := m.matches[first:min(first+across*height, len(m.matches))]
	for i, match := range page {
		if i%across == 0 {
			l.newLine()
		} else {
			l.write(strings.Repeat(" ", width-uniseg.StringWidth(page[i-1].Text)), "")
		}
		if first+i == m.chosen {
			l.write(match.Text, reverse)
		} else {
			l.write(match.Text, "")
		}
	}
	if len(page) < len(m.matches) {
		l.newLine()
		l.write(fmt.Sprintf("%d to %d of %d", first+1, first+len(page), len(m.matches)), faint)
	}
}
