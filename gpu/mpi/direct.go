package mpi

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/ops"
	"github.com/gpush/gpush/gpu/mpi/job"
)

// This file moves buffers through windows. Each function reports false, having changed nothing, if the host must do it.

// What a receiver answers to a piece in a window.
const (
	taken     = iota
	declined  // this time
	elsewhere // it is on another machine
)

// elsewhereRanks holds the ranks that have answered so.
var elsewhereRanks sync.Map

// offerWindow puts the first piece of d in a window for a rank, unless it returns nil.
func offerWindow(d data, to int) *window {
	if _, far := elsewhereRanks.Load(to); far || d.bytes < minDirect {
		return nil
	}
	own := d.takeWindow()
	if own != nil {
		d.copyTo(own.bytes, 0, min(d.bytes, windowSize))
		d.wait()
	}
	return own
}

// sendDirectly follows an envelope that offered a window.
func sendDirectly(w *job.World, d data, own *window, to, tag int) bool {
	answer := make([]byte, 1)
	for offset := 0; offset < d.bytes && answer[0] == taken; offset += windowSize {
		if offset > 0 {
			d.copyTo(own.bytes, offset, min(d.bytes-offset, windowSize))
			d.wait()
			must(d.op, w.Send(nil, to, tag, true).Wait())
		}
		must(d.op, w.Recv(answer, to, answerTag(tag), true).Wait())
	}
	if own.release(); answer[0] == elsewhere {
		elsewhereRanks.Store(to, true)
	}
	return answer[0] == taken
}

// receiveDirectly answers an envelope, if that offered a window. d is empty if the message is not wanted.
func receiveDirectly(w *job.World, d data, e *envelope) bool {
	if e.offer == (offer{}) {
		return false
	}
	from, tag := int(e.from), int(e.bulkTag)
	answer := func(word byte) { must(d.op, w.Send([]byte{word}, from, answerTag(tag), true).Wait()) }
	theirs := d.open(e.offer)
	if theirs == nil {
		if e.offer.machine == thisMachine() {
			answer(declined)
		} else {
			answer(elsewhere)
		}
		return false
	}
	for offset := 0; offset < d.bytes; offset += windowSize {
		if offset > 0 {
			must(d.op, w.Recv(nil, from, tag, true).Wait())
		}
		d.fillFrom(theirs, offset, min(d.bytes-offset, windowSize))
		d.wait()
		answer(taken)
	}
	return true
}

// An exchange is a collective call, as steps on each piece of the data.
type exchange struct {
	mine  data // its length is the same on every rank
	whole data // the root's, of Gather and Scatter
	step  int  // the most bytes in a piece
	put   func(own *buffer.Array, offset, n int)
	take  func(all []*buffer.Array, offset, n int) // from the window of each rank
}

// spansMachines is set, on every rank in the same call, once the job is known to.
var spansMachines atomic.Bool

func (x exchange) run(w *job.World) bool {
	if x.mine.bytes < minDirect || spansMachines.Load() {
		return false
	}
	var own *window
	if x.whole.bytes == 0 || x.whole.canShare() && x.mine.canShare() && x.whole.buffer.On() == x.mine.buffer.On() {
		own = x.mine.takeWindow()
	}
	all := x.meet(w, own)
	for offset := 0; all != nil && offset < x.mine.bytes; offset += x.step {
		n := min(x.step, x.mine.bytes-offset)
		x.put(own.bytes, offset, n)
		x.finishStep(w)
		x.take(all, offset, n)
		x.finishStep(w)
	}
	own.release()
	return all != nil
}

// meet returns the window of each rank, or nil on every rank if any cannot open them all.
func (x exchange) meet(w *job.World, own *window) (all []*buffer.Array) {
	offers := make([]offer, Size())
	if own != nil {
		offers[Rank()] = own.offer
	}
	x.greatest(w, driver.Bytes(offers))
	if slices.Contains(offers, offer{}) {
		return nil
	}
	if slices.ContainsFunc(offers, func(o offer) bool { return o.machine != offers[0].machine }) {
		spansMachines.Store(true)
		return nil
	}
	failed := []byte{0}
	for rank, o := range offers {
		if rank == Rank() {
			all = append(all, own.bytes)
		} else if all = append(all, x.mine.open(o)); all[rank] == nil {
			failed[0] = 1
		}
	}
	if x.greatest(w, failed); failed[0] != 0 {
		return nil
	}
	return all
}

// finishStep waits for the device of every rank.
func (x exchange) finishStep(w *job.World) {
	if x.mine.wait(); x.whole.buffer != nil {
		x.whole.wait()
	}
	x.greatest(w, []byte{0})
}

func (x exchange) greatest(w *job.World, bytes []byte) {
	must(x.mine.op, w.Allreduce(bytes, reflect.TypeFor[byte](), Max))
}

func bcastDirectly(w *job.World, d data, root int) bool {
	return exchange{mine: d, step: windowSize,
		put: func(own *buffer.Array, offset, n int) {
			if Rank() == root {
				d.copyTo(own, offset, n)
			}
		},
		take: func(all []*buffer.Array, offset, n int) {
			if Rank() != root {
				d.fillFrom(all[root], offset, n)
			}
		},
	}.run(w)
}

var combiners = map[Op]*builtin.Template{Sum: builtin.Add, Prod: builtin.Multiply, Min: builtin.Least, Max: builtin.Greatest}

// reduceDirectly has every rank combine all the windows, in the order of the ranks, so that they get the same bits.
func reduceDirectly(w *job.World, d data, number reflect.Type, how Op) bool {
	elem := buffer.ElementOf(d.op, number)
	return exchange{mine: d, step: windowSize, put: d.copyTo, take: func(all []*buffer.Array, offset, n int) {
		result, soFar := d.part(offset, n).As(elem), all[0].Slice(0, n).As(elem)
		for _, next := range all[1:] {
			ops.Combine(d.op, result, soFar, next.Slice(0, n).As(elem), combiners[how])
			soFar = result
		}
	}}.run(w)
}

func gatherDirectly(w *job.World, whole, own data, root int) bool {
	return exchange{mine: own, whole: whole, step: windowSize, put: own.copyTo, take: func(all []*buffer.Array, offset, n int) {
		for rank := 0; Rank() == root && rank < Size(); rank++ {
			whole.fillFrom(all[rank], rank*own.bytes+offset, n)
		}
	}}.run(w)
}

func scatterDirectly(w *job.World, whole, own data, root int) bool {
	step := windowSize / Size()
	placeOf := func(window *buffer.Array, rank int) *buffer.Array { return window.Slice(rank*step, (rank+1)*step) }
	return exchange{mine: own, whole: whole, step: step,
		put: func(window *buffer.Array, offset, n int) {
			for rank := 0; Rank() == root && rank < Size(); rank++ {
				whole.copyTo(placeOf(window, rank), rank*own.bytes+offset, n)
			}
		},
		take: func(all []*buffer.Array, offset, n int) { own.fillFrom(placeOf(all[root], Rank()), offset, n) },
	}.run(w)
}
