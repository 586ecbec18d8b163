package kernel

import "slices"

// A compiled kernel tells the host what it printed, and how it failed, through status words of 64 bits in the device's memory.
// They hold a header, a slot for the first fault of each queue of launches, and a log.
//
// A record, in a slot or in the log, is a word that has the launch's tag above the message's number, and then the message's values.
const (
	StatusUsed       = 0 // how many words of the log were asked for
	StatusFailed     = 1 // set if any slot is
	StatusSlots      = 2
	StatusLog        = StatusSlots + Queues*SlotWords
	StatusWordsInAll = StatusLog + LogWords + RecordWords

	SlotFailed = 0 // set by the first thread to fail, which fills in the rest
	SlotBlock  = 1 // three words
	SlotThread = 4 // three words
	SlotRecord = 7
	SlotWords  = SlotRecord + RecordWords

	Queues      = 512
	RecordWords = 1 + MaxValues
	LogWords    = 1 << 20 // a record may start at any word up to this one
)

// Tag returns what a launch passes to stand for its kernel, which the host has given a number, and its queue.
func Tag(kernel, queue int) uint32 { return uint32(kernel*Queues + queue) }

// SplitRecord takes apart the first word of a record.
func SplitRecord(word uint64) (kernel, message int) { return int(word>>32) / Queues, int(uint32(word)) }

type statusWriter struct {
	*lowering
	status, tag, notify *Var
}

// reportThroughStatus replaces each Report with stores to the status words. A thread that fails leaves its record in variables
// and jumps to the kernel's end, where one piece of code stores it: to store in each place would cost the compiler a fifth more time.
func reportThroughStatus(l *lowering) {
	if !Has[*Report](l.Body) {
		return
	}
	w := statusWriter{lowering: l, status: &Var{Name: "status", Type: PointerTo(Scalar(Uint64)), Points: Global}, tag: &Var{Name: "tag", Type: Scalar(Uint32)}}
	l.addArgument(StatusWords, 0, w.status)
	l.addArgument(StatusTag, 0, w.tag)
	if l.Notifies {
		w.notify = &Var{Name: "notify", Type: PointerTo(Scalar(Uint32)), Points: Global}
		l.addArgument(NotifyWord, 0, w.notify)
	}
	fault, failed := w.faultVariables(), &Block{}
	replace(l.Body, func(r *Report) []Stmt {
		var report []Stmt
		if record := w.record(r); r.Message.Fatal {
			report = append(assignAll(fault, record), &Exit{failed})
		} else {
			report = w.print(record)
		}
		if r.When.Op == Const && r.When.Bits != 0 {
			return report
		}
		return []Stmt{When(r.When, report...)}
	})
	if fault != nil {
		failed.Body = slices.Concat(l.Body.Body, []Stmt{&Exit{l.Body}})
		l.Body.Body = append([]Stmt{failed}, w.fail(fault)...)
	}
}

// faultVariables returns room for the longest fatal record.
func (w statusWriter) faultVariables() (fault []*Var) {
	for s := range Walk(w.Body) {
		for r, ok := s.(*Report); ok && r.Message.Fatal && len(fault) <= len(r.Values); {
			fault = append(fault, &Var{Name: "fault", Type: Scalar(Uint64)})
		}
	}
	return fault
}

func assignAll(variables []*Var, values []*Expr) (list []Stmt) {
	for i, v := range variables {
		value := Constant(v.Type, 0)
		if i < len(values) {
			value = values[i]
		}
		list = append(list, Set(v, value))
	}
	return list
}

// record returns the words of r's record, but without the tag.
func (w statusWriter) record(r *Report) []*Expr {
	record := []*Expr{Constant(Scalar(Uint64), uint64(len(w.Messages)))}
	w.Messages = append(w.Messages, r.Message)
	for _, v := range r.Values {
		if v.Type.IsFloat() {
			v = Operation(Bitcast, Unsigned(v.Type.Size), v)
		}
		record = append(record, Conversion(Scalar(Uint64), v))
	}
	return record
}

// counter returns a pointer to the low half of a word, since not every device has atomic operations on 64 bits.
func counter(word *Expr) *Expr { return Operation(Bitcast, PointerTo(Scalar(Uint32)), word) }

func (w statusWriter) word(index *Expr) *Expr { return Binary(Offset, Use(w.status), index) }

func storeAll(to *Expr, first int, values ...*Expr) (list []Stmt) {
	for i, value := range values {
		list = append(list, &Assign{Place: At(to, Int(first+i)), Value: Conversion(Scalar(Uint64), value)})
	}
	return list
}

// store writes a record, and tells the host to look.
func (w statusWriter) store(to *Expr, first int, record []*Expr) []Stmt {
	record[0] = Binary(Or, Binary(Shl, Conversion(Scalar(Uint64), Use(w.tag)), Int(32)), record[0])
	list := storeAll(to, first, record...)
	if w.notify != nil {
		list = append(list, &Assign{Place: Pointee(Use(w.notify), Pos{}), Value: Constant(Scalar(Uint32), 1)})
	}
	return list
}

func (w statusWriter) print(record []*Expr) []Stmt {
	at, done := &Var{Name: "at", Type: Scalar(Uint32)}, &Block{Note: "print"}
	used, isFull := counter(w.word(Int(StatusUsed))), Binary(Gt, Use(at), Constant(at.Type, LogWords))
	done.Body = append([]Stmt{
		&Atomic{Op: AtomicLoad, Result: at, Args: []*Expr{used}}, // so that the count does not wrap
		When(isFull, &Exit{done}),
		&Atomic{Op: AtomicAdd, Result: at, Args: []*Expr{used, Constant(at.Type, uint64(len(record)))}},
		When(isFull, &Exit{done}),
	}, w.store(w.word(Use(at)), StatusLog, record)...)
	return []Stmt{done}
}

func (w statusWriter) fail(fault []*Var) []Stmt {
	word := func(n uint64) *Expr { return Constant(Scalar(Uint32), n) }
	slot, earlier := &Var{Name: "slot", Type: w.status.Type}, &Var{Name: "earlier", Type: Scalar(Uint32)}
	queue := Binary(Rem, Use(w.tag), word(Queues))
	fill := storeAll(Use(w.status), StatusFailed, Int(1))
	fill = append(fill, storeAll(Use(slot), SlotBlock, Axis(BlockIdx, 0), Axis(BlockIdx, 1), Axis(BlockIdx, 2))...)
	fill = append(fill, storeAll(Use(slot), SlotThread, Axis(ThreadIdx, 0), Axis(ThreadIdx, 1), Axis(ThreadIdx, 2))...)
	record := make([]*Expr, len(fault))
	for i, v := range fault {
		record[i] = Use(v)
	}
	return []Stmt{
		Set(slot, w.word(Binary(Add, Binary(Mul, queue, word(SlotWords)), word(StatusSlots)))),
		&Atomic{Op: AtomicSwap, Result: earlier, Args: []*Expr{counter(Use(slot)), word(1)}},
		When(Binary(Eq, Use(earlier), word(0)), append(fill, w.store(Use(slot), SlotRecord, record)...)...),
	}
}
