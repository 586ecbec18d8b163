package kernel

import "iter"

// A regions is a set of buffers and shared variables, with a bit for each. Those that may overlap have the same bit.
type regions uint64

// A memoryMap says which regions a kernel's pointers reach.
type memoryMap struct {
	of      map[*Var]regions // for a pointer, where it may point; for a shared variable, itself
	written regions
}

// mapMemory takes buffers to overlap unless they are known to be disjoint.
func mapMemory(f *Func, disjoint bool) *memoryMap {
	m := &memoryMap{of: map[*Var]regions{}}
	name := func(v *Var) { m.of[v] = 1 << (1 + len(m.of)%63) }
	for _, p := range f.Params {
		if p.Kind == Buffer && !disjoint {
			m.of[p.Var] = 1
		} else if p.Var.Type.Kind == Pointer {
			name(p.Var)
		}
	}
	for _, v := range f.Shared {
		name(v)
	}
	pointers := pointerAssignments(f.Body)
	for changed := true; changed; {
		changed = false
		for _, a := range pointers {
			if v, reached := a.Place.Var, m.reachedBy(a.Value); m.of[v]|reached != m.of[v] {
				m.of[v], changed = m.of[v]|reached, true
			}
		}
	}
	for s := range Walk(f.Body) {
		m.written |= m.writtenBy(s)
	}
	return m
}

// reachedBy returns where a pointer may point, or where a place may be.
func (m *memoryMap) reachedBy(e *Expr) regions {
	for len(e.Args) > 0 {
		e = e.Args[0]
	}
	return m.of[e.Var]
}

func (m *memoryMap) writtenBy(s Stmt) regions {
	switch s := s.(type) {
	case *Assign:
		if s.Place.Type.Kind != Pointer {
			return m.reachedBy(s.Place)
		}
	case *Atomic:
		return m.reachedBy(s.Args[0])
	}
	return 0
}

// accesses visits the pointers through which s itself reads or writes. It may also visit some whose memory s only takes the address of.
func accesses(s Stmt) iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		if a, ok := s.(*Atomic); ok && !yield(a.Args[0]) {
			return
		}
		for _, operand := range s.Operands() {
			for e := range (*operand).Parts() {
				if e.Op == Deref && !yield(e.Args[0]) {
					return
				}
			}
		}
	}
}

// Written reports for each parameter of k whether it is a buffer that k may write.
func Written(k *Func) []bool {
	m, written := mapMemory(k, true), make([]bool, len(k.Params))
	for i, p := range k.Params {
		written[i] = p.Kind == Buffer && m.of[p.Var]&m.written != 0
	}
	return written
}
