package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// A World is the ranks of a job, and moves host memory between them, under 2 GiB a call.
// Its calls start work and then poll, so that goroutines can share it though the library takes one call at a time.
type World struct {
	abi
	bulk        uintptr // a second communicator
	interrupted func() error

	matching sync.Mutex // held from finding a message to asking for it

	mu    sync.Mutex
	ended bool
}

var (
	initThread, finalize = bind("Init_thread"), bind("Finalize")
	commSize, commDup    = bind("Comm_size"), bind("Comm_dup")
	isend, irecv, test   = bind("Isend"), bind("Irecv"), bind("Test")
	ibcast, iallreduce   = bind("Ibcast"), bind("Iallreduce")
	igather, iscatter    = bind("Igather"), bind("Iscatter")
)

// Join initializes MPI, which waits for every rank. Later waits end when interrupted returns an error.
func Join(interrupted func() error) (w *World, err error) {
	const threadSerialized = 2
	if _, set := os.LookupEnv("UCX_ERROR_SIGNALS"); !set { // UCX would take the signals that the Go runtime depends on
		if err := os.Setenv("UCX_ERROR_SIGNALS", ""); err != nil {
			return nil, err
		}
	}
	w = &World{interrupted: interrupted}
	var provided, size int32
	dl.KeepSignals(func() {
		if w.abi, err = loadABI(); err == nil {
			err = w.call(initThread, 0, 0, threadSerialized, uintptr(unsafe.Pointer(&provided)))
		}
	})
	if err == nil {
		err = w.call(commSize, w.world, uintptr(unsafe.Pointer(&size)))
	}
	switch _, launched := Place(); {
	case err != nil:
		return nil, err
	case int(size) != launched:
		name, _ := version()
		return nil, fmt.Errorf("the launcher started %d ranks, but %s sees %d: set GPUSH_MPI to the launcher's own library", launched, name, size)
	case provided < threadSerialized:
		return nil, errors.New("the MPI library was built without MPI_THREAD_SERIALIZED")
	}
	return w, w.call(commDup, w.world, uintptr(unsafe.Pointer(&w.bulk)))
}

//go:uintptrescapes
func (w *World) call(f *dl.Func, args ...uintptr) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return errors.New("MPI has been finalized")
	}
	w.ended = f == finalize
	status, err := f.Call(args...)
	if err == nil && int32(status) != 0 {
		return fmt.Errorf("%s: MPI error %d", f.Name, int32(status))
	}
	return err
}

// A Request is work that has been started. It keeps its memory alive.
type Request struct {
	world   *World
	handle  uintptr
	done    int32
	memory  [2][]byte
	partner *int // nil for a collective
	err     error

	tryToStart func() // set until the library has been given the work
}

// abandoned keeps the requests that did not end, whose memory the library may still use.
var abandoned sync.Map

func address(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

func (w *World) start(f *dl.Func, memory [2][]byte, args ...uintptr) *Request {
	r := &Request{world: w, memory: memory}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(r)
	r.err = w.call(f, append(args, uintptr(unsafe.Pointer(&r.handle)))...)
	return r
}

func (r *Request) with(partner int) *Request {
	r.partner = &partner
	return r
}

// Wait returns when the work is done. A long wait leaves the core to others.
func (r *Request) Wait() error {
	nextLook, left := patience, false
	defer func() {
		if r.done == 0 {
			abandoned.Store(r, true)
		}
	}()
	for began := time.Now(); r.err == nil; {
		if r.tryToStart != nil {
			r.tryToStart()
		}
		if r.tryToStart == nil && r.err == nil {
			r.err = r.world.call(test, uintptr(unsafe.Pointer(&r.handle)), uintptr(unsafe.Pointer(&r.done)), r.world.noStatus)
		}
		switch waited := time.Since(began); {
		case r.done != 0:
			return r.err
		case waited > nextLook && left && *r.partner < 0:
			return errors.New("every other rank has reached the end of its script")
		case waited > nextLook && left: // what it sent earlier has had time to arrive
			return fmt.Errorf("rank %d has reached the end of its script", *r.partner)
		case waited > nextLook:
			nextLook, left = waited+patience, r.partner != nil && r.world.haveLeft(*r.partner)
		case waited > 100*time.Millisecond:
			time.Sleep(50 * time.Microsecond)
			r.err = cmp.Or(r.err, r.world.interrupted())
		case waited > 20*time.Microsecond:
			runtime.Gosched() // a rank is often bound to one core
			dl.Yield()
		}
	}
	return r.err
}

func (w *World) comm(bulk bool) uintptr {
	if bulk {
		return w.bulk
	}
	return w.world
}

func (w *World) bytes() uintptr { return w.datatypes[reflect.Uint8] }

// Send is MPI_Isend. What is sent in bulk is received only in bulk.
func (w *World) Send(data []byte, to, tag int, bulk bool) *Request {
	return w.start(isend, [2][]byte{data}, address(data), uintptr(len(data)), w.bytes(), uintptr(to), uintptr(tag), w.comm(bulk)).with(to)
}

// Recv is MPI_Irecv, from any rank if from is negative.
func (w *World) Recv(room []byte, from, tag int, bulk bool) *Request {
	receive := func(source int) *Request {
		return w.start(irecv, [2][]byte{room}, address(room), uintptr(len(room)), w.bytes(), uintptr(source), uintptr(tag), w.comm(bulk))
	}
	if from >= 0 {
		w.matching.Lock()
		defer w.matching.Unlock()
		return receive(from).with(from)
	}
	// MPICH 5.0 can lose a message to a receive from any source, if one comes from this machine and one from
	// another at the same moment. So the receive is started only once a message is there, and names its sender.
	r := (&Request{world: w}).with(from)
	r.tryToStart = func() {
		w.matching.Lock()
		defer w.matching.Unlock()
		arrived, status := new(int32), new([16]int32) // larger than an MPI_Status
		r.err = w.call(iprobe, w.anySource, uintptr(tag), w.comm(bulk), uintptr(unsafe.Pointer(arrived)), uintptr(unsafe.Pointer(status)))
		if r.err == nil && *arrived != 0 {
			*r = *receive(int(status[w.sourceField])).with(from)
		}
	}
	return r
}

// Bcast is MPI_Bcast.
func (w *World) Bcast(data []byte, root int) error {
	return w.start(ibcast, [2][]byte{data}, address(data), uintptr(len(data)), w.bytes(), uintptr(root), w.world).Wait()
}

// Gather is MPI_Gather. Only the root needs all.
func (w *World) Gather(all, part []byte, root int) error {
	n := uintptr(len(part))
	return w.start(igather, [2][]byte{all, part}, address(part), n, w.bytes(), address(all), n, w.bytes(), uintptr(root), w.world).Wait()
}

// Scatter is MPI_Scatter. Only the root needs all.
func (w *World) Scatter(part, all []byte, root int) error {
	n := uintptr(len(part))
	return w.start(iscatter, [2][]byte{all, part}, address(all), n, w.bytes(), address(part), n, w.bytes(), uintptr(root), w.world).Wait()
}
