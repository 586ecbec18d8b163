package worker

import (
	"encoding/binary"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
)

// The front end holds a descriptor for each slab of the worker's device memory,
// which is what keeps that memory when the worker dies. On their own socket, the
// worker sends a slab's number, with a descriptor to keep it or without one to drop
// it, and the front end answers with a byte that is 1 for success.

// A vault is the front end's side.
type vault struct {
	mu    sync.Mutex
	files map[uint64]*os.File
}

func (v *vault) serve(conn *net.UnixConn) {
	defer conn.Close()
	for number, control := make([]byte, 8), make([]byte, syscall.CmsgSpace(4)); ; {
		n, controlSize, flags, _, err := conn.ReadMsgUnix(number, control)
		if err != nil || n != len(number) {
			return
		}
		id, answer := binary.NativeEndian.Uint64(number), byte(1)
		if file := receivedFile(control[:controlSize]); file != nil {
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

func (v *vault) drop(id uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if file := v.files[id]; file != nil {
		_ = file.Close() // nothing was written through it
		delete(v.files, id)
	}
}

func (v *vault) contents() (ids []uint64, files []*os.File) {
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
	inherited map[uint64]*os.File
}

func (k *keeper) tell(id uint64, control []byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	answer := []byte{0}
	if _, _, err := k.conn.WriteMsgUnix(binary.NativeEndian.AppendUint64(nil, id), control, nil); err == nil {
		_, _ = k.conn.Read(answer) // without a front end, nothing is kept
	}
	return answer[0] == 1
}

func (k *keeper) Keep(file *os.File) uint64 {
	if id := rand.Uint64() | 1; k.tell(id, syscall.UnixRights(int(file.Fd()))) {
		return id
	}
	return 0
}

func (k *keeper) Drop(id uint64) { k.tell(id, nil) }

func (k *keeper) Inherit(id uint64) *os.File {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer delete(k.inherited, id)
	return k.inherited[id]
}

// dropUnclaimed lets go of what no variable needed.
func (k *keeper) dropUnclaimed() {
	for id := range k.inherited {
		_ = k.Inherit(id).Close() // nothing was written through it
		k.Drop(id)
	}
}
