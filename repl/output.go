package repl

import (
	"fmt"

	"github.com/gpush/gpush/session"
)

func (c *Console) print(e session.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.Display != nil && e.Display.ID != "" {
		c.bars.update(c.Stderr, e.Display.ID, e.Display.Bundle["text/plain"])
		return
	}
	c.bars.endLine(c.Stderr)
	switch {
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
	fmt.Fprintln(c.Stdout, value["text/plain"])
}

func (c *Console) endCell() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bars.end(c.Stderr)
}
