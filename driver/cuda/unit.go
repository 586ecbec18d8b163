package cuda

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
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
	declared  map[string]csource.Kernel
	kernels   map[string]signature
	variables map[string]string // the symbol of each

	isSimulated bool // it is for the cpu device, which loses no output and so needs no count of it
}

// Analyze compiles s for an architecture such as "sm_90". It needs no GPU.
func Analyze(s driver.Source, arch string) (*Unit, error) {
	return (&Unit{source: s, arch: arch}).analyzeOrStrip()
}

// analyzeOrStrip tries again without the host's code if the compiler rejects the source.
func (u *Unit) analyzeOrStrip() (*Unit, error) {
	err := u.analyze()
	if !isRejection(err) {
		return u, err
	}
	if failure := u.strip(); errors.Is(failure, hostcode.ErrNothing) {
		return nil, u.explain(err)
	} else if failure != nil {
		if log := err.Error(); !strings.Contains(log, "cannot open source file") && !strings.Contains(log, "JIT mode") {
			return nil, u.explain(err) // it is about device code
		}
		return nil, &driver.CompileError{Log: failure.Error()}
	}
	return u, u.explain(u.analyze())
}

func (u *Unit) strip() error {
	t, err := targetFor(u.arch)
	if err != nil {
		return err
	}
	dirs, _ := u.source.IncludeDirs()
	device, err := hostcode.Strip(u.source, dirs, t.includes, u.instances)
	if err == nil {
		u.device = &device
	}
	return err
}

// with compiles u's source again, with more instances.
func (u *Unit) with(instances ...string) (*Unit, error) {
	next := &Unit{source: u.source, arch: u.arch, isSimulated: u.isSimulated, instances: slices.Concat(u.instances, instances)}
	if u.device != nil {
		if err := next.strip(); err != nil {
			return nil, err
		}
	}
	return next, next.explain(next.analyze())
}

// warn prints the compiler's warnings, and says what was left out.
func (u *Unit) warn(w io.Writer) {
	if u.compiled.Log != "" {
		fmt.Fprintln(w, u.compiled.Log)
	}
	var parts []string
	if u.device != nil && len(u.device.Functions) > 0 {
		parts = append(parts, list("the host code", u.device.Functions))
	}
	if u.device != nil && len(u.device.Missing) > 0 {
		parts = append(parts, list("headers that are not installed", u.device.Missing))
	}
	if parts != nil {
		fmt.Fprintf(w, "%s: left out %s\n", u.source.Name, strings.Join(parts, ", and "))
	}
}

// Names lists the kernels.
func (u *Unit) Names() []string { return slices.Sorted(maps.Keys(u.kernels)) }

func (u *Unit) templates() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(u.declared)) {
		if u.declared[name].IsTemplate {
			names = append(names, name+"<...>")
		}
	}
	return names
}

// beyondMinimal matches whatever could lead to a name that --minimal leaves out.
var beyondMinimal = regexp.MustCompile(`include|##|<<<|\b(cuda|CU|tex|surf)\w|-minimal`)

// program returns what NVRTC is given, and the user's part of it.
func (u *Unit) program() (p nvrtc.Program, dirs []string, own string, err error) {
	t, err := targetFor(u.arch)
	if err != nil {
		return p, nil, "", err
	}
	dirs, options := u.source.IncludeDirs()
	if p.Options, err = t.translate(options); err != nil {
		return p, nil, "", err
	}
	text, prelude := u.source.Text, ""
	included, _ := driver.Includes(text, dirs)
	if u.device != nil {
		text, prelude, p.Headers = u.device.Text, u.device.Prelude, u.device.Headers
	}
	if own = strings.Join(append(included, text), "\n"); !u.isSimulated && strings.Contains(own, "printf") && !declaresPrintf.MatchString(own) {
		prelude = countPrintf + prelude
	}
	if !beyondMinimal.MatchString(own + prelude + strings.Join(p.Options, " ")) {
		p.Options = append(p.Options, minimal(u.arch)...)
	}
	p.Source = probes + prelude + u.source.LineDirective() + text + "\n"
	for _, instance := range u.instances {
		p.Expressions = append(p.Expressions, "&"+instance)
	}
	return t.withSystemHeaders(p, dirs), dirs, own, nil
}

// analyze compiles, and again with more name expressions until every signature is known.
func (u *Unit) analyze() error {
	p, dirs, own, err := u.program()
	if err != nil {
		return err
	}
	u.declared = csource.Kernels(own)
	// A guess at the extern "C" kernels saves compiling twice. If it is wrong, it is dropped.
	if guessed := p; strings.Contains(own, `"C"`) {
		for _, name := range slices.Sorted(maps.Keys(u.declared)) {
			if !u.declared[name].IsTemplate {
				guessed.Expressions = append(slices.Clip(guessed.Expressions), typeProbe(name))
			}
		}
		if u.compileFully(guessed, dirs) == nil {
			return nil
		}
	}
	return u.compileFully(p, dirs)
}

func (u *Unit) compileFully(p nvrtc.Program, dirs []string) error {
	return u.ask(p, dirs, func(c nvrtc.Compiled, r *prober) error {
		u.compiled = c
		return u.readSymbols(r)
	})
}

// ask compiles p and calls read, again and again until read has had an answer to every question.
func (u *Unit) ask(p nvrtc.Program, dirs []string, read func(nvrtc.Compiled, *prober) error) error {
	c, err := compile(p, u.arch, dirs)
	for layouts := map[string]*driver.Layout{}; err == nil; {
		r := &prober{lowered: c.Lowered, layouts: layouts}
		switch err = read(c, r); {
		case err != nil:
		case len(r.wanted) > 0:
			p.Expressions = slices.Concat(p.Expressions, r.wanted)
			c, err = compile(p, u.arch, dirs)
		case len(r.wantedTypes) > 0:
			for i, layout := range layoutsOf(r.wantedTypes, p, u.arch, dirs) {
				layouts[r.wantedTypes[i]] = layout
			}
		default:
			return nil
		}
	}
	return err
}

func (u *Unit) noVariable(name string) error {
	return fmt.Errorf("the module has no __device__ or __constant__ variable %s; it has %v", name, slices.Sorted(maps.Keys(u.variables)))
}

// variableType returns the type of a pointer to a variable.
func (u *Unit) variableType(name string) (param driver.Param, err error) {
	if u.variables[name] == "" {
		return param, u.noVariable(name)
	} else if u.source.Text == "" {
		return driver.ParseParam(name, "void*"), nil
	}
	p, dirs, _, err := u.program()
	if err != nil {
		return param, err
	}
	p.Expressions = append(p.Expressions, typeProbe(name))
	err = u.ask(p, dirs, func(_ nvrtc.Compiled, r *prober) error {
		param = r.param(name, typeArgument(r.probe(typeProbe(name))))
		return nil
	})
	return param, err
}
