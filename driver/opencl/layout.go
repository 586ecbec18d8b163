package opencl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/csource"
	"github.com/gpush/gpush/driver/opencl/cl"
)

// OpenCL gives only the name of a parameter's type, so a kernel is built and run that tells what it is.
//
// C lets a flat list initialize a struct, whatever is nested in it. So the kernel has one value of the type with
// every number 1, and one with every number -1. Their bytes show where each number lies, how wide it is, and whether it is a float.
// Only the members' names come from reading the source.

// A question is what is asked about one type.
type question struct {
	cType   string
	members []csource.Member
	numbers int // how long the lists are, or 0 to ask only for the size
}

// An answer has a scalar or a vector that the type is a name for, or else its layout.
type answer struct {
	alias   string
	layout  *driver.Layout
	partial bool // the lists were too short
}

const (
	firstNumbers = 256
	maxNumbers   = 1 << 16 // the rest of a larger struct is not compared
	answerWords  = 3       // the size, the alias, and how many values the lists filled; then two for each member
)

// resolve asks about types, at best all in one build. Each way of asking that the compiler rejects gives way to a simpler one.
func (m *module) resolve(cTypes []string) error {
	structs := csource.Structs(m.own)
	var questions []question
	for _, cType := range cTypes {
		questions = append(questions, question{cType, structs.Members(cType), firstNumbers})
	}
	together, err := m.ask(questions...)
	if err != nil && !isRejection(err) {
		return err
	}
	for i, q := range questions {
		if together != nil {
			m.types[q.cType] = together[i]
		} else if m.types[q.cType], q, err = m.askPatiently(q); err != nil {
			return err
		}
		if known := m.types[q.cType]; known.partial {
			q.numbers = min(known.layout.Size, maxNumbers)
			if whole, err := m.ask(q); err == nil {
				m.types[q.cType] = whole[0]
			}
		}
	}
	return nil
}

func isRejection(err error) bool {
	_, ok := errors.AsType[*driver.CompileError](err)
	return ok
}

func (m *module) askPatiently(q question) (answer, question, error) {
	for _, simpler := range []question{q, {cType: q.cType, numbers: q.numbers}, {cType: q.cType}} {
		if len(simpler.members) < len(q.members) && slices.ContainsFunc(q.members, func(m csource.Member) bool { return m.HasUnion }) {
			simpler.numbers = 0 // the lists would make a union look like its first member
		}
		if answers, err := m.ask(simpler); err == nil {
			return answers[0], simpler, nil
		} else if !isRejection(err) {
			return answer{}, q, err
		}
	}
	return answer{layout: &driver.Layout{}}, q, nil // it is only declared
}

func (d *device) aliases() (names []string) {
	for scalar := range strings.FieldsSeq("char uchar short ushort int uint long ulong float double") {
		if scalar != "double" || slices.Contains(d.extensions, "cl_khr_fp64") {
			names = append(names, scalar, scalar+"2", scalar+"3", scalar+"4", scalar+"8", scalar+"16")
		}
	}
	return names
}

// probe returns the kernel for q. It fills the words, and then as many bytes of each value as there is room for.
func (q question) probe(number int, aliases []string) string {
	var c strings.Builder
	fmt.Fprintf(&c, "typedef %s gpush_type%d;\n#undef GPUSH_T\n#define GPUSH_T gpush_type%[2]d\n", q.cType, number)
	if q.numbers > 0 {
		fmt.Fprintf(&c, "__constant GPUSH_T gpush_plus%d[] = {%s};\n", number, strings.Repeat("1,", q.numbers))
		fmt.Fprintf(&c, "__constant GPUSH_T gpush_minus%d[] = {%s};\n", number, strings.Repeat("-1,", q.numbers))
	}
	fmt.Fprintf(&c, "__kernel void gpush_probe%d(__global int *gpush_words, __global uchar *gpush_bytes, int gpush_room) {\n", number)
	c.WriteString("gpush_words[0] = sizeof(GPUSH_T); gpush_words[1] = -1; gpush_words[2] = 0;\n")
	for i, alias := range aliases {
		fmt.Fprintf(&c, "if (__builtin_types_compatible_p(GPUSH_T, %s)) gpush_words[1] = %d;\n", alias, i)
	}
	for i, member := range q.members {
		offset, size := "0", "0"
		if member.Name != "" {
			offset, size = "__builtin_offsetof(GPUSH_T, "+member.Name+")", "sizeof(((GPUSH_T *)0)->"+member.Name+")"
		}
		fmt.Fprintf(&c, "gpush_words[%d] = %s; gpush_words[%d] = %s;\n", answerWords+2*i, offset, answerWords+2*i+1, size)
	}
	if q.numbers > 0 {
		fmt.Fprintf(&c, `gpush_words[2] = sizeof(gpush_plus%d) / sizeof(GPUSH_T);
for (int gpush_i = 0; gpush_i < gpush_room && gpush_i < sizeof(GPUSH_T); gpush_i++) {
	gpush_bytes[gpush_i] = ((__constant uchar *)gpush_plus%[1]d)[gpush_i];
	gpush_bytes[gpush_room + gpush_i] = ((__constant uchar *)gpush_minus%[1]d)[gpush_i];
}
`, number)
	}
	return c.String() + "}\n"
}

func (m *module) ask(questions ...question) (answers []answer, err error) {
	d := m.device
	source, aliases := m.source+"#pragma clang diagnostic ignored \"-Wint-conversion\"\n", d.aliases()
	for i, q := range questions {
		source += q.probe(i, aliases)
	}
	program, err := d.build(source, m.options+" -w")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cl.ReleaseProgram(program)) }()
	for i, q := range questions {
		const widestNumber = 128 // a double16, which one number fills
		words, room := make([]int32, answerWords+2*len(q.members)), max(1, q.numbers)*widestNumber
		values := make([]byte, 2*room)
		if err := d.runProbe(program, fmt.Sprint("gpush_probe", i), driver.Bytes(words), values); err != nil {
			return nil, err
		}
		size := int(words[0])
		a := answer{layout: &driver.Layout{Size: size}, partial: words[2] == 1}
		if words[1] >= 0 {
			a.alias = aliases[words[1]]
		} else if q.numbers > 0 {
			known := min(size, room)
			a.layout = q.group(size, findNumbers(values[:known], values[room:][:known]), words[answerWords:])
		}
		answers = append(answers, a)
	}
	return answers, nil
}

func (d *device) runProbe(program cl.Program, name string, words, values []byte) (err error) {
	f, err := d.function(program, name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cl.ReleaseKernel(f.id)) }()
	var args []driver.Arg
	for _, host := range [][]byte{words, values} {
		memory, failure := d.Alloc(len(host))
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, memory.Read(0, host), memory.Free()) }()
		args = append(args, driver.Arg{Memory: memory})
	}
	one, room := [3]int{1, 1, 1}, driver.Arg{Value: driver.Bytes([]int32{int32(len(values) / 2)})}
	return f.Launch(&driver.Launch{Context: context.Background(), Grid: one, Block: one, Args: append(args, room)})
}

// signatures are the bytes of 1 and of -1 in each type of number. Of two that begin alike, the longer comes first.
var signatures = []struct {
	layout      driver.Layout
	plus, minus string
}{
	{driver.Layout{Shape: driver.Whole, C: "long", Size: 8}, "\x01\x00\x00\x00\x00\x00\x00\x00", "\xff\xff\xff\xff\xff\xff\xff\xff"},
	{driver.Layout{Shape: driver.Whole, C: "int", Size: 4}, "\x01\x00\x00\x00", "\xff\xff\xff\xff"},
	{driver.Layout{Shape: driver.Whole, C: "short", Size: 2}, "\x01\x00", "\xff\xff"},
	{driver.Layout{Shape: driver.Whole, C: "char", Size: 1}, "\x01", "\xff"},
	{driver.Layout{Shape: driver.Whole, C: "bool", Size: 1}, "\x01", "\x01"},
	{driver.Layout{Shape: driver.Float, C: "double", Size: 8}, "\x00\x00\x00\x00\x00\x00\xf0\x3f", "\x00\x00\x00\x00\x00\x00\xf0\xbf"},
	{driver.Layout{Shape: driver.Float, C: "float", Size: 4}, "\x00\x00\x80\x3f", "\x00\x00\x80\xbf"},
	{driver.Layout{Shape: driver.Half, C: "half", Size: 2}, "\x00\x3c", "\x00\xbc"},
}

// findNumbers lists the numbers in the two values of a type. Any other byte is padding.
func findNumbers(plus, minus []byte) (numbers []driver.Field) {
	for offset := 0; offset < len(plus); offset++ {
		for i, s := range signatures {
			if bytes.HasPrefix(plus[offset:], []byte(s.plus)) && bytes.HasPrefix(minus[offset:], []byte(s.minus)) {
				numbers = append(numbers, driver.Field{Offset: offset, Layout: &signatures[i].layout})
				offset += s.layout.Size - 1
				break
			}
		}
	}
	return numbers
}

// group puts a type's numbers under the members that they lie in. places has the offset and the size of each member.
func (q question) group(size int, numbers []driver.Field, places []int32) *driver.Layout {
	if len(q.members) == 0 && len(numbers) == 1 && numbers[0].Size == size {
		return numbers[0].Layout
	}
	layout, hasUnion := &driver.Layout{Shape: driver.Struct, Size: size}, false
	for i, member := range q.members {
		offset, inner := int(places[2*i]), &driver.Layout{Shape: driver.Struct, Size: int(places[2*i+1])}
		numbers = slices.DeleteFunc(numbers, func(number driver.Field) bool {
			number.Offset -= offset
			isInside := number.Offset >= 0 && number.Offset < inner.Size
			if isInside {
				inner.Fields = append(inner.Fields, number)
			}
			return isInside
		})
		if hasUnion = hasUnion || member.HasUnion; member.HasUnion {
			inner.Shape, inner.Fields = driver.RawBytes, nil
		}
		if member.Name != "" {
			layout.Fields = append(layout.Fields, driver.Field{Name: member.Name, Offset: offset, Layout: inner})
		}
	}
	if !hasUnion { // otherwise they may be those of one without a name
		layout.Fields = append(layout.Fields, numbers...)
	}
	return layout
}
