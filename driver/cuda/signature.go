package cuda

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// A Unit is compiled CUDA C, with the real signature of each kernel.
//
// The kernels are those in the compiled code. A C++ kernel's parameter types are
// in its mangled name; for an extern "C" one, NVRTC is asked to mangle a template
// whose argument is the kernel's type. Only the parameters' names come from reading the source.
type Unit struct {
	source   driver.Source
	arch     string
	compiled cu.Compiled
	kernels  map[string]signature
}

type signature struct {
	symbol string
	params []driver.Param
}

const probes = `
template <class T> __global__ void gpush_type() {}
template <unsigned long N> __global__ void gpush_size() {}
`

func typeProbe(kernel string) string { return "gpush_type<decltype(&" + kernel + ")>" }
func sizeProbe(cType string) string  { return "gpush_size<sizeof(" + cType + ")>" }

// Analyze compiles s for an architecture such as "sm_90". It needs no GPU.
func Analyze(s driver.Source, arch string) (*Unit, error) {
	u := &Unit{source: s, arch: arch}
	// A guess at the extern "C" kernels saves compiling twice. If it is wrong, it is dropped.
	var guesses []string
	if strings.Contains(s.Text, `"C"`) {
		for _, name := range slices.Sorted(maps.Keys(declaredKernels(s.Text))) {
			guesses = append(guesses, typeProbe(name))
		}
	}
	if guesses != nil && u.analyze(guesses, "") == nil {
		return u, nil
	}
	return u, u.analyze(nil, "")
}

// Names lists the kernels.
func (u *Unit) Names() []string { return slices.Sorted(maps.Keys(u.kernels)) }

func (u *Unit) instantiate(name string) (*Unit, error) {
	if !strings.Contains(name, "<") {
		return nil, fmt.Errorf("the module has no kernel %s; it has %v, and a template needs its arguments, as in \"f<float>\"", name, u.Names())
	}
	instance := &Unit{source: u.source, arch: u.arch}
	return instance, instance.analyze([]string{"&" + name}, name)
}

// analyze compiles with the given name expressions, and again with more until every signature is known.
func (u *Unit) analyze(names []string, instance string) (err error) {
	dirs, options := u.source.IncludeDirs()
	for {
		text := u.source.LineDirective() + u.source.Text + "\n" + probes
		if u.compiled, err = compile(text, u.arch, options, names, dirs); err != nil {
			return err
		}
		wanted, err := u.readSignatures(instance)
		if len(wanted) == 0 || err != nil {
			return err
		}
		names = append(names, wanted...)
	}
}

var sizeInName = regexp.MustCompile(`<(\d+)`)

// readSignatures fills in the kernels, and returns the name expressions that it still needs.
func (u *Unit) readSignatures(instance string) (wanted []string, err error) {
	symbols, err := entryPoints(u.compiled.CUBIN)
	if err != nil {
		return nil, err
	}
	probe := func(expression string) string {
		if lowered, ok := u.compiled.Lowered[expression]; ok {
			return demangle.Filter(lowered)
		}
		if !slices.Contains(wanted, expression) {
			wanted = append(wanted, expression)
		}
		return ""
	}
	declared := declaredKernels(u.source.Text)
	u.kernels = map[string]signature{}
	for _, symbol := range symbols {
		name, spelled := kernelName(symbol), demangle.Filter(symbol)
		isInstance := symbol == u.compiled.Lowered["&"+instance]
		if strings.HasPrefix(name, "gpush_type<") || strings.HasPrefix(name, "gpush_size<") || instance != "" && !isInstance {
			continue
		}
		if spelled == symbol {
			spelled = probe(typeProbe(name))
		}
		if _, list, ok := strings.Cut(spelled, "gpush_type<void (*)"); ok {
			spelled = list[:strings.LastIndex(list, ">(")]
		}
		var params []driver.Param
		names := declared[baseName(name)]
		cTypes := parameterList(spelled)
		for i, cType := range cTypes {
			p := driver.ParseParam(fmt.Sprint("parameter ", i+1), cType)
			if len(names) == len(cTypes) && names[i] != "" {
				p.Name = names[i]
			}
			if p.Class == driver.Opaque && p.Size == 0 {
				if size := sizeInName.FindStringSubmatch(probe(sizeProbe(pointee(cType)))); size != nil {
					p.Size, _ = strconv.Atoi(size[1]) // the pattern matched digits
				}
			}
			params = append(params, p)
		}
		if isInstance {
			name = instance
		} else if _, ok := u.kernels[name]; ok {
			return nil, fmt.Errorf("the kernel %s is overloaded: give each version a name of its own", name)
		}
		u.kernels[name] = signature{symbol, params}
	}
	return wanted, nil
}

func pointee(cType string) string {
	cType = strings.ReplaceAll(cType, "(anonymous namespace)::", "")
	if i := strings.LastIndex(cType, "*"); i > strings.LastIndex(cType, ">") {
		return strings.Replace(cType[:i], " (", "", 1)
	}
	return cType
}

func kernelName(symbol string) string {
	return strings.ReplaceAll(demangle.Filter(symbol, demangle.NoParams), "(anonymous namespace)::", "")
}

// baseName drops a name's namespaces and template arguments.
func baseName(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndex(name, ":")+1:]
}

// entryPoints lists the kernels of a cubin.
func entryPoints(cubin []byte) ([]string, error) {
	const entryFlag = 0x10 // STO_CUDA_ENTRY
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil, fmt.Errorf("NVRTC made no machine code; -arch must name a real architecture, such as sm_90: %w", err)
	}
	symbols, err := file.Symbols()
	var names []string
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Other&entryFlag != 0 {
			names = append(names, symbol.Name)
		}
	}
	return names, err
}

// parameterList splits the last parenthesised list in text at its own commas.
func parameterList(text string) []string {
	var list []string
	end := strings.LastIndex(text, ")")
	for i, depth := end-1, 0; i >= 0; i-- {
		switch c := text[i]; {
		case strings.IndexByte(")>]", c) >= 0:
			depth++
		case depth > 0 && strings.IndexByte("(<[", c) >= 0:
			depth--
		case depth == 0 && (c == ',' || c == '('):
			if item := strings.TrimSpace(text[i+1 : end]); item != "" && item != "void" {
				list = append(list, item)
			}
			if end = i; c == '(' {
				i = 0
			}
		}
	}
	slices.Reverse(list)
	return list
}

var (
	commentOrString = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(\\.|[^"\\\n])*"`)
	attribute       = regexp.MustCompile(`__(launch_bounds|maxnreg|cluster_dims)__\s*\([^()]*\)`)
	declaration     = regexp.MustCompile(`__global__[^(){};]*?(\w+)\s*(\([^{};]*\))\s*\{`)
	parameterName   = regexp.MustCompile(`[\s*&(](\w+)\)?\s*(\[[^=]*\])?\s*(=.*)?$`)
)

// declaredKernels returns the parameters' names of each kernel that is plainly declared in source.
func declaredKernels(source string) map[string][]string {
	kernels := map[string][]string{}
	source = attribute.ReplaceAllString(commentOrString.ReplaceAllString(source, " "), " ")
	for _, match := range declaration.FindAllStringSubmatch(source, -1) {
		names := parameterList(match[2])
		for i, param := range names {
			names[i] = ""
			if name := parameterName.FindStringSubmatch(param); name != nil {
				names[i] = name[1]
			}
		}
		kernels[match[1]] = names
	}
	return kernels
}
