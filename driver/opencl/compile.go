package opencl

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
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

type module struct {
	device    *device
	source    string // as the compiler gets it
	own       string // the user's text, after that of its headers
	options   string
	program   cl.Program
	described cl.Program // the same, or a twin that tells of its kernels' parameters
	names     []string
	kernels   []cl.Kernel
	types     map[string]answer // by name, once the first kernel has been asked for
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
	m := &module{device: d, options: strings.Join(options, " "), own: strings.Join(append(included, s.Text), "\n")}
	m.source = fmt.Sprintf("#define GPUSH_INCLUDES_%x\n%s%s\n", sha256.Sum256(fmt.Appendf(nil, "%q", included)), s.LineDirective(), s.Text)
	err := m.build()
	if rejected, ok := errors.AsType[*driver.CompileError](err); ok {
		rejected.Log = placeLog(rejected.Log, s)
		if strings.HasPrefix(rejected.Log, "Invalid build option") { // which PoCL gives no place
			return nil, errors.New(rejected.Log)
		}
		return nil, rejected
	}
	return m, err
}

const describeArguments = " -cl-kernel-arg-info"

// build makes the program. NVIDIA's compiler cannot describe a kernel that has no parameters,
// so the others are then described by a twin of the program in which such kernels have one.
func (m *module) build() (err error) {
	m.described, err = m.device.build(m.source, m.options+describeArguments)
	if m.program = m.described; isRejection(err) {
		m.program, err = m.device.build(m.source, m.options)
	}
	if err != nil {
		return err
	}
	names, err := cl.GetProgramInfo(m.program, cl.ProgramKernelNames)
	m.names = strings.FieldsFunc(names.String(), func(r rune) bool { return r == ';' })
	if err != nil || m.described != 0 {
		return err
	}
	var macros strings.Builder
	for _, name := range m.names {
		if params, err := parameterCount(m.program, name); err != nil {
			return err
		} else if params == 0 {
			fmt.Fprintf(&macros, "#define %s(gpush_none) %[1]s(int gpush_unused)\n", name)
		}
	}
	m.described, err = m.device.build(macros.String()+m.source, m.options+describeArguments)
	return err
}

func parameterCount(program cl.Program, name string) (int, error) {
	k, err := cl.CreateKernel(program, name)
	if err != nil {
		return 0, err
	}
	count, err := cl.GetKernelInfo(k, cl.KernelNumArgs)
	return count.Int(), errors.Join(err, cl.ReleaseKernel(k))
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
	if m.described != m.program {
		err = errors.Join(err, cl.ReleaseProgram(m.described))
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
	params, err := m.params(name)
	if err == nil && m.types == nil && slices.ContainsFunc(params, driver.Param.NeedsLayout) {
		err = m.resolveAll()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("finding the types of the parameters of %s: %w", name, err)
	}
	for i := range params {
		p := &params[i]
		if known := m.types[csource.ParseType(p.C).Base]; p.NeedsLayout() && known.alias != "" {
			alias := driver.ParseParam(p.Name, known.alias)
			p.Class, p.Scalar, p.Lanes, p.Size = alias.Class, alias.Scalar, alias.Lanes, alias.Size
		} else if p.NeedsLayout() {
			p.SetLayout(known.layout)
		}
		if p.Lanes == 3 {
			p.Size = p.Size / 3 * 4 // in OpenCL, three lanes take the room of four
		}
	}
	return f, params, nil
}

// params returns what OpenCL itself says of a kernel's parameters.
func (m *module) params(name string) ([]driver.Param, error) {
	count, err := parameterCount(m.program, name)
	if err != nil {
		return nil, err
	}
	k, err := cl.CreateKernel(m.described, name)
	if err != nil {
		return nil, err
	}
	params := make([]driver.Param, count)
	for i := range params {
		get := func(query int) cl.Info {
			info, failure := cl.GetKernelArgInfo(k, i, query)
			err = errors.Join(err, failure)
			return info
		}
		p := driver.ParseParam(get(cl.KernelArgName).String(), get(cl.KernelArgTypeName).String())
		if objectType.MatchString(p.C) || get(cl.KernelArgTypeQualifier).Int()&cl.KernelArgTypePipe != 0 {
			p.Class = driver.Object
		}
		p.Shared = get(cl.KernelArgAddressQualifier).Int() == cl.KernelArgAddressLocal
		params[i] = p
	}
	return params, errors.Join(err, cl.ReleaseKernel(k))
}

// resolveAll finds out what the typedefs and structs of all the kernels are, since each build takes a while.
func (m *module) resolveAll() error {
	var cTypes []string
	for _, name := range m.names {
		params, err := m.params(name)
		if err != nil {
			return err
		}
		for _, p := range params {
			if cType := csource.ParseType(p.C).Base; p.NeedsLayout() && !slices.Contains(cTypes, cType) {
				cTypes = append(cTypes, cType)
			}
		}
	}
	m.types = map[string]answer{}
	err := m.resolve(cTypes)
	if err != nil {
		m.types = nil
	}
	return err
}
