package repl

import (
	"fmt"
	"strings"

	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/session"
)

func (c *Console) print(e session.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.Display != nil && e.Display.ID != "" {
		if c.bars != nil { // between cells it would be drawn over the prompt
			c.bars.update(c.Stderr, e.Display.ID, e.Display.Bundle["text/plain"])
		}
		return
	}
	if c.bars != nil {
		c.bars.endLine(c.Stderr)
	}
	switch {
	case e.Input != nil:
		e.Input("")
	case e.Value != nil:
		c.show(e.Value)
	case e.Display != nil:
		c.show(e.Display.Bundle)
	case e.Stream == "stderr":
		fmt.Fprint(c.Stderr, e.Text)
	default:
		fmt.Fprint(c.Stdout, e.Text)
	}
}

func (c *Console) show(value session.Bundle) {
	fmt.Fprintln(c.Stdout, picture(c.Stdout, value["image/png"])+value["text/plain"])
}

func (c *Console) printError(failure *session.Error) {
	p := painterFor(c.Stderr)
	for line := range strings.SplitSeq(display.Printable(failure.Report), "\n") {
		if !strings.HasPrefix(line, " ") { // not a line of source
			line = p.paint(red, line)
		}
		fmt.Fprintln(c.Stderr, line)
	}
}

func (c *Console) beginCell() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bars = &progress{byID: map[string]*bar{}}
}

func (c *Console) endCell() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bars.end(c.Stderr)
	c.bars = nil
}
