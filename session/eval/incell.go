package eval

// InCell reports whether the calling goroutine is running a cell's own statements.
func (e *Evaluator) InCell() bool { return e.machine.InCell() }
