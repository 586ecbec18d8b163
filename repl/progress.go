package repl

import (
	"fmt"
	"io"
	"slices"
)

// progress draws the outputs that get updated, such as progress bars. The worker prints straight to the
// terminal, so only the cursor's line is safe to draw on again: it shows whichever bar moved last.
type progress struct {
	bars []*bar
	open *bar // the one that the cursor's line was started for
}

type bar struct{ id, text, left string } // left is its text when a line was last ended with it

func (p *progress) update(w io.Writer, id, text string) {
	_, _, redraws := sizeOf(w)
	i := slices.IndexFunc(p.bars, func(b *bar) bool { return b.id == id })
	if i < 0 {
		p.endLine(w)
		i, p.bars = len(p.bars), append(p.bars, &bar{id: id})
	}
	if p.bars[i].text = text; redraws {
		if p.open == nil {
			p.open = p.bars[i]
		}
		redraw(w, text)
	}
}

// redraw turns wrapping off, so that a long bar stays on its line.
func redraw(w io.Writer, text string) { fmt.Fprint(w, "\r\x1b[K\x1b[?7l", text, " \x1b[?7h") }

func (p *progress) endLine(w io.Writer) {
	if p.open != nil {
		redraw(w, p.open.text)
		fmt.Fprintln(w)
		p.open.left, p.open = p.open.text, nil
	}
}

// end leaves each bar's last state in the output.
func (p *progress) end(w io.Writer) {
	p.endLine(w)
	for _, b := range p.bars {
		if b.left != b.text {
			fmt.Fprintln(w, b.text)
		}
	}
}
