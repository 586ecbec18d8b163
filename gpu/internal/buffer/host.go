package buffer

import (
	"reflect"
	"runtime"
	"unsafe"

	"github.com/pbnjay/memory"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/device"
)

//go:linkname mallocgc runtime.mallocgc
func mallocgc(size uintptr, typ unsafe.Pointer, needsZero bool) unsafe.Pointer

var hostMemory = int(memory.TotalMemory())

// AllocateHost returns memory for plain data that is about to be overwritten. Zeroing it would take longer than the copy.
func AllocateHost(bytes int) unsafe.Pointer {
	if bytes > hostMemory {
		device.Fail("Host", "%w: the buffer has %s and this machine %s; copy a Slice of it", device.ErrOutOfMemory, device.Size(bytes), device.Size(hostMemory))
	}
	data := mallocgc(uintptr(max(bytes+7, 16)&^7), nil, false)
	adviseHugePages(unsafe.Slice((*byte)(data), bytes))
	return data
}

// Pieces is how many pieces of a size it takes to hold n.
func Pieces(n, size int) int { return (n + size - 1) / size }

// pieceSize is how much of a buffer is on the host at a time.
const pieceSize = 64 << 20

// InPieces calls visit with each piece of a, and host memory of its size.
func (a *Array) InPieces(visit func(piece *Array, host []byte) error) error {
	step := min(max(1, pieceSize/a.Element.Size), a.N)
	host := unsafe.Slice((*byte)(AllocateHost(step*a.Element.Size)), step*a.Element.Size)
	for low := 0; low < a.N; low += step {
		piece := a.View(low, min(low+step, a.N))
		if err := visit(piece, host[:piece.Bytes()]); err != nil {
			return err
		}
	}
	return nil
}

// A multiple of every page size. Go gives an object this large pages of its own.
const pinUnit = 64 << 10

// Pinned is gpu.Pinned. The memory is Go's, so a subslice keeps it alive like any other.
func Pinned(t reflect.Type, n int) unsafe.Pointer {
	const op = "gpu.Pinned"
	elem, d := ElementOf(op, t), device.Current(op)
	bytes := Count(op, []int{n}, elem.Size) * elem.Size
	if bytes > hostMemory/4*3 {
		device.Fail(op, "%w: %s asked for, and the limit is three quarters of this machine's %s", device.ErrOutOfMemory, device.Size(bytes), device.Size(hostMemory))
	}
	host := make([]byte, max(1, Pieces(bytes, pinUnit))*pinUnit)
	if streamer, ok := d.Driver.(driver.Streamer); ok {
		adviseHugePages(host)
		d.Lock()
		defer d.Unlock()
		unpin, err := streamer.Pin(host)
		device.Must(op, d.Check(err))
		// Unlike a cleanup, a finalizer keeps the memory from being reused until it is unpinned.
		runtime.SetFinalizer(&host[0], func(first *byte) {
			go func() {
				d.Release(unpin)
				runtime.KeepAlive(first)
			}()
		})
	}
	return unsafe.Pointer(&host[0])
}
