package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval"
)

func (s *Session) timeOnce(c call) error {
	fmt.Println("took", host.ThreeDigits(s.gpu.Measure("%time", 1, c.body)))
	return nil
}

func (s *Session) timeRepeatedly(c call) error {
	fmt.Println(s.gpu.Time("%timeit", c.body))
	return nil
}

func (s *Session) timeCell(ctx context.Context, c cell.Cell) error {
	if _, args, _ := c.Header(); args != "" {
		return eval.ErrorAt(c, 0, errors.New("%%timeit takes no arguments: the code goes on the lines after it"))
	}
	return s.repeatCell(ctx, c, func(run func()) error { return s.timeRepeatedly(call{body: run}) })
}

// repeatCell declares what a cell of Go declares, and gives use a function that runs its statements and shows no value.
func (s *Session) repeatCell(ctx context.Context, c cell.Cell, use func(run func()) error) error {
	name, _, _ := c.Header()
	items := c.Items()
	if len(items) == 0 {
		return eval.ErrorAt(c, 0, fmt.Errorf("%%%%%s needs Go on the lines after it", name))
	}
	for i, item := range items {
		if items[i].Quiet = true; item.Kind == cell.Magic {
			return eval.ErrorAt(c, item.Start, fmt.Errorf("a %%%%%s cell is run many times, so it cannot have a magic", name))
		}
	}
	program, err := s.eval.Prepare(c, items)
	if err != nil {
		return err
	}
	if err := s.Ready(); err != nil {
		return err
	}
	program.Declare()
	s.publish()
	return program.Repeat(ctx, use)
}
