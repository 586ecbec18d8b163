package csource

import (
	"slices"
	"strings"
)

// code is tokens whose brackets have been paired.
type code struct {
	tokens  []Token
	closing []int // for each opening bracket its partner, and for any other token, or a bracket without one, its own index
}

func pair(tokens []Token) code {
	c := code{tokens, make([]int, len(tokens))}
	var open [3][]int
	for i, t := range tokens {
		c.closing[i] = i
		if kind := strings.Index("([{", t.Text); len(t.Text) == 1 && kind >= 0 {
			open[kind] = append(open[kind], i)
		} else if kind := strings.Index(")]}", t.Text); len(t.Text) == 1 && kind >= 0 && len(open[kind]) > 0 {
			last := len(open[kind]) - 1
			c.closing[open[kind][last]], open[kind] = i, open[kind][:last]
		}
	}
	return c
}

func (c code) text(i int) string {
	if i < 0 || i >= len(c.tokens) {
		return ""
	}
	return c.tokens[i].Text
}

// A span is the tokens from start up to end.
type span struct{ start, end int }

// split divides a span at each separator that is not inside brackets or template arguments.
func (c code) split(whole span, separator string) (parts []span) {
	start, angles := whole.start, 0
	for i := whole.start; i < whole.end; i = c.closing[i] + 1 {
		switch text := c.text(i); {
		case text == "<" && separator == ",":
			angles++
		case text == ">":
			angles = max(0, angles-1)
		case text == separator && angles == 0:
			parts, start = append(parts, span{start, i}), i+1
		}
	}
	if start < whole.end {
		parts = append(parts, span{start, whole.end})
	}
	return parts
}

// inside returns what is between the bracket at i and its partner.
func (c code) inside(i int) span { return span{i + 1, max(i+1, c.closing[i])} }

// parameters returns the items of the list that opens at i.
func (c code) parameters(i int) []span {
	list := c.split(c.inside(i), ",")
	if len(list) == 1 && list[0].end-list[0].start == 1 && c.text(list[0].start) == "void" {
		return nil
	}
	return list
}

var (
	cvQualifiers = strings.Fields("const volatile restrict __restrict __restrict__")
	qualifiers   = append(strings.Fields("__grid_constant__ struct class union enum typename"), cvQualifiers...)
	numbers      = strings.Fields("void bool char short int long signed unsigned float double")
	attributes   = strings.Fields("__attribute__ __align__ alignas __declspec __launch_bounds__ __cluster_dims__ __maxnreg__ __block_size__")
)

// declared returns the name in a declaration such as "const float *x[4] = 0", or "" if it has only a type.
// If typed is false, as in the second declarator of a list, the first word may be that name.
func (c code) declared(d span, typed bool) (name string) {
	for i, angles := d.start, 0; i < d.end && c.text(i) != "="; i++ {
		switch t := c.tokens[i]; {
		case t.Text == "<":
			angles++
		case t.Text == ">":
			angles--
		case t.Text == "(" && c.text(i+1) == "*" && name == "": // a pointer to an array or a function
		case c.closing[i] > i:
			i = c.closing[i]
		case angles > 0, !t.IsWord(), c.text(i+1) == ":" && c.text(i+2) == ":", slices.Contains(qualifiers, t.Text), slices.Contains(attributes, t.Text):
		case typed, slices.Contains(numbers, t.Text):
			typed = false
		default:
			name = t.Text
		}
	}
	return name
}

// A Kernel is the definition of a __global__ function.
type Kernel struct {
	Params     []string // their names, where they have one
	IsTemplate bool
}

// Kernels returns each kernel of CUDA C that is plainly defined in text.
func Kernels(text string) map[string]Kernel {
	tokens := Scan(text)
	c, marks, kernels := pair(withoutDirectives(tokens)), macrosFor("__global__", tokens), map[string]Kernel{}
	var isTemplate, isKernel bool
	for i := 0; i < len(c.tokens); i++ {
		switch word := c.text(i); {
		case word == ";" || word == "{" || word == "}":
			isTemplate, isKernel = false, false
		case word == "template":
			isTemplate = true
		case marks[word]:
			isKernel = true
		case word == "(" && isKernel:
			if end := c.closing[i]; c.text(end+1) == "{" && c.tokens[i-1].IsWord() {
				k := Kernel{IsTemplate: isTemplate}
				for _, param := range c.parameters(i) {
					k.Params = append(k.Params, c.declared(param, true))
				}
				kernels[c.text(i-1)] = k
			}
			i = c.closing[i]
		}
	}
	return kernels
}

// Defined lists the functions that text may define with the result void, as every kernel has, even if it does not compile.
func Defined(text string) (names []string) {
	c, isVoid := pair(withoutDirectives(Scan(text))), false
	for i := 0; i < len(c.tokens); i++ {
		switch word := c.text(i); {
		case word == "void", word == "__global__", word == "__kernel":
			isVoid = true
		case word == ";" || word == "{":
			isVoid = false
		case word == "(" && isVoid && slices.Contains(attributes, c.text(i-1)):
			i = c.closing[i]
		case word == "(" && isVoid && c.tokens[i-1].IsWord():
			names, isVoid = append(names, c.text(i-1)), false
		}
	}
	return names
}

// ParameterTypes returns the items of the last list in parentheses in a signature, such as "f<int>(float*, Pair<int, int>)".
func ParameterTypes(signature string) (types []string) {
	c, last := pair(ScanLine(signature)), -1
	for i := 0; i < len(c.tokens); i = c.closing[i] + 1 {
		if c.text(i) == "(" && c.closing[i] > i {
			last = i
		}
	}
	if last < 0 {
		return nil
	}
	for _, param := range c.parameters(last) {
		if param.start < param.end {
			types = append(types, signature[c.tokens[param.start].Start:c.tokens[param.end-1].End()])
		}
	}
	return types
}
