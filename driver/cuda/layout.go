package cuda

import (
	"debug/dwarf"
	"errors"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gpush/gpush/driver"
)

// debugInfo is what the compiler tells a debugger: the types of each kernel's parameters and of each variable, by stableName.
type debugInfo struct {
	data      *dwarf.Data
	params    map[string][]dwarf.Offset
	variables map[string]dwarf.Offset
	layouts   map[dwarf.Type]*driver.Layout
}

// stableName is a symbol without the parts that change from one compilation to the next.
func stableName(symbol string) string {
	return internalPrefix.ReplaceAllString(readable(demangle.Filter(symbol)), "")
}

// readDebugInfo reads a cubin that was compiled with -G.
func readDebugInfo(cubin []byte) (*debugInfo, error) {
	file, err := openCubin(cubin)
	if err != nil {
		return nil, err
	}
	// File.DWARF would refuse the relocations, which only addresses need.
	var sections [3][]byte
	for i, name := range []string{".debug_abbrev", ".debug_info", ".debug_str"} {
		if section := file.Section(name); section != nil {
			var failure error
			sections[i], failure = section.Data()
			err = errors.Join(err, failure)
		}
	}
	data, failure := dwarf.New(sections[0], nil, nil, sections[1], nil, nil, nil, sections[2])
	if err = errors.Join(err, failure); err != nil {
		return nil, err
	}
	info := &debugInfo{data, map[string][]dwarf.Offset{}, map[string]dwarf.Offset{}, map[dwarf.Type]*driver.Layout{}}
	return info, info.index()
}

func (info *debugInfo) index() error {
	const attrMIPSLinkageName = 0x2007
	var enclosing []string // for each open entry, its symbol if it is a function
	for entries := info.data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil {
			return err
		}
		symbol, _ := entry.Val(attrMIPSLinkageName).(string)
		if standard, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
			symbol = standard
		}
		if symbol != "" {
			symbol = stableName(symbol)
		}
		typeAt, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		switch last := len(enclosing) - 1; {
		case entry.Tag == 0 && last >= 0:
			enclosing = enclosing[:last]
		case entry.Tag == dwarf.TagSubprogram:
			delete(info.params, symbol) // a declaration has been seen
		case entry.Tag == dwarf.TagFormalParameter && last >= 0 && enclosing[last] != "":
			info.params[enclosing[last]] = append(info.params[enclosing[last]], typeAt)
		case entry.Tag == dwarf.TagVariable && symbol != "":
			info.variables[symbol] = typeAt
		}
		if entry.Children {
			enclosing = append(enclosing, symbol)
		}
	}
}

// element returns the layout of a type, or of what it points to, or of the elements if that is an array. It is nil if it cannot be read.
func (info *debugInfo) element(at dwarf.Offset, isPointer bool) *driver.Layout {
	t, err := info.data.Type(at)
	if err != nil {
		return nil
	}
	if t = underlying(t); isPointer {
		pointer, ok := t.(*dwarf.PtrType)
		if !ok {
			return nil
		}
		t = pointer.Type
	}
	layout := info.layout(t)
	for layout.Shape == driver.Array {
		layout = layout.Elem
	}
	return layout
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

func (info *debugInfo) layout(t dwarf.Type) *driver.Layout {
	if t = underlying(t); info.layouts[t] != nil {
		return info.layouts[t]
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
		layout.Shape, layout.Elem = driver.Array, info.layout(t.Type)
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
			field := driver.Field{Name: f.Name, Offset: int(f.ByteOffset), Layout: info.layout(f.Type)}
			if strings.HasPrefix(f.Name, "__b_") { // a base class
				field.Name = ""
			}
			if f.BitSize == 0 {
				layout.Fields = append(layout.Fields, field)
			}
		}
	}
	info.layouts[t] = layout
	return layout
}
