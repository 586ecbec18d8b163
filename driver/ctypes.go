package driver

import (
	"regexp"
	"strconv"

	"github.com/gpush/gpush/driver/csource"
	"github.com/gpush/gpush/driver/kernel"
)

var (
	cVector = regexp.MustCompile(`^([a-z]+?)(1|2|3|4|8|16)(_\d+a)?$`)

	cScalars = map[string]kernel.Kind{
		"unsigned": kernel.Uint32,
		"bool":     kernel.Bool, "float": kernel.Float32, "double": kernel.Float64,
		"char": kernel.Int8, "signed char": kernel.Int8, "unsigned char": kernel.Uint8, "uchar": kernel.Uint8,
		"short": kernel.Int16, "unsigned short": kernel.Uint16, "ushort": kernel.Uint16,
		"int": kernel.Int32, "unsigned int": kernel.Uint32, "uint": kernel.Uint32,
		"long": kernel.Int64, "long long": kernel.Int64, "longlong": kernel.Int64,
		"unsigned long": kernel.Uint64, "unsigned long long": kernel.Uint64, "ulong": kernel.Uint64, "ulonglong": kernel.Uint64,
	}
	kindSizes = [...]int{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8}
)

// ShortFloat returns the layout of the 16-bit float that C knows by this name, or nil.
func ShortFloat(name string) *Layout {
	switch name {
	case "__half", "half":
		return &Layout{Shape: Half, C: name, Size: 2}
	case "__nv_bfloat16":
		return &Layout{Shape: BFloat16, C: name, Size: 2}
	}
	return nil
}

// ParseParam classifies a C type whose typedefs have been resolved, such as "float const*" or "uint4".
func ParseParam(name, cType string) Param {
	t := csource.ParseType(cType)
	p, base := Param{Name: name, C: cType, Lanes: 1, Pointer: t.Pointers > 0}, t.Base
	if t.IsFunction { // the host can only pass on its address
		p.Pointer, base = t.Pointers > 1, "ulong"
	} else if t.Pointers > 1 {
		base = "ulong"
	}
	if parts := cVector.FindStringSubmatch(base); parts != nil {
		if _, ok := cScalars[parts[1]]; ok {
			base = parts[1]
			p.Lanes, _ = strconv.Atoi(parts[2]) // the pattern matched digits
		}
	}
	kind, scalar := cScalars[base]
	switch {
	case base == "void":
		p.Class = Void
	case !scalar:
		p.Class = Opaque
		p.SetLayout(ShortFloat(base))
	default:
		if p.Scalar, p.Size = kind, kindSizes[kind]*p.Lanes; base == "char" {
			p.Class = Byte
		}
	}
	return p
}

// NeedsLayout reports whether only the compiler knows what p is, or points to.
func (p Param) NeedsLayout() bool { return p.Class == Opaque && p.Size == 0 }

// SetLayout says what an Opaque p is, or points to. A pointer to a type that is only declared takes any buffer.
func (p *Param) SetLayout(layout *Layout) {
	if layout == nil {
		return
	}
	if p.Layout, p.Size = layout, layout.Size; p.Size == 0 && p.Pointer {
		p.Class, p.Layout = Void, nil
	}
}
