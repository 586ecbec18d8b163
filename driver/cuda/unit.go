package cuda

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/hostcode"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
)

// A Unit is compiled CUDA C, with the real signature of each kernel.
type Unit struct {
	source    driver.Source
	arch      string
	device    *hostcode.Device // what was compiled, if the source has host code
	instances []string         // of templates; and variables, which might otherwise be optimized away
	compiled  nvrtc.Compiled
	declared  map[string]declaredKernel
	kernels   map[string]signature
	variables map[string]string // the symbol of each
}

// Analyze compiles s for an architecture such as "sm_90". It needs no GPU.
func Analyze(s driver.Source, arch string) (*Unit, error) {
	u := &Unit{source: s, arch: arch}
	err := u.analyze()
	if !isRejection(err) {
		return u, err
	}
	if failure := u.strip(); errors.Is(failure, hostcode.ErrNothing) {
		return nil, err
	} else if failure != nil {
		if log := err.Error(); !strings.Contains(log, "cannot open source file") && !strings.Contains(log, "JIT mode") {
			return nil, err // it is about device code
		}
		return nil, &driver.CompileError{Log: failure.Error()}
	}
	if err = u.analyze(); isRejection(err) && u.leftOut() != "" {
		err = &driver.CompileError{Log: fmt.Sprintf("%v\nnote: %s; a function that a kernel calls needs __device__", err, u.leftOut())}
	}
	return u, err
}

func (u *Unit) strip() error {
	t, err := targetFor(u.arch)
	if err != nil {
		return err
	}
	dirs, _ := u.source.IncludeDirs()
	device, err := hostcode.Strip(u.source, dirs, t.includes, u.instances)
	u.device = &device
	return err
}

// with compiles u's source again, with more instances.
func (u *Unit) with(instances ...string) (*Unit, error) {
	next := &Unit{source: u.source, arch: u.arch, instances: slices.Concat(u.instances, instances)}
	if u.device != nil {
		if err := next.strip(); err != nil {
			return nil, err
		}
	}
	return next, next.analyze()
}

func (u *Unit) leftOut() string {
	var parts []string
	list := func(what string, names []string) {
		if len(names) > 6 {
			parts = append(parts, fmt.Sprintf("%s (%s and %d more)", what, strings.Join(names[:5], ", "), len(names)-5))
		} else if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", what, strings.Join(names, ", ")))
		}
	}
	if u.device != nil {
		list("the host code", u.device.Functions)
		list("headers that are not installed", u.device.Missing)
	}
	if parts == nil {
		return ""
	}
	return "left out " + strings.Join(parts, ", and ")
}

// warn prints the compiler's warnings, and says what was left out.
func (u *Unit) warn() {
	if u.compiled.Log != "" {
		fmt.Fprintln(os.Stderr, u.compiled.Log)
	}
	if note := u.leftOut(); note != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", u.source.Name, note)
	}
}

// Names lists the kernels.
func (u *Unit) Names() []string { return slices.Sorted(maps.Keys(u.kernels)) }

func (u *Unit) templates() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(u.declared)) {
		if u.declared[name].isTemplate {
			names = append(names, name+"<...>")
		}
	}
	return names
}

// beyondMinimal matches whatever could lead to a name that --minimal leaves out.
var beyondMinimal = regexp.MustCompile(`include|##|<<<|\b(cuda|CU|tex|surf)\w|-minimal`)

// program returns what NVRTC is given, and the user's part of it.
func (u *Unit) program() (p nvrtc.Program, dirs []string, own string) {
	dirs, p.Options = u.source.IncludeDirs()
	text, prelude := u.source.Text, ""
	included, _ := driver.Includes(text, dirs)
	if u.device != nil {
		text, prelude, p.Headers = u.device.Text, u.device.Prelude, u.device.Headers
	}
	if own = strings.Join(append(included, text), "\n"); strings.Contains(own, "printf") && !declaresPrintf.MatchString(own) {
		prelude = countPrintf + prelude
	}
	if !beyondMinimal.MatchString(own + prelude + strings.Join(p.Options, " ")) {
		p.Options = append(p.Options, minimal(u.arch)...)
	}
	p.Source = probes + prelude + u.source.LineDirective() + text + "\n"
	for _, instance := range u.instances {
		p.Expressions = append(p.Expressions, "&"+instance)
	}
	return p, dirs, own
}

// analyze compiles, and again with more name expressions until every signature is known.
func (u *Unit) analyze() error {
	p, dirs, own := u.program()
	u.declared = declaredKernels(own)
	// A guess at the extern "C" kernels saves compiling twice. If it is wrong, it is dropped.
	if guessed := p; strings.Contains(own, `"C"`) {
		for _, name := range slices.Sorted(maps.Keys(u.declared)) {
			if !u.declared[name].isTemplate {
				guessed.Expressions = append(slices.Clip(guessed.Expressions), typeProbe(name))
			}
		}
		if u.compileFully(guessed, dirs) == nil {
			return nil
		}
	}
	return u.compileFully(p, dirs)
}

func (u *Unit) compileFully(p nvrtc.Program, dirs []string) (err error) {
	for {
		if u.compiled, err = compile(p, u.arch, dirs); err != nil {
			return err
		}
		reader := &prober{lowered: u.compiled.Lowered}
		if err := u.readSymbols(reader); len(reader.wanted) == 0 || err != nil {
			return err
		}
		p.Expressions = append(p.Expressions, reader.wanted...)
	}
}

// variableType returns the type of a pointer to a variable.
func (u *Unit) variableType(name string) (driver.Param, error) {
	p, dirs, _ := u.program()
	for reader := (&prober{}); ; reader.wanted = nil {
		var param driver.Param
		if spelled := reader.probe(typeProbe(name)); spelled != "" {
			param = reader.param(name, typeArgument(spelled))
		}
		if len(reader.wanted) == 0 {
			return param, nil
		}
		p.Expressions = append(p.Expressions, reader.wanted...)
		c, err := compile(p, u.arch, dirs)
		if err != nil {
			return param, err
		}
		reader.lowered = c.Lowered
	}
}
