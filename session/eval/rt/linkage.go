package rt

import (
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"
	"weak"
)

// Machine code calls a routine by jumping to its entry. That is the routine's own machine code if it is
// hot and known to be current. Otherwise it is an adapter, which packs the arguments and calls Enter,
// and so goes the interpreter's way. When any name changes its meaning, every entry is set back to its
// adapter. The next call then finds the current code, and links the routine to it again.

// linkage is the part of a Routine that machine code reads.
type linkage struct {
	entries [spans]atomic.Uintptr
	adapter atomic.Uintptr
	codeID  atomic.Int64 // of the code that is known to be current, or zero; inlined code runs only while this is its own

	record reflect.Type // of the parameters and results
	linked [spans]atomic.Pointer[Native]
}

// RoutineCodeID is the offset in a Routine of the ID of its current code.
const RoutineCodeID = int64(unsafe.Offsetof(linkage{}.codeID))

// RoutineEntry returns the offset in a Routine of its entry for a span.
func RoutineEntry(span Span) int64 { return int64(unsafe.Offsetof(linkage{}.entries)) + 8*int64(span) }

// SetAdapter lets machine code call r. The adapter passes Enter a record of the given type.
func (r *Routine) SetAdapter(adapter *Native, record reflect.Type) {
	m := r.machine
	m.linking.Lock()
	defer m.linking.Unlock()
	if r.adapter.Load() == 0 {
		r.record = record
		r.adapter.Store(adapter.entry)
		r.unlink()
	}
}

func (r *Routine) unlink() {
	r.codeID.Store(0)
	for span := range spans {
		r.entries[span].Store(r.adapter.Load())
		r.linked[span].Store(nil) // last, since it keeps the entry from being freed
	}
}

// Enter calls c with the parameters in a record, and stores its results after them.
func Enter(c *Closure, record unsafe.Pointer) {
	r := c.routine
	r.adapter.Load() // which orders this after SetAdapter for the race detector, as it does not see machine code
	fields, params := FieldsOf(r.record, record), r.Type.NumIn()
	c.callFromOutside(fields[:params:params], fields[params:], 0)
}

func (r *Routine) isNative() bool {
	return r.linked[WithinCell].Load() != nil || r.linked[AcrossCells].Load() != nil
}

// link notes that code was r's at the machine's epoch. If n is set, it is that code as a Go function, for a span.
func (r *Routine) link(code *Code, epoch int64, n *Native, span Span) {
	unchanged := r.codeID.Load() == code.ID && (n == nil || n == r.linked[span].Load())
	if unchanged || r.adapter.Load() == 0 {
		return
	}
	m := r.machine
	m.linking.Lock()
	defer m.linking.Unlock()
	if m.epoch.Load() != epoch {
		return
	}
	if r.codeID.Swap(code.ID) == 0 {
		m.linked = append(m.linked, r)
	}
	if n != nil {
		r.entries[span].Store(n.entry)
		r.linked[span].Store(n)
	}
}

// Unlink makes machine code ask for the current code of each function again. It is called after a name has changed its meaning.
func (m *Machine) Unlink() {
	m.linking.Lock()
	defer m.linking.Unlock()
	m.epoch.Add(1)
	for _, r := range m.linked {
		r.unlink()
	}
	m.linked = nil
}

// DropCopies discards the machine code that r is inlined in, and with it the variables that r uses.
func (r *Routine) DropCopies() {
	for _, pointer := range loaded.Range {
		n := pointer.(weak.Pointer[Native]).Value()
		if n != nil && slices.ContainsFunc(n.Inlined, func(inlined Inlined) bool { return inlined.Routine == r }) {
			n.discard()
		}
	}
}
