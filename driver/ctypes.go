package driver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
)

var (
	cQualifiers = regexp.MustCompile(`\b(const|volatile|restrict|__restrict__|__restrict)\b`)
	cVector     = regexp.MustCompile(`^([a-z]+?)(1|2|3|4|8|16)(_\d+a)?$`)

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

var (
	cComment = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/`)
	cStruct  = regexp.MustCompile(`\bstruct\s*(\w*)\s*\{([\w\s,;]*)\}\s*(\w*)`)
	cFields  = regexp.MustCompile(`^\s*([\w\s]+?)\s+(\w+(?:\s*,\s*\w+)*)\s*$`)
)

// FieldsOf returns the fields of the struct that a Param's type names, if source has one definition of it, which is of numbers alone.
// Neither compiler tells more than a struct's size.
func FieldsOf(p Param, source string) (fields []Param) {
	if p.Class != Opaque {
		return nil
	}
	name := strings.TrimPrefix(strings.Trim(cQualifiers.ReplaceAllString(p.C, ""), "* "), "struct ")
	for _, match := range cStruct.FindAllStringSubmatch(cComment.ReplaceAllString(source, " "), -1) {
		if match[1] != name && match[3] != name {
			continue
		} else if fields != nil {
			return nil
		}
		for line := range strings.SplitSeq(strings.TrimRight(match[2], "; \t\n"), ";") {
			parts := cFields.FindStringSubmatch(line)
			if parts == nil {
				return nil
			}
			for field := range strings.SplitSeq(parts[2], ",") {
				fields = append(fields, ParseParam(strings.TrimSpace(field), parts[1]))
			}
		}
	}
	if slices.ContainsFunc(fields, func(f Param) bool { return f.Class > Byte || f.Lanes > 1 }) {
		return nil
	}
	return fields
}
