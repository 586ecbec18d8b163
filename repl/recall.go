package repl

import (
	"strings"
	"unicode/utf8"

	"github.com/chzyer/readline"
)

// A recall is a walk through the history.
type recall struct {
	*history
	draft string // what was typed before it began
	index int

	searching, failed bool
	query             string
}

func (h *history) recall(draft string) *recall {
	return &recall{history: h, draft: draft, index: len(h.entries)}
}

// step goes to the next older or newer entry that starts as the draft does, and past the newest, back to the draft.
func (r *recall) step(b *buffer, by int) {
	shown := b.text()
	if i := r.find(r.index+by, by, func(entry string) bool { return strings.HasPrefix(entry, r.draft) && entry != shown }); i >= 0 {
		r.index = i
		b.set(r.entries[i])
	} else if by > 0 {
		r.index = len(r.entries)
		b.set(r.draft)
	}
}

// search takes a key of an incremental search, and reports whether the key was for it.
func (r *recall) search(b *buffer, key rune) bool {
	from, by, skipped := min(r.index, len(r.entries)-1), -1, ""
	switch {
	case key == readline.CharBckSearch:
		skipped = b.text()
	case key == readline.CharFwdSearch:
		skipped, by = b.text(), 1
	case key == readline.CharBackspace || key == readline.CharCtrlH:
		_, size := utf8.DecodeLastRuneInString(r.query)
		from, r.query = len(r.entries)-1, r.query[:len(r.query)-size]
	case key == readline.CharBell || key == readline.CharInterrupt:
		r.index, r.searching = len(r.entries), false
		b.set(r.draft)
		return true
	case isText(key):
		r.query += string(key)
	default:
		r.searching = false
		return false
	}
	i := r.find(from, by, func(entry string) bool { return strings.Contains(entry, r.query) && entry != skipped })
	if r.failed = i < 0; !r.failed {
		r.index = i
		b.set(r.entries[i])
		b.moveTo(strings.Index(b.before, r.query))
	}
	return true
}

func (r *recall) status() string {
	if r.failed {
		return "search (no match): " + r.query
	}
	return "search: " + r.query
}
