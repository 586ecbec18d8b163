package mpi

import (
	"bytes"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gpush/gpush/gpu/mpi/job"
)

const (
	// ProcNull is a rank that is not there, as beyond the edge of a grid. Nothing is sent to it or received from it.
	ProcNull = -1
	// AnySource receives from whichever rank sends first.
	AnySource = -2
)

// Every MPI has tags up to this.
const maxTag = 32767

// A message starts with an envelope, which holds its data too if that is small. Otherwise that follows in bulk.
type envelope struct {
	from, bulkTag int32
	bytes         int
	contents      [120]byte // their description
	offer         offer     // of a window that holds the first piece
	data          [32 << 10]byte
}

var (
	envelopes = sync.Pool{New: func() any { return new(envelope) }}
	bulkTags  atomic.Uint32
)

// Half of the tags in bulk are for data, and half for the answers to those.
const dataTags = job.FarewellTag / 2

func answerTag(bulkTag int) int { return dataTags + bulkTag }

func (e *envelope) upTo(dataBytes int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(e)), int(unsafe.Offsetof(e.data))+dataBytes)
}

func contentsOf(d data) (contents [120]byte) {
	copy(contents[:], d.describe(1))
	return contents
}

func tagOf(op string, tags []int) int {
	if len(tags) == 0 {
		return 0
	} else if len(tags) > 1 || tags[0] < 0 || tags[0] > maxTag {
		fail(op, "a message has one tag, from 0 to %d, not %v", maxTag, tags)
	}
	return tags[0]
}

func checkPartner(op string, rank int) {
	if checkRank(op, rank); rank == Rank() {
		fail(op, "rank %d would wait for itself: to send to itself, it uses Sendrecv with itself on both sides", rank)
	}
}

// Send sends b to a rank, and returns when b can be changed. That may not be until the rank calls Recv.
func Send(b any, to int, tag ...int) {
	const op = "mpi.Send"
	send(dataOf(op, b), to, tagOf(op, tag))()
}

// send starts to send, and returns what finishes that.
func send(d data, to, tag int) (finish func()) {
	if to == ProcNull {
		return func() {}
	}
	checkPartner(d.op, to)
	w, e := world(d.op), envelopes.Get().(*envelope)
	e.from, e.bulkTag, e.contents = int32(Rank()), int32(bulkTags.Add(1)%dataTags), contentsOf(d)
	e.bytes, e.offer = d.bytes, offer{}
	own := offerWindow(d, to)
	if own != nil {
		e.offer = own.offer
	}
	enclosed := 0
	if d.bytes <= len(e.data) {
		enclosed = len(d.read(0, e.data[:d.bytes]))
	}
	request, done := w.Send(e.upTo(enclosed), to, tag, false), make(chan any, 1)
	if enclosed == d.bytes {
		done <- nil
	} else {
		go func() {
			defer func() { done <- recover() }()
			if own != nil && sendDirectly(w, d, own, to, int(e.bulkTag)) {
				return
			}
			inPieces(d.bytes, 0, func(offset int, piece, _ []byte) {
				must(d.op, w.Send(d.read(offset, piece), to, int(e.bulkTag), true).Wait())
			})
		}()
	}
	return func() {
		if failure := <-done; failure != nil {
			panic(failure)
		}
		must(d.op, request.Wait())
		envelopes.Put(e)
	}
}

// Recv fills b from a rank, which sends as many elements of the same type. It returns that rank.
func Recv(b any, from int, tag ...int) int {
	const op = "mpi.Recv"
	return receive(dataOf(op, b), from, tagOf(op, tag))
}

func receive(d data, from, tag int) int {
	switch {
	case from == ProcNull:
		return from
	case from != AnySource:
		checkPartner(d.op, from)
	case Size() == 1:
		fail(d.op, "there is no other rank to receive from")
	}
	w, e := world(d.op), envelopes.Get().(*envelope)
	must(d.op, w.Recv(e.upTo(len(e.data)), from, tag, false).Wait())
	defer envelopes.Put(e)
	if e.contents != contentsOf(d) {
		receiveBulk(w, data{op: d.op}, e, func(int, []byte) {}) // or its sender would wait for ever
		fail(d.op, "rank %d sent %s, and rank %d expects %s", e.from, bytes.TrimRight(e.contents[:], "\x00"), Rank(), d.describe(1))
	}
	if d.bytes <= len(e.data) {
		d.write(0, e.data[:d.bytes])
	}
	receiveBulk(w, d, e, d.write)
	return int(e.from)
}

func receiveBulk(w *job.World, d data, e *envelope, write func(offset int, piece []byte)) {
	if e.bytes > len(e.data) && !receiveDirectly(w, d, e) {
		inPieces(e.bytes, 0, func(offset int, piece, _ []byte) {
			must(d.op, w.Recv(piece, int(e.from), int(e.bulkTag), true).Wait())
			write(offset, piece)
		})
	}
}

// Sendrecv sends out to one rank while it fills in from another, so a ring of ranks does not deadlock.
// The two may overlap. It returns the rank that it received from.
func Sendrecv(out any, to int, in any, from int, tag ...int) int {
	const op = "mpi.Sendrecv"
	src, dst, t := dataOf(op, out), dataOf(op, in), tagOf(op, tag)
	if to == Rank() && from == to {
		dst.copyFrom(src)
		return from
	}
	finish := send(src.apartFrom(dst), to, t)
	from = receive(dst, from, t)
	finish()
	return from
}
