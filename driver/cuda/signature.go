package cuda

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
)

// The kernels are those in the compiled code. A C++ kernel's parameter types are in its mangled name;
// for an extern "C" one, NVRTC is asked to mangle a template whose argument is the kernel's type.
// The layouts of structs come from compiling once more, for a debugger. Only the parameters' names come from reading the source.
type signature struct {
	symbol string
	params []driver.Param
}

// probes are templates whose instances cost nothing, or before C++14, little.
const probes = `
#if __cplusplus >= 201402L
template <class> __device__ char gpush_type;
template <unsigned long> __device__ char gpush_size;
#else
template <class> __global__ void gpush_type() {}
template <unsigned long> __global__ void gpush_size() {}
#endif
`

func typeProbe(kernel string) string { return "&gpush_type<decltype(&" + kernel + ")>" }
func sizeProbe(cType string) string  { return "&gpush_size<sizeof(" + cType + ")>" }

// A prober reads the compiler's answers, and notes the questions that are still to be asked.
type prober struct {
	lowered     map[string]string // by name expression
	wanted      []string
	layouts     map[string]*driver.Layout // by type; nil where only the size can be had
	wantedTypes []string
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
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(argument, "()"), ">"))
}

var sizeInName = regexp.MustCompile(`<(\d+)`)

func (r *prober) param(name, cType string) driver.Param {
	p := driver.ParseParam(name, cType)
	if !p.NeedsLayout() {
		return p
	}
	base := readable(csource.ParseType(cType).Base)
	switch layout, asked := r.layouts[base]; {
	case layout != nil:
		p.SetLayout(layout)
	case asked:
		if size := sizeInName.FindStringSubmatch(r.probe(sizeProbe(base))); size != nil {
			p.Size, _ = strconv.Atoi(size[1]) // the pattern matched digits
		}
	case !slices.Contains(r.wantedTypes, base):
		r.wantedTypes = append(r.wantedTypes, base)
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
		if name := kernelName(symbol); strings.HasPrefix(name, "cub::") || strings.HasPrefix(name, "gpush_") {
			continue
		} else if spelled == symbol {
			spelled = typeArgument(r.probe(typeProbe(symbol)))
		}
		k, names, cTypes := signature{symbol: symbol}, u.declared[baseName(kernelName(symbol))].Params, csource.ParameterTypes(spelled)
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

func kernelName(symbol string) string {
	return readable(demangle.Filter(symbol, demangle.NoParams))
}

// baseName drops a name's namespaces and template arguments.
func baseName(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndex(name, ":")+1:]
}
