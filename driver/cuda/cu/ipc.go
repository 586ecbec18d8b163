package cu

import (
	"encoding/binary"
	"runtime"
	"unsafe"
)

type (
	// IpcMemHandle is a CUipcMemHandle.
	IpcMemHandle [64]byte
	// IpcEventHandle is a CUipcEventHandle.
	IpcEventHandle [64]byte
)

var (
	ipcGetMemHandle    = bind("cuIpcGetMemHandle")
	ipcOpenMemHandle   = bind("cuIpcOpenMemHandle_v2")
	ipcCloseMemHandle  = bind("cuIpcCloseMemHandle")
	ipcGetEventHandle  = bind("cuIpcGetEventHandle")
	ipcOpenEventHandle = bind("cuIpcOpenEventHandle")
)

// IpcGetMemHandle is cuIpcGetMemHandle. It names a whole allocation of MemAlloc; the memory of gpu's own buffers has none.
func IpcGetMemHandle(p DevicePtr) (IpcMemHandle, error) {
	return get[IpcMemHandle](ipcGetMemHandle, uintptr(p))
}

// IpcOpenMemHandle is cuIpcOpenMemHandle.
func IpcOpenMemHandle(h IpcMemHandle, flags uint) (DevicePtr, error) {
	return open[DevicePtr](ipcOpenMemHandle, h, flags)
}

// IpcCloseMemHandle is cuIpcCloseMemHandle.
func IpcCloseMemHandle(p DevicePtr) error { return ipcCloseMemHandle.call(uintptr(p)) }

// IpcGetEventHandle is cuIpcGetEventHandle, of an event made with EventInterprocess|EventDisableTiming.
func IpcGetEventHandle(e Event) (IpcEventHandle, error) {
	return get[IpcEventHandle](ipcGetEventHandle, uintptr(e))
}

// IpcOpenEventHandle is cuIpcOpenEventHandle.
func IpcOpenEventHandle(h IpcEventHandle) (Event, error) {
	return open[Event](ipcOpenEventHandle, h, 0)
}

// open passes a handle by value. For a struct this large, arm64 passes its address,
// and amd64 puts it on the stack, after the six arguments that go in registers.
func open[T any](f *function, handle [64]byte, flags uint) (result T, err error) {
	if runtime.GOARCH == "arm64" {
		err = f.get(unsafe.Pointer(&result), uintptr(unsafe.Pointer(&handle)), uintptr(flags))
		return result, err
	}
	args := []uintptr{uintptr(flags), 0, 0, 0, 0}
	for i := 0; i < len(handle); i += 8 {
		args = append(args, uintptr(binary.NativeEndian.Uint64(handle[i:])))
	}
	return get[T](f, args...)
}
