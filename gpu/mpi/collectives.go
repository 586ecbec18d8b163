package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/ops"
	"github.com/gpush/gpush/gpu/mpi/job"
)

// An Op is how Allreduce combines numbers.
type Op = job.Op

// The operations of Allreduce.
const (
	Sum  = job.Sum
	Prod = job.Prod
	Min  = job.Min
	Max  = job.Max
)

var collective sync.Mutex

// agree starts a call that every rank makes. Where MPI would hang or mix up data, it fails on all of them.
func agree(op string, w *job.World, details string) (end func()) {
	end, _ = agreeAndPoll(op, w, details, false)
	return end
}

// agreeAndPoll is agree, and also reports whether any rank said yes.
func agreeAndPoll(op string, w *job.World, details string, yes bool) (end func(), anyYes bool) {
	if !collective.TryLock() { // the other ranks might take the two in the other order
		fail(op, "another goroutine is in a collective call")
	}
	began := false
	defer func() {
		if !began {
			collective.Unlock()
		}
	}()
	if w != nil {
		// The greatest of a byte and of its complement match only if every rank has the same.
		const size = 128
		words := new([2*size + 1]byte)
		if yes {
			words[2*size] = 1
		}
		mine := strings.TrimSpace(op + " " + details)
		copy(words[:size], mine)
		for i, b := range words[:size] {
			words[size+i] = ^b
		}
		must(op, w.Allreduce(words[:], reflect.TypeFor[byte](), Max))
		for i, b := range words[:size] {
			if words[size+i] != ^b {
				fail("mpi", "the ranks disagree: %s", disagreement(w, mine, size))
			}
		}
		yes = words[2*size] != 0
	}
	began = true
	return collective.Unlock, yes
}

// disagreement finds the first rank that differs from rank 0.
func disagreement(w *job.World, mine string, size int) string {
	all := make([]byte, Size()*size)
	copy(all[Rank()*size:][:size], mine)
	must("mpi", w.Allreduce(all, reflect.TypeFor[byte](), Max))
	at := func(rank int) []byte { return bytes.TrimRight(all[rank*size:][:size], "\x00") }
	other := 1
	for bytes.Equal(at(other), at(0)) {
		other++
	}
	return fmt.Sprintf("rank 0 is at %s, and rank %d at %s", at(0), other, at(other))
}

// Barrier waits for every rank to call it.
func Barrier() {
	const op = "mpi.Barrier"
	agree(op, world(op), "")()
}

// Bcast copies root's b to every other rank's.
func Bcast(b any, root int) {
	const op = "mpi.Bcast"
	w, d := world(op), dataOf(op, b)
	checkRank(op, root)
	defer agree(op, w, fmt.Sprintf("from %d of %s", root, d.describe(1)))()
	if w == nil || bcastDirectly(w, d, root) {
		return
	}
	inPieces(d.bytes, 0, func(offset int, piece, _ []byte) {
		if Rank() == root {
			d.read(offset, piece)
		}
		if must(op, w.Bcast(piece, root)); Rank() != root {
			d.write(offset, piece)
		}
	})
}

// Allreduce sets each number in b to that of every rank, combined by how: Sum, Prod, Min or Max.
// If the sum or product of integers does not fit their type, it fails on every rank and leaves b as it was.
func Allreduce(b any, how Op) {
	const op = "mpi.Allreduce"
	w, d := world(op), dataOf(op, b)
	number := d.elem
	for number.Kind() == reflect.Array {
		number = number.Elem()
	}
	scalar := buffer.ElementOf(op, number)
	if scalar.IsComplex() && how != Sum {
		fail(op, "complex numbers can only be added up")
	} else if scalar.IsComplex() {
		number = scalar.Part().Host
	}
	if !scalar.IsNumber() || number.Kind() == reflect.Uintptr {
		fail(op, "the elements are %v, not numbers or arrays of them", d.elem)
	} else if how < Sum || how > Max {
		fail(op, "%d is not mpi.Sum, mpi.Prod, mpi.Min or mpi.Max", how)
	}
	risky := w != nil && mayOverflow(d, number, how)
	end, risky := agreeAndPoll(op, w, fmt.Sprintf("(%s) of %s", [...]string{"Sum", "Prod", "Min", "Max"}[how], d.describe(1)), risky)
	defer end()
	switch {
	case w == nil:
	case scalar.Half() != nil:
		reduceHalves(w, d, scalar.Half(), how)
	case risky:
		reduceExactly(w, d, number, how)
	case !reduceDirectly(w, d, number, how):
		inPieces(d.bytes, 0, func(offset int, piece, _ []byte) {
			must(op, w.Allreduce(d.read(offset, piece), number, how))
			d.write(offset, piece)
		})
	}
}

// mayOverflow reports whether this rank has an integer that is large enough for a result to overflow.
func mayOverflow(d data, number reflect.Type, how Op) (may bool) {
	integers := job.IntegersOf(number)
	if integers == nil || how != Sum && how != Prod {
		return false
	}
	if d.canShare() && d.bytes >= minDirect { // it need not come to the host at all
		var least, greatest uint64 // room for any integer, whose other bytes read as zeros
		numbers := d.buffer.As(buffer.ElementOf(d.op, number))
		ops.Min(numbers, unsafe.Pointer(&least))
		ops.Max(numbers, unsafe.Pointer(&greatest))
		return integers.MayOverflow(driver.Bytes([]uint64{least, greatest}), how, Size())
	}
	inPieces(d.bytes, 0, func(offset int, piece, _ []byte) {
		may = may || integers.MayOverflow(d.read(offset, piece), how, Size())
	})
	return may
}

// reduceExactly is Allreduce for integers that are large enough to overflow.
func reduceExactly(w *job.World, d data, number reflect.Type, how Op) {
	reduce := func(offset int, piece, _ []byte) {
		err := job.IntegersOf(number).Allreduce(w, d.read(offset, piece), how)
		if overflow, ok := errors.AsType[*job.Overflow](err); ok {
			result, wider := "sum", "int64"
			if how == Prod {
				result = "product"
			}
			if number.Size() == 8 {
				wider = "float64"
			}
			element := (offset + overflow.Index*int(number.Size())) / int(d.elem.Size())
			fail(d.op, "the %s of element %d does not fit in %s: convert the elements to %s first", result, element, number.Kind(), wider)
		}
		must(d.op, err)
	}
	if d.bytes > pieceSize { // nothing is written until every piece is known to fit
		inPieces(d.bytes, 0, reduce)
	}
	inPieces(d.bytes, 0, func(offset int, piece, _ []byte) {
		reduce(offset, piece, nil)
		d.write(offset, piece)
	})
}

// Gather copies each rank's part into root's all, in order. Other ranks may pass nil for all.
func Gather(all, part any, root int) {
	const op = "mpi.Gather"
	w, whole, own, end := divide(op, all, part, root)
	defer end()
	if w == nil {
		whole.copyFrom(own)
		return
	}
	own = own.apartFrom(whole)
	if gatherDirectly(w, whole, own, root) {
		return
	}
	inPieces(own.bytes, Size(), func(offset int, piece, parts []byte) {
		must(op, w.Gather(parts, own.read(offset, piece), root))
		for rank := 0; Rank() == root && rank < Size(); rank++ {
			whole.write(rank*own.bytes+offset, parts[rank*len(piece):][:len(piece)])
		}
	})
}

// Scatter copies the equal parts of root's all to each rank's part, in order. Other ranks may pass nil for all.
func Scatter(part, all any, root int) {
	const op = "mpi.Scatter"
	w, whole, own, end := divide(op, all, part, root)
	defer end()
	if w == nil {
		own.copyFrom(whole)
		return
	}
	whole = whole.apartFrom(own)
	if scatterDirectly(w, whole, own, root) {
		return
	}
	inPieces(own.bytes, Size(), func(offset int, piece, parts []byte) {
		for rank := 0; Rank() == root && rank < Size(); rank++ {
			whole.read(rank*own.bytes+offset, parts[rank*len(piece):][:len(piece)])
		}
		must(op, w.Scatter(piece, parts, root))
		own.write(offset, piece)
	})
}

func divide(op string, all, part any, root int) (w *job.World, whole, own data, end func()) {
	w, own = world(op), dataOf(op, part)
	if checkRank(op, root); Rank() == root {
		if whole = dataOf(op, all); whole.bytes != own.bytes*Size() || whole.describe(Size()) != own.describe(1) {
			fail(op, "the whole is %s, which is not %d parts that are each %s", whole.describe(1), Size(), own.describe(1))
		}
	}
	return w, whole, own, agree(op, w, fmt.Sprintf("with root %d of %s", root, own.describe(1)))
}
