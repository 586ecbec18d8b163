package worker

import (
	"context"
	"math/rand/v2"

	"github.com/gpush/gpush/session"
)

// Complete implements session.Interface.
func (w *Worker) Complete(ctx context.Context, before string) session.Completion {
	return w.ask(ctx, question{Method: "Complete", Before: before}).Completion
}

// Inspect implements session.Interface.
func (w *Worker) Inspect(ctx context.Context, before, after string) string {
	return w.ask(ctx, question{Method: "Inspect", Before: before, After: after}).Text
}

// Device implements session.Interface.
func (w *Worker) Device(ctx context.Context) string {
	return w.ask(ctx, question{Method: "Device"}).Text
}

// ask returns an empty answer if the worker has gone. The next cell replaces it, and says so.
func (w *Worker) ask(ctx context.Context, q question) answer {
	p, answers := w.latest.Load(), make(chan answer, 1)
	q.ID = rand.Uint64()
	p.askers.Store(q.ID, answers)
	defer p.askers.Delete(q.ID)
	p.send(request{Question: &q})
	select {
	case a := <-answers:
		return a
	case <-p.gone:
	case <-ctx.Done():
	}
	return answer{}
}

func (s *server) answer(q *question) (a *answer) {
	a = &answer{ID: q.ID}
	defer func() { _ = recover() }() // half-typed code must not cost the session its variables
	switch ctx := context.Background(); q.Method {
	case "Complete":
		a.Completion = s.session.Complete(ctx, q.Before)
	case "Inspect":
		a.Text = s.session.Inspect(ctx, q.Before, q.After)
	case "Device":
		a.Text = s.session.Device(ctx)
	}
	return a
}
