package job

import (
	"errors"
	"reflect"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// A rank that is done, and has waited a while for the others, sends each an empty message.
// One that is waiting for it can then fail instead of hanging.
const (
	// FarewellTag is taken, in bulk.
	FarewellTag = 32767
	patience    = time.Second
)

var iprobe = bind("Iprobe")

// Leave runs meet, which waits for every rank, and then finalizes MPI.
func (w *World) Leave(meet func()) error {
	rank, size := Place()
	said, errs := make([]byte, size), make(chan error, 1)
	timer := time.AfterFunc(patience, func() {
		var err error
		for other := 0; other < size && err == nil; other++ {
			if other != rank {
				err = w.Send(nil, other, FarewellTag, true).Wait()
			}
		}
		errs <- err
	})
	defer timer.Stop()
	var err error
	if meet(); !timer.Stop() {
		said[rank], err = 1, <-errs
	}
	err = errors.Join(err, w.Allreduce(said, reflect.TypeFor[byte](), Max))
	for other := 0; other < size && err == nil; other++ {
		if other != rank && said[other] != 0 {
			err = w.Recv(nil, other, FarewellTag, true).Wait()
		}
	}
	err = errors.Join(err, w.call(finalize))
	finalized.Store(err == nil)
	return err
}

var finalized atomic.Bool

// ExitIfFinalized ends a process that is done with MPI as a C program would. MPICH 4.2 and later tell
// the launcher of MPI_Finalize from an exit hook, which Go does not run; the launcher then kills the other ranks.
func ExitIfFinalized() {
	if finalized.Load() {
		dl.Exit(0)
	}
}

// haveLeft reports whether a rank has said farewell, or if it is negative, every other.
func (w *World) haveLeft(partner int) bool {
	rank, size := Place()
	first, last := partner, partner
	if partner < 0 {
		first, last = 0, size-1
	}
	for other := first; other <= last; other++ {
		var arrived int32
		if other != rank && (w.call(iprobe, uintptr(other), FarewellTag, w.bulk, uintptr(unsafe.Pointer(&arrived)), w.noStatus) != nil || arrived == 0) {
			return false
		}
	}
	return true
}
