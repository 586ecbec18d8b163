package cu

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// NVRTC is the run-time compiler. It needs no GPU.
type NVRTC struct {
	library  *dl.Library
	builtins *dl.Library
}

// OpenNVRTC returns the compiler at path, which is loaded when it is first used.
func OpenNVRTC(path string) *NVRTC {
	return &NVRTC{
		library: dl.Lazy("NVRTC does not load", func() []string { return []string{path} }),
		// NVRTC looks for this by name, and finds it only on the loader's path or if it is already loaded.
		builtins: dl.Lazy("", func() []string {
			paths, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "libnvrtc-builtins.so.*"))
			return paths
		}),
	}
}

// A CompilationError is source that NVRTC rejects.
type CompilationError struct{ Log string }

func (e *CompilationError) Error() string { return e.Log }

//go:uintptrescapes
func (n *NVRTC) call(name string, args ...uintptr) error {
	result, err := (&dl.Func{Library: n.library, Name: name}).Call(args...)
	if err != nil || int32(result) == 0 {
		return err
	}
	text, err := (&dl.Func{Library: n.library, Name: "nvrtcGetErrorString"}).Call(result)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: %s", name, dl.GoString((*byte)(dl.Pointer(text))))
}

// Compiled is what NVRTC produced.
type Compiled struct {
	CUBIN   []byte
	PTX     string
	Log     string
	Lowered map[string]string // the mangled name of each name expression
}

// Compile compiles source. Each of names is an expression such as "&f<float>", which is instantiated.
func (n *NVRTC) Compile(source, file string, options, names []string) (c Compiled, err error) {
	_ = n.builtins.Load() // if it is needed, NVRTC says so
	program := new(uintptr)
	err = n.call("nvrtcCreateProgram", uintptr(unsafe.Pointer(program)),
		uintptr(unsafe.Pointer(dl.CString(source))), uintptr(unsafe.Pointer(dl.CString(file))), 0, 0, 0)
	if err != nil {
		return c, err
	}
	defer func() {
		if failure := n.call("nvrtcDestroyProgram", uintptr(unsafe.Pointer(program))); err == nil {
			err = failure
		}
	}()
	for _, name := range names {
		if err := n.call("nvrtcAddNameExpression", *program, uintptr(unsafe.Pointer(dl.CString(name)))); err != nil {
			return c, err
		}
	}
	pointers := make([]*byte, len(options)+1)
	for i, option := range options {
		pointers[i] = dl.CString(option)
	}
	failure := n.call("nvrtcCompileProgram", *program, uintptr(len(options)), uintptr(unsafe.Pointer(&pointers[0])))
	runtime.KeepAlive(pointers)
	log, err := n.fetch(*program, "nvrtcGetProgramLog")
	if c.Log = dl.GoString(&log[0]); err != nil {
		return c, err
	} else if failure != nil && c.Log != "" {
		return c, &CompilationError{c.Log}
	} else if failure != nil {
		return c, failure
	}
	c.Lowered = map[string]string{}
	for _, name := range names {
		lowered := new(uintptr)
		if err := n.call("nvrtcGetLoweredName", *program, uintptr(unsafe.Pointer(dl.CString(name))), uintptr(unsafe.Pointer(lowered))); err != nil {
			return c, err
		}
		c.Lowered[name] = dl.GoString((*byte)(dl.Pointer(*lowered)))
	}
	ptx, err := n.fetch(*program, "nvrtcGetPTX")
	if err != nil {
		return c, err
	}
	c.PTX = dl.GoString(&ptx[0])
	c.CUBIN, err = n.fetch(*program, "nvrtcGetCUBIN")
	c.CUBIN = slices.Clip(c.CUBIN[:len(c.CUBIN)-1])
	return c, err
}

// fetch returns one of a program's outputs, with an extra NUL.
func (n *NVRTC) fetch(program uintptr, getter string) ([]byte, error) {
	size := new(int)
	if err := n.call(getter+"Size", program, uintptr(unsafe.Pointer(size))); err != nil {
		return []byte{0}, err
	}
	data := make([]byte, *size+1)
	return data, n.call(getter, program, uintptr(unsafe.Pointer(&data[0])))
}
