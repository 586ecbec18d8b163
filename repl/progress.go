package repl

import (
	"fmt"
	"io"
	"strings"
)

// progress draws the outputs that get updated, such as progress bars. The worker prints straight to the
// terminal, so only the cursor's line is safe to draw on again: it shows whichever bar moved last.
type progress struct {
	bars []*bar
	byID map[string]*bar
	open *bar // on the cursor's line, unless the worker has printed since
}

type bar struct {
	text  string
	left  string // its text when a line was last ended with it
	moved bool
}

func (p *progress) update(w io.Writer, id, text string) {
	columns, _, redraws := sizeOf(w)
	b := p.byID[id]
	if b != nil {
		b.moved = true
	} else {
		if p.open != nil && p.open.moved { // it has probably finished
			p.endLine(w)
		}
		b = &bar{}
		p.byID[id], p.bars = b, append(p.bars, b)
	}
	if b.text = text; !redraws {
		return
	}
	if p.open == nil {
		fmt.Fprint(w, freshLine(columns))
	}
	// The bar fills its row exactly, so that anything printed next wraps to a new one.
	l := layout{columns: columns}
	l.newLine()
	l.write(text+strings.Repeat(" ", columns), "")
	fmt.Fprint(w, "\r", l.rows[0].text.String())
	p.open = b
}

func (p *progress) endLine(w io.Writer) {
	if columns, _, _ := sizeOf(w); p.open != nil {
		fmt.Fprint(w, freshLine(columns))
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
