package worker

import (
	"encoding/binary"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/gpush/gpush/driver"
)

// The front end holds a descriptor for each slab of the worker's device memory,
// which is what keeps that memory when the worker dies. On their own socket, the
// worker sends a slab's addresses, with a descriptor to keep it or without one to drop
// it, and the front end answers with a byte that is 1 for success.

const extentBytes = 16

func encodeExtent(e driver.Extent) []byte {
	return binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, uint64(e.Base)), uint64(e.Size))
}

func decodeExtent(b []byte) driver.Extent {
	return driver.Extent{Base: uintptr(binary.NativeEndian.Uint64(b)), Size: int(binary.NativeEndian.Uint64(b[8:]))}
}

// snapshotExtent is what a snapshot is kept under. No slab is empty.
func snapshotExtent(number uint64) driver.Extent { return driver.Extent{Base: uintptr(number)} }

// A vault is the front end's side.
type vault struct {
	mu    sync.Mutex
	files map[driver.Extent]*os.File
}

func (v *vault) serve(conn *net.UnixConn) {
	defer conn.Close()
	for message, control := make([]byte, extentBytes), make([]byte, syscall.CmsgSpace(4)); ; {
		n, controlSize, flags, _, err := conn.ReadMsgUnix(message, control)
		if err != nil || n != len(message) {
			return
		}
		id, answer := decodeExtent(message), byte(1)
		if file := receivedFile(control[:controlSize]); file != nil {
			v.drop(id)
			v.mu.Lock()
			v.files[id] = file
			v.mu.Unlock()
		} else if flags&syscall.MSG_CTRUNC != 0 { // this process is out of descriptors
			answer = 0
		} else {
			v.drop(id)
		}
		if _, err := conn.Write([]byte{answer}); err != nil {
			return
		}
	}
}

func receivedFile(control []byte) *os.File {
	messages, _ := syscall.ParseSocketControlMessage(control)
	for _, message := range messages {
		if fds, _ := syscall.ParseUnixRights(&message); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "kept")
		}
	}
	return nil
}

func (v *vault) drop(id driver.Extent) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if file := v.files[id]; file != nil {
		_ = file.Close() // nothing was written through it
		delete(v.files, id)
	}
}

func (v *vault) contents() (ids []driver.Extent, files []*os.File) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, file := range v.files {
		ids, files = append(ids, id), append(files, file)
	}
	return ids, files
}

// A keeper is the worker's side. It implements driver.Keeper.
type keeper struct {
	mu        sync.Mutex
	conn      *net.UnixConn
	inherited map[driver.Extent]*os.File
}

func (k *keeper) tell(id driver.Extent, control []byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	answer := []byte{0}
	if _, _, err := k.conn.WriteMsgUnix(encodeExtent(id), control, nil); err == nil {
		_, _ = k.conn.Read(answer) // without a front end, nothing is kept
	}
	return answer[0] == 1
}

func (k *keeper) Keep(id driver.Extent, file *os.File) bool {
	return k.tell(id, syscall.UnixRights(int(file.Fd())))
}

func (k *keeper) Inherited() []driver.Extent {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Keys(k.inherited))
}

func (k *keeper) Drop(id driver.Extent) { k.tell(id, nil) }

func (k *keeper) Inherit(id driver.Extent) *os.File {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer delete(k.inherited, id)
	return k.inherited[id]
}

// dropUnclaimed lets go of what no variable needed.
func (k *keeper) dropUnclaimed() {
	for _, id := range k.Inherited() {
		_ = k.Inherit(id).Close() // nothing was written through it
		k.Drop(id)
	}
}
