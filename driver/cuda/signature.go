package cuda

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpush/gpush/driver"
)

// The kernels are those in the compiled code. A C++ kernel's parameter types are in its mangled name;
// for an extern "C" one, NVRTC is asked to mangle a template whose argument is the kernel's type.
// Only the parameters' names come from reading the source.
type signature struct {
	symbol string
	params []driver.Param
}

const probes = `
template <class> __device__ char gpush_type;
template <unsigned long> __device__ char gpush_size;
`

func typeProbe(kernel string) string { return "&gpush_type<decltype(&" + kernel + ")>" }
func sizeProbe(cType string) string  { return "&gpush_size<sizeof(" + cType + ")>" }

// A prober reads the answers to name expressions, and notes those that are still to be asked.
type prober struct {
	lowered map[string]string
	wanted  []string
}

func (r *prober) probe(expression string) string {
	if lowered, ok := r.lowered[expression]; ok {
		return demangle.Filter(lowered)
	}
	if !slices.Contains(r.wanted, expression) {
		r.wanted = append(r.wanted, expression)
	}
	return ""
}

// typeArgument returns the type in the answer to a typeProbe.
func typeArgument(spelled string) string {
	_, argument, _ := strings.Cut(spelled, "gpush_type<")
	return strings.TrimSpace(strings.TrimSuffix(argument, ">"))
}

var sizeInName = regexp.MustCompile(`<(\d+)`)

func (r *prober) param(name, cType string) driver.Param {
	p := driver.ParseParam(name, cType)
	if p.Class == driver.Opaque && p.Size == 0 {
		if size := sizeInName.FindStringSubmatch(r.probe(sizeProbe(pointee(cType)))); size != nil {
			p.Size, _ = strconv.Atoi(size[1]) // the pattern matched digits
		}
	}
	return p
}

func paramName(i int) string { return fmt.Sprint("parameter ", i+1) }

// readSymbols fills in the kernels and the variables.
func (u *Unit) readSymbols(r *prober) error {
	entries, variables, err := cubinSymbols(u.compiled.CUBIN)
	if err != nil {
		return fmt.Errorf("NVRTC made no machine code; -arch must name a real architecture, such as sm_90: %w", err)
	}
	u.kernels, u.variables = map[string]signature{}, variables
	for _, symbol := range entries {
		spelled := demangle.Filter(symbol)
		if strings.HasPrefix(kernelName(symbol), "cub::") {
			continue
		} else if spelled == symbol {
			spelled = typeArgument(r.probe(typeProbe(symbol)))
		}
		k, names, cTypes := signature{symbol: symbol}, u.declared[baseName(kernelName(symbol))].params, parameterList(spelled)
		for i, cType := range cTypes {
			if k.params = append(k.params, r.param(paramName(i), cType)); len(names) == len(cTypes) && names[i] != "" {
				k.params[i].Name = names[i]
			}
		}
		u.add(k)
	}
	for _, instance := range u.instances {
		for _, k := range u.kernels {
			if k.symbol == u.compiled.Lowered["&"+instance] {
				u.kernels[instance] = k
			}
		}
	}
	return nil
}

// add gives overloaded kernels names with their parameters' types, as in "scale(float*, int)".
func (u *Unit) add(k signature) {
	name := kernelName(k.symbol)
	overloaded := func(k signature) { u.kernels[readable(demangle.Filter(k.symbol))] = k }
	if other, ok := u.kernels[name]; ok {
		delete(u.kernels, name)
		overloaded(other)
	}
	for other := range u.kernels {
		if strings.HasPrefix(other, name+"(") {
			overloaded(k)
			return
		}
	}
	u.kernels[name] = k
}

func readable(demangled string) string {
	return strings.ReplaceAll(demangled, "(anonymous namespace)::", "")
}

func pointee(cType string) string {
	cType = readable(cType)
	if i := strings.LastIndex(cType, "*"); i > strings.LastIndex(cType, ">") {
		return strings.Replace(cType[:i], " (", "", 1)
	}
	return cType
}

func kernelName(symbol string) string {
	return readable(demangle.Filter(symbol, demangle.NoParams))
}

// baseName drops a name's namespaces and template arguments.
func baseName(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndex(name, ":")+1:]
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
	declaration     = regexp.MustCompile(`(template\s*<[^{};]*>[\w\s]*)?__global__[^(){};]*?(\w+)\s*(\([^{};]*\))\s*\{`)
	parameterName   = regexp.MustCompile(`[\s*&(](\w+)\)?\s*(\[[^=]*\])?\s*(=.*)?$`)
)

type declaredKernel struct {
	params     []string // their names
	isTemplate bool
}

// declaredKernels returns each kernel that is plainly declared in source.
func declaredKernels(source string) map[string]declaredKernel {
	kernels := map[string]declaredKernel{}
	source = attribute.ReplaceAllString(commentOrString.ReplaceAllString(source, " "), " ")
	for _, match := range declaration.FindAllStringSubmatch(source, -1) {
		names := parameterList(match[3])
		for i, param := range names {
			names[i] = ""
			if name := parameterName.FindStringSubmatch(param); name != nil {
				names[i] = name[1]
			}
		}
		kernels[match[2]] = declaredKernel{names, match[1] != ""}
	}
	return kernels
}
