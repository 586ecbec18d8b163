package driver

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

var (
	cQualifiers = regexp.MustCompile(`\b(const|volatile|restrict|__restrict__|__restrict)\b`)
	cVector     = regexp.MustCompile(`^([a-z]+?)(1|2|3|4|8|16)(_\d+a)?$`)

	cScalars = map[string]kernel.Kind{
		"bool": kernel.Bool, "float": kernel.Float32, "double": kernel.Float64,
		"char": kernel.Int8, "signed char": kernel.Int8, "unsigned char": kernel.Uint8, "uchar": kernel.Uint8,
		"short": kernel.Int16, "unsigned short": kernel.Uint16, "ushort": kernel.Uint16,
		"int": kernel.Int32, "unsigned int": kernel.Uint32, "uint": kernel.Uint32,
		"long": kernel.Int64, "long long": kernel.Int64, "longlong": kernel.Int64,
		"unsigned long": kernel.Uint64, "unsigned long long": kernel.Uint64, "ulong": kernel.Uint64, "ulonglong": kernel.Uint64,
	}
	kindSizes = [...]int{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8}
)

// ParseParam classifies a C type whose typedefs have been resolved, such as "float const*" or "uint4".
func ParseParam(name, cType string) Param {
	p := Param{Name: name, C: cType, Lanes: 1}
	base := strings.Join(strings.Fields(cQualifiers.ReplaceAllString(cType, "")), " ")
	if pointee, _, ok := strings.Cut(base, " (*)"); ok { // to an array
		base = pointee + "*"
	}
	base, p.Pointer = strings.CutSuffix(base, "*")
	if base = strings.TrimSpace(base); strings.HasSuffix(base, "*") {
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
	case base == "__half" || base == "half" || base == "__nv_bfloat16":
		p.Class, p.Size = Opaque, 2
	case !scalar:
		p.Class = Opaque
	default:
		if p.Scalar, p.Size = kind, kindSizes[kind]*p.Lanes; base == "char" {
			p.Class = Byte
		}
	}
	return p
}
