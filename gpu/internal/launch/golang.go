package launch

import (
	"reflect"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/internal/program"
)

// This file finds the code of kernels written in Go.

const maxFunctions = 4

// A kernelKey is all that a kernel written in Go is compiled for.
type kernelKey struct {
	builtIn   builtInKey
	functions [maxFunctions]any // the kernel unless it is built in, then the arguments that are the user's functions
	shared    uint64            // the arguments that are shared memory
}

// A request is a kernel written in Go, about to be launched.
type request struct {
	key       kernelKey
	functions [maxFunctions]reflect.Value
	n         int
}

func (r *request) add(op string, p program.Program, fn reflect.Value) {
	if fn.IsNil() {
		device.Fail(op, "the function is nil")
	} else if r.n == maxFunctions {
		device.Fail(op, "a kernel can take at most %d functions", maxFunctions-1)
	}
	id, err := p.Identify(fn)
	device.Must(op, err)
	r.functions[r.n], r.key.functions[r.n] = fn, id
	r.n++
}

// A cache is the kernels that a device has loaded.
type cache struct {
	kernels map[kernelKey]*Kernel
	version int64 // of the program, when it was filled
}

// The user's kernels are dropped when there are this many, since every cell's function literals are new ones.
const maxKernels = 256

func cacheOf(d *device.Device) map[kernelKey]*Kernel {
	c := device.Local[cache](d)
	if c.kernels == nil {
		c.kernels = map[kernelKey]*Kernel{}
	}
	if version := d.Context.Program.Version(); version != c.version || len(c.kernels) > maxKernels {
		for key := range c.kernels {
			if key.functions[0] != nil {
				delete(c.kernels, key)
			}
		}
		c.version = version
	}
	return c.kernels
}

// goKernel returns the kernel that fn is, for these arguments. d's lock is held.
func goKernel(op string, d *device.Device, r *request, fn reflect.Value, args []any) *Kernel {
	p := d.Context.Program
	r.add(op, p, fn)
	for i, arg := range args {
		if _, ok := arg.(buffer.SharedMemory); ok && i < 64 {
			r.key.shared |= 1 << i
		} else if v := reflect.ValueOf(arg); v.Kind() == reflect.Func {
			r.add(op, p, v)
		}
	}
	kernels := cacheOf(d)
	if k := kernels[r.key]; k != nil {
		return k
	}
	k := declaredKernel(op, p, fn, args)
	code, err := p.Kernel(fn, slices.Clone(r.functions[1:r.n])) // a copy, or every launch's request would be on the heap
	device.Must(op, err)
	// The arguments are numbered with the functions among them, and the kernel's parameters without.
	passed := k.passed()
	for i, at := range passed {
		if param := &code.Params[i]; param.Kind == kernel.Buffer && r.key.shared>>at&1 != 0 {
			param.Kind = kernel.SharedMemory
		}
	}
	device.Must(op, code.Resolve())
	k.load(op, d, code)
	kernels[r.key] = k
	return k
}

// declaredKernel returns a kernel with fn's name and parameters, once the functions among args are known to fit those.
func declaredKernel(op string, p program.Program, fn reflect.Value, args []any) *Kernel {
	t := fn.Type()
	if t.NumIn() == 0 || t.In(0).String() != "gpu.Thread" {
		device.Fail(op, "a %v is not a kernel: a kernel's first parameter is a gpu.Thread", t)
	}
	name, paramNames, err := p.KernelNames(fn)
	device.Must(op, err)
	k := &Kernel{name: name}
	for i, name := range paramNames {
		k.params = append(k.params, goParam(name, t.In(i+1)))
	}
	k.checkCount(op, len(args))
	for i := range k.params {
		given, wanted := reflect.TypeOf(args[i]), t.In(i+1)
		isFunc := given != nil && given.Kind() == reflect.Func
		if isFunc != k.params[i].isFunc || isFunc && given.String() != wanted.String() && !given.ConvertibleTo(wanted) {
			k.reject(op, &k.params[i], args[i], "")
		}
	}
	return k
}

func goParam(name string, t reflect.Type) param {
	p := param{Param: driver.Param{Name: name, C: buffer.TypeName(t)}, isFunc: t.Kind() == reflect.Func}
	if p.Pointer = t.Kind() == reflect.Slice; p.Pointer {
		t = t.Elem()
	}
	p.elem = buffer.PlainType(t)
	return p
}

// passed lists the indexes of k's parameters that are not functions.
func (k *Kernel) passed() (indexes []int) {
	for i, p := range k.params {
		if !p.isFunc {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// load puts code, which has been linked, on d as k.
func (k *Kernel) load(op string, d *device.Device, code *program.Code) {
	function, err := d.Driver.Load(code.Func)
	device.Must(op, d.Check(err))
	k.device, k.function, k.attributes, k.captures, k.next = d, function, function.Attributes(), code.Captures, device.Local[preparation](d)
	written := kernel.Written(code.Func)
	for i, at := range k.passed() {
		k.params[at].isReadOnly = !written[i]
	}
}
