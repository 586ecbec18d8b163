package core

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// A Kernel is a kernel that a device has loaded, in any language.
type Kernel struct {
	name       string
	device     *Device
	function   driver.Function
	attributes driver.Attributes
	params     []param        // as the caller passes them
	module     *Module        // of one written in C
	ir         *kernel.Kernel // of one written in Go
	captures   []capture
	values     [][]byte // room for each argument that is passed by value

	// Of one written in C:
	outdated        string  // the place of a later version that did not compile
	together, plain *Kernel // the same kernel for a cooperative launch, and the way back
}

// A param is one parameter of a kernel: of a C kernel unless it has a Go type.
type param struct {
	driver.Param
	elem   *element // the Go type of the value, or of a slice's elements
	isFunc bool     // compiled in, so not passed

	verdicts map[*element]string // of mismatch
}

// A capture is a variable that a function literal reads, passed after the arguments.
type capture struct {
	kernel.Capture
	from int // which of the launch's functions has it
}

const maxFunctions = 4

// A kernelKey is all that a kernel written in Go is compiled for.
type kernelKey struct {
	builtin   string
	elem      *element
	sources   string
	functions [maxFunctions]any // the kernel unless it is built in, then the arguments that are functions
	shared    uint64            // the arguments that are shared memory
}

// A request is a kernel written in Go, about to be launched.
type request struct {
	key       kernelKey
	functions [maxFunctions]reflect.Value
	n         int
}

func (r *request) add(op string, program Program, fn reflect.Value) {
	if fn.IsNil() {
		fail(op, "the function is nil")
	} else if r.n == maxFunctions {
		fail(op, "a kernel can take at most %d functions", maxFunctions-1)
	}
	if r.functions[r.n], r.key.functions[r.n] = fn, program.Identify(fn); r.key.functions[r.n] == nil {
		_, err := program.Source(fn)
		must(op, err)
	}
	r.n++
}

// The cache is emptied when it is this large, since every cell's function literals are new ones.
const maxKernels = 256

func (d *Device) cached(key *kernelKey) *Kernel {
	if version := d.context.program.Version(); version != d.version || len(d.kernels) > maxKernels {
		for key := range d.kernels {
			if key.functions[0] != nil {
				delete(d.kernels, key)
			}
		}
		d.version = version
	}
	return d.kernels[*key]
}

// goKernel returns the kernel that fn is, for these arguments. d's lock is held.
func (d *Device) goKernel(op string, r *request, fn reflect.Value, args []any) *Kernel {
	program := d.context.program
	r.add(op, program, fn)
	for i, arg := range args {
		if _, ok := arg.(SharedMemory); ok && i < 64 {
			r.key.shared |= 1 << i
		} else if v := reflect.ValueOf(arg); v.Kind() == reflect.Func {
			r.add(op, program, v)
		}
	}
	if k := d.cached(&r.key); k != nil {
		return k
	}
	t := fn.Type()
	if t.NumIn() == 0 || t.In(0).String() != "gpu.Thread" {
		fail(op, "a %v is not a kernel: a kernel's first parameter is a gpu.Thread", t)
	}
	source, err := program.Source(fn)
	must(op, err)
	k := &Kernel{name: source.Name()}
	for i, name := range source.ParamNames()[1:] {
		k.params = append(k.params, goParam(name, t.In(i+1)))
	}
	k.checkCount(op, len(args))
	spec, sources := kernel.Spec{Func: source, Statics: map[int]kernel.Static{}}, []*kernel.Func{source}
	for i, p := range k.params {
		static := kernel.Static{Shared: r.key.shared>>i&1 != 0}
		if given := reflect.TypeOf(args[i]); p.isFunc != (given != nil && given.Kind() == reflect.Func) || p.isFunc && given.String() != t.In(i+1).String() && !given.ConvertibleTo(t.In(i+1)) {
			k.reject(op, &p, args[i], "")
		} else if p.isFunc {
			static.Func, err = program.Source(reflect.ValueOf(args[i]))
			must(op, err)
			sources = append(sources, static.Func)
		}
		spec.Statics[i] = static
	}
	return d.load(op, r, k, spec, sources)
}

func goParam(name string, t reflect.Type) param {
	p := param{Param: driver.Param{Name: name, C: strings.ReplaceAll(t.String(), "main.", "")}, isFunc: t.Kind() == reflect.Func}
	if p.Pointer = t.Kind() == reflect.Slice; p.Pointer {
		t = t.Elem()
	}
	p.elem = plainType(t)
	return p
}

// load compiles spec into k. sources are those of r's functions.
func (d *Device) load(op string, r *request, k *Kernel, spec kernel.Spec, sources []*kernel.Func) *Kernel {
	var err error
	k.ir, err = d.context.program.Compile(spec)
	must(op, err)
	if r.key.builtin != "" {
		k.ir.Name, k.ir.Trusted = op, strings.HasSuffix(r.key.builtin, "Tiles")
	}
	k.device = d
	k.function, err = d.driver.Load(k.ir)
	must(op, d.check(err))
	k.attributes = k.function.Attributes()
	for _, p := range k.ir.Params {
		if p.Capture != nil {
			k.captures = append(k.captures, capture{*p.Capture, slices.Index(sources, p.Capture.In)})
		}
	}
	d.kernels[r.key] = k
	return k
}

// Signature is the kernel's name and parameters.
func (k *Kernel) Signature() string {
	params := make([]string, len(k.params))
	for i, p := range k.params {
		if params[i] = p.C + " " + p.Name; p.elem != nil || p.isFunc {
			params[i] = p.Name + " " + p.C
		} else if strings.HasPrefix(p.Name, "parameter ") {
			params[i] = p.C
		}
	}
	return k.name + "(" + strings.Join(params, ", ") + ")"
}

func (k *Kernel) String() string {
	return fmt.Sprintf("kernel %s on %s", k.Signature(), k.device.info.Name())
}

// Attributes is what the kernel needs of its device.
func (k *Kernel) Attributes() driver.Attributes { return k.attributes }

// C returns a kernel written in Go as the C that its device gets, or as CUDA C on the cpu device.
func (k *Kernel) C() (string, error) {
	if k.ir == nil {
		return "", fmt.Errorf("%s is already written in C", k.name)
	}
	dialect := kernel.CUDA
	if k.device.info.Backend == "opencl" {
		dialect = kernel.OpenCL
	}
	program, err := kernel.Print(k.ir, dialect)
	return program.Source, err
}

// Inspect loads a kernel without launching it. The slices of one written in Go are taken to be buffers.
func Inspect(k any) *Kernel {
	const op = ""
	if loaded, ok := k.(*Kernel); ok {
		return loaded
	}
	fn, d := reflect.ValueOf(k), current(op)
	if fn.Kind() != reflect.Func {
		fail(op, "a %T is not a kernel", k)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.goKernel(op, &request{}, fn, make([]any, max(0, fn.Type().NumIn()-1)))
}
