package opencl

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/opencl/cl"
)

// build leaves caching to the driver: NVIDIA's and PoCL each keep what they compiled on disk.
func (d *device) build(source, options string) (cl.Program, error) {
	program, err := cl.CreateProgramWithSource(d.context, source)
	if err != nil {
		return 0, err
	}
	if err = cl.BuildProgram(program, options); err == nil {
		return program, nil
	}
	if rejected, ok := errors.AsType[*cl.LogError](err); ok {
		err = &driver.CompileError{Log: rejected.Log}
	} else if errors.Is(err, cl.InvalidBuildOptions) {
		err = fmt.Errorf("the compiler does not take these options: %s", options)
	}
	return 0, errors.Join(err, cl.ReleaseProgram(program))
}

func (d *device) buildGenerated(p kernel.Program) (driver.Function, error) {
	if p.Float64 && !slices.Contains(d.extensions, "cl_khr_fp64") {
		return nil, fmt.Errorf("%s (%s) has no float64: use float32", d.info.Name(), d.info.Model)
	}
	if p.Atomics64 && !slices.Contains(d.extensions, "cl_khr_int64_base_atomics") {
		return nil, fmt.Errorf("%s (%s) has no 64-bit atomics: use 32-bit elements", d.info.Name(), d.info.Model)
	}
	options := "-w"
	if d.exact {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	program, err := d.build(p.Source, options)
	if err != nil {
		return nil, err
	}
	f, err := d.function(program, p.Entry)
	if err != nil {
		return nil, err
	}
	if !d.info.GPU { // a block's variables are all on one thread's stack, which is usually 8 MiB
		f.attributes.MaxThreads = max(1, min(f.attributes.MaxThreads, 3<<20/max(1, p.Private)))
		f.attributes.SafeThreads = min(f.attributes.SafeThreads, f.attributes.MaxThreads)
	}
	return f, nil
}

type module struct {
	device  *device
	source  string
	options string
	program cl.Program
	names   []string
	kernels []cl.Kernel
}

func (d *device) Compile(s driver.Source) (driver.Module, error) {
	dirs, options := s.IncludeDirs()
	included, complete := driver.Includes(s.Text, dirs)
	if !complete {
		included = append(included, time.Now().String())
	}
	for _, dir := range dirs {
		options = append(options, "-I", dir)
	}
	for i, option := range options {
		if strings.Contains(option, " ") {
			options[i] = `"` + option + `"`
		}
	}
	// A driver's cache may not notice that an included file changed, so the source says what they held.
	m := &module{device: d, options: strings.Join(append(options, "-cl-kernel-arg-info"), " ")}
	m.source = fmt.Sprintf("#define GPUSH_INCLUDES_%x\n%s%s\n", sha256.Sum256(fmt.Appendf(nil, "%q", included)), s.LineDirective(), s.Text)
	var err error
	if m.program, err = d.build(m.source, m.options); err != nil {
		if rejected, ok := errors.AsType[*driver.CompileError](err); ok {
			rejected.Log = placeLog(rejected.Log, s)
			if strings.HasPrefix(rejected.Log, "Invalid build option") { // which PoCL gives no place
				return nil, errors.New(rejected.Log)
			}
			return nil, rejected
		}
		return nil, err
	}
	names, err := cl.GetProgramInfo(m.program, cl.ProgramKernelNames)
	m.names = strings.FieldsFunc(names.String(), func(r rune) bool { return r == ';' })
	return m, err
}

var unplacedLine = regexp.MustCompile(`<kernel>:\d+`)

// placeLog does what NVIDIA's compiler does not: it honours the #line directive, which is the source's second line.
func placeLog(log string, s driver.Source) string {
	return unplacedLine.ReplaceAllStringFunc(log, func(place string) string {
		line, _ := strconv.Atoi(strings.TrimPrefix(place, "<kernel>:")) // the pattern matched digits
		return fmt.Sprintf("%s:%d", s.Name, s.Line+line-3)
	})
}

func (m *module) Names() []string { return m.names }

func (m *module) Release() (err error) {
	for _, k := range m.kernels {
		err = errors.Join(err, cl.ReleaseKernel(k))
	}
	return errors.Join(err, cl.ReleaseProgram(m.program))
}

func (m *module) Kernel(name string) (driver.Function, []driver.Param, error) {
	if !slices.Contains(m.names, name) {
		return nil, nil, fmt.Errorf("the module has no kernel %s; it has %v", name, m.names)
	}
	f, err := m.device.function(m.program, name)
	if err != nil {
		return nil, nil, err
	}
	m.kernels = append(m.kernels, f.id)
	count, err := cl.GetKernelInfo(f.id, cl.KernelNumArgs)
	params := make([]driver.Param, count.Int())
	for i := range params {
		get := func(query int) cl.Info {
			info, failure := cl.GetKernelArgInfo(f.id, i, query)
			err = errors.Join(err, failure)
			return info
		}
		p := driver.ParseParam(get(cl.KernelArgName).String(), get(cl.KernelArgTypeName).String())
		if objectType.MatchString(p.C) || get(cl.KernelArgTypeQualifier).Int()&cl.KernelArgTypePipe != 0 {
			p.Class = driver.Object
		} else if p.Class == driver.Opaque && p.Size == 0 && err == nil {
			p, err = m.resolve(p)
		}
		if p.Lanes == 3 {
			p.Size = p.Size / 3 * 4 // in OpenCL, three lanes take the room of four
		}
		p.Shared = get(cl.KernelArgAddressQualifier).Int() == cl.KernelArgAddressLocal
		params[i] = p
	}
	return f, params, err
}

// resolve finds out what a typedef or a struct is, since OpenCL gives only its name: a kernel is asked.
func (m *module) resolve(p driver.Param) (driver.Param, error) {
	name := strings.TrimSpace(strings.TrimSuffix(p.C, "*"))
	var probe strings.Builder
	fmt.Fprintf(&probe, "__kernel void gpush_probe(__global int *out) {\nout[0] = sizeof(%s); out[1] = -1;\n", name)
	var candidates []string
	for scalar := range strings.FieldsSeq("char uchar short ushort int uint long ulong float double") {
		if scalar != "double" || slices.Contains(m.device.extensions, "cl_khr_fp64") {
			candidates = append(candidates, scalar, scalar+"2", scalar+"3", scalar+"4", scalar+"8", scalar+"16")
		}
	}
	for i, candidate := range candidates {
		fmt.Fprintf(&probe, "if (__builtin_types_compatible_p(%s, %s)) out[1] = %d;\n", name, candidate, i)
	}
	var answer [2]int32
	if err := m.ask(probe.String()+"}\n", driver.Bytes(answer[:])); err != nil {
		return p, fmt.Errorf("finding the type of parameter %s: %w", p.Name, err)
	}
	if p.Size = int(answer[0]); answer[1] >= 0 {
		resolved := driver.ParseParam(p.Name, candidates[answer[1]])
		resolved.C, resolved.Pointer = p.C, p.Pointer
		return resolved, nil
	}
	return p, nil
}

func (m *module) ask(probe string, answer []byte) (err error) {
	d := m.device
	program, err := d.build(m.source+probe, m.options+" -w")
	if err != nil {
		return err
	}
	f, err := d.function(program, "gpush_probe")
	if err != nil {
		return err
	}
	out, err := d.Alloc(len(answer))
	if err != nil {
		return err
	}
	one := [3]int{1, 1, 1}
	err = f.Launch(&driver.Launch{Context: context.Background(), Grid: one, Block: one, Args: []driver.Arg{{Memory: out}}})
	return errors.Join(err, out.Read(0, answer), out.Free())
}
