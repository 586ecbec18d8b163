package cuda

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
)

// The compiler tells a debugger the layout of each variable's type. So the source is compiled with -G and a variable for each type.

// withoutKernels turns the kernels into functions that nothing calls, so that no time goes into them.
// A gpush_holder has room for a value that is never constructed, or is empty if the type is only declared.
const withoutKernels = `
#undef __global__
#undef __launch_bounds__
#undef __cluster_dims__
#undef __block_size__
#undef __maxnreg__
#undef __grid_constant__
#define __global__ inline __device__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __block_size__(...)
#define __maxnreg__(...)
#define __grid_constant__
template <class T, class = void> struct gpush_holder {};
template <class T> struct gpush_holder<T, decltype(void(sizeof(T)))> {
	union { T value; };
	__device__ gpush_holder() {}
	__device__ ~gpush_holder() {}
};
`

const layoutVariable = "gpush_layout"

// layoutsOf returns the layouts of types in a program. One that cannot be found is nil.
func layoutsOf(cTypes []string, p nvrtc.Program, arch string, dirs []string) []*driver.Layout {
	p.Source, p.Expressions = withoutKernels+p.Source, nil
	for i, cType := range cTypes {
		p.Source += fmt.Sprintf("__device__ gpush_holder<%s > %s%d;\n", cType, layoutVariable, i)
	}
	p.Options = slices.DeleteFunc(slices.Clone(p.Options), func(option string) bool {
		return option == "-G" || option == "--device-debug" || strings.HasPrefix(option, "--ptxas-options") || strings.Contains(option, "dopt")
	})
	p.Options = append(p.Options, "-G", "-w")
	layouts := make([]*driver.Layout, len(cTypes))
	c, err := compile(p, arch, dirs)
	if err != nil {
		return layouts
	}
	data, err := debugData(c.CUBIN)
	if err != nil {
		return layouts
	}
	entries, known := data.Reader(), layoutCache{}
	for entry, _ := entries.Next(); entry != nil; entry, _ = entries.Next() { // an error ends the entries
		name, _ := entry.Val(dwarf.AttrName).(string)
		at, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		var i int
		if _, err := fmt.Sscanf(name, layoutVariable+"%d", &i); err != nil || i >= len(layouts) {
			continue
		}
		if holder, err := data.Type(at); err == nil {
			layouts[i] = held(known.layout(holder))
		}
	}
	return layouts
}

// held returns what is in a gpush_holder.
func held(holder *driver.Layout) *driver.Layout {
	if len(holder.Fields) == 0 {
		return &driver.Layout{}
	} else if union := holder.Fields[0]; len(union.Fields) == 1 {
		return union.Fields[0].Layout
	}
	return nil
}

// debugData does without File.DWARF, which would refuse the relocations. Only addresses need those.
func debugData(cubin []byte) (*dwarf.Data, error) {
	file, err := openCubin(cubin)
	if err != nil {
		return nil, err
	}
	var sections [3][]byte
	for i, name := range []string{".debug_abbrev", ".debug_info", ".debug_str"} {
		if section := file.Section(name); section != nil {
			var failure error
			sections[i], failure = section.Data()
			err = errors.Join(err, failure)
		}
	}
	data, failure := dwarf.New(sections[0], nil, nil, sections[1], nil, nil, nil, sections[2])
	return data, errors.Join(err, failure)
}

func underlying(t dwarf.Type) dwarf.Type {
	for {
		switch wrapper := t.(type) {
		case *dwarf.TypedefType:
			t = wrapper.Type
		case *dwarf.QualType:
			t = wrapper.Type
		default:
			return t
		}
	}
}

type layoutCache map[dwarf.Type]*driver.Layout

func (known layoutCache) layout(t dwarf.Type) *driver.Layout {
	if t = underlying(t); known[t] != nil {
		return known[t]
	}
	layout := &driver.Layout{Size: int(max(0, t.Size()))}
	switch t := t.(type) {
	case *dwarf.IntType, *dwarf.UintType, *dwarf.CharType, *dwarf.UcharType, *dwarf.BoolType, *dwarf.EnumType:
		if layout.Size <= 8 { // Go has nothing wider
			layout.Shape, layout.C = driver.Whole, strings.Split(t.String(), " {")[0]
		}
	case *dwarf.FloatType:
		layout.Shape, layout.C = driver.Float, t.Name
	case *dwarf.PtrType:
		layout.Shape, layout.C, layout.Size = driver.Address, "the pointer", 8
	case *dwarf.ArrayType:
		layout.Shape, layout.Elem = driver.Array, known.layout(t.Type)
		layout.Size = int(max(0, t.Count)) * layout.Elem.Size
	case *dwarf.StructType:
		if short := driver.ShortFloat(t.StructName); short != nil && layout.Size == short.Size {
			layout = short
			break
		}
		if layout.Shape = driver.Struct; t.Kind == "union" {
			layout.Shape = driver.Union
		}
		for _, f := range t.Field {
			field := driver.Field{Name: f.Name, Offset: int(f.ByteOffset), Layout: known.layout(f.Type)}
			if strings.HasPrefix(f.Name, "__b_") { // a base class
				field.Name = ""
			}
			if f.BitSize == 0 {
				layout.Fields = append(layout.Fields, field)
			}
		}
	}
	known[t] = layout
	return layout
}
