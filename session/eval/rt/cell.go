package rt

// InCell reports whether the calling goroutine is running a cell's own statements.
func (m *Machine) InCell() bool {
	g := m.current()
	return g != nil && g.wake != nil
}
