// Package dl loads C libraries on demand and calls them, without cgo.
package dl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Library is loaded when one of its functions is first called.
type Library struct {
	handle func() (uintptr, error)
}

// Lazy returns the first library among those that paths lists. missing is the error if none loads, to which the loader's reason is added.
func Lazy(missing string, paths func() []string) *Library {
	return lazy(missing, paths, purego.RTLD_LOCAL)
}

// LazyGlobal is Lazy for a library whose plug-ins need its symbols.
func LazyGlobal(missing string, paths func() []string) *Library {
	return lazy(missing, paths, purego.RTLD_GLOBAL)
}

func lazy(missing string, paths func() []string, scope int) *Library {
	return &Library{sync.OnceValues(func() (uintptr, error) {
		runtime.LockOSThread() // the loader keeps its last error for each thread
		defer runtime.UnlockOSThread()
		var reasons []string
		for _, path := range paths() {
			handle, err := purego.Dlopen(path, purego.RTLD_NOW|scope)
			if err == nil {
				return handle, nil
			}
			reasons = append(reasons, err.Error())
		}
		return 0, fmt.Errorf("%s (%s)", missing, strings.Join(reasons, "; "))
	})}
}

// Load loads l now.
func (l *Library) Load() error {
	_, err := l.handle()
	return err
}

// ErrMissingSymbol is a library's lack of a function.
var ErrMissingSymbol = errors.New("the installed library is too old")

// Symbol returns the address of a function or a variable.
func (l *Library) Symbol(name string) (uintptr, error) {
	handle, err := l.handle()
	if err != nil {
		return 0, err
	}
	address, err := purego.Dlsym(handle, name)
	if err != nil {
		return 0, fmt.Errorf("%w to have %s", ErrMissingSymbol, name)
	}
	return address, nil
}

// A Func is a C function whose arguments and result are integers or pointers.
type Func struct {
	Library *Library
	Name    string
	address atomic.Uintptr
}

// Call calls f. A pointer converted to uintptr in the argument list stays valid for the call.
//
//go:uintptrescapes
func (f *Func) Call(args ...uintptr) (uintptr, error) {
	address := f.address.Load()
	if address == 0 {
		var err error
		if address, err = f.Library.Symbol(f.Name); err != nil {
			return 0, err
		}
		f.address.Store(address)
	}
	result, _, _ := purego.SyscallN(address, args...)
	return result, nil
}

// CString returns s with a NUL after it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString copies the C string at p.
func GoString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// Pointer returns an address that C gave as a pointer.
func Pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

var libc = Lazy("no C library", func() []string {
	if runtime.GOOS == "darwin" {
		return []string{"/usr/lib/libSystem.B.dylib"}
	}
	return []string{"libc.so.6"}
})

// Exit is C's exit, which runs the hooks that libraries have registered. Without the C library it returns.
func Exit(status int) { _, _ = (&Func{Library: libc, Name: "exit"}).Call(uintptr(status)) }

var fflush, sigaction = Func{Library: libc, Name: "fflush"}, Func{Library: libc, Name: "sigaction"}

var mallopt = Func{Library: libc, Name: "mallopt"}

// KeepHeap has C's allocator keep up to 64 MiB that is freed. Otherwise a compiler faults the same pages in at every run.
var KeepHeap = sync.OnceFunc(func() {
	const trimThreshold, topPad, mmapThreshold = ^uintptr(0), ^uintptr(1), ^uintptr(2) // -1, -2 and -3 in glibc
	for option, bytes := range map[uintptr]uintptr{trimThreshold: 64 << 20, topPad: 16 << 20, mmapThreshold: 16 << 20} {
		_, _ = mallopt.Call(option, bytes) // another C library does as it likes
	}
})

var schedYield = Func{Library: libc, Name: "sched_yield"}

// Yield lets another process have this thread's core.
func Yield() { _, _ = schedYield.Call() } // without the C library it does nothing

// FlushC writes out what C's streams have buffered, such as a kernel's printf output.
func FlushC() { _, _ = fflush.Call(0) } // without the C library there is nothing to flush

// KeepSignals runs f, and then undoes the signal handlers that C code installed
// meanwhile. LLVM, inside PoCL, takes the signals that the Go runtime depends on.
func KeepSignals(f func()) {
	signals := []syscall.Signal{
		syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGINT,
		syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGUSR1, syscall.SIGUSR2,
	}
	saved := make([][32]uint64, len(signals)) // each larger than a struct sigaction
	for i, signal := range signals {
		_, _ = sigaction.Call(uintptr(signal), 0, uintptr(unsafe.Pointer(&saved[i])))
	}
	f()
	for i, signal := range signals {
		_, _ = sigaction.Call(uintptr(signal), uintptr(unsafe.Pointer(&saved[i])), 0)
	}
}
