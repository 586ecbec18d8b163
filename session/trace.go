package session

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval"
)

// traceCell shows the steps even if the cell fails, since they lead up to the failure.
func (s *Session) traceCell(ctx context.Context, c cell.Cell) (err error) {
	if _, args, _ := c.Header(); args != "" {
		return eval.ErrorAt(c, 0, errors.New("%%trace takes no arguments: the code goes on the lines after it"))
	}
	entries, failure := s.gpu.Profile(true, func() { err = s.runGo(ctx, withoutHeader(c)) })
	traced := 0
	for _, e := range entries {
		if len(e.Traffic.Steps) > 0 {
			traced++
			display.Show(display.Output{Bundle: s.traceTable(e)})
		}
	}
	if traced == 0 && err == nil {
		fmt.Fprintf(os.Stderr, "nothing was traced: %%%%trace follows your own kernels, and only on the cpu device (%%device cpu)\n")
	}
	if err == nil {
		if failure = errors.Join(failure, s.gpu.Sync()); failure != nil {
			return s.placed(c, len(c.Text), failure)
		}
	}
	return err
}

func (s *Session) traceTable(e *host.Entry) display.Bundle {
	var rows [][]string
	for _, step := range e.Traffic.Steps[:min(len(e.Traffic.Steps), driver.MaxSteps)] {
		line := s.lineOf(step.Pos)
		rows = append(rows, []string{fmt.Sprintf("%s:%d", line.Name, line.Line), step.Threads, step.Action})
	}
	if len(e.Traffic.Steps) > driver.MaxSteps {
		rows = append(rows, []string{"", "", fmt.Sprintf("and more, past the first %d steps", driver.MaxSteps)})
	}
	return display.Table([]string{"IN " + e.Name, "THREADS", "STEP"}, rows)
}
