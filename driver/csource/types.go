package csource

import "slices"

// A Type is the name of a type, such as "float const (*) [4]", taken apart.
type Type struct {
	Base       string // without qualifiers, pointers and the sizes of arrays
	Pointers   int    // a reference counts as one
	IsFunction bool   // it points to one
}

// ParseType reads the name of a type as a compiler prints it.
func ParseType(name string) (t Type) {
	c := pair(ScanLine(name))
	first, last, angles := -1, -1, 0
	for i := 0; i < len(c.tokens); i++ {
		switch word := c.text(i); {
		case angles == 0 && slices.Contains(cvQualifiers, word):
		case angles == 0 && (word == "*" || word == "&"):
			t.Pointers++
		case t.Pointers > 0:
			t.IsFunction = t.IsFunction || word == "(" && c.text(i-1) == ")"
			if word == "[" || t.IsFunction {
				i = c.closing[i]
			}
		case angles == 0 && word == "(" && (c.text(i+1) == "*" || c.text(i+1) == "&"):
		default:
			if first < 0 {
				first = i
			}
			angles += map[string]int{"<": 1, ">": -1}[word]
			i = c.closing[i]
			last = i
		}
	}
	if first >= 0 {
		t.Base = name[c.tokens[first].Start:c.tokens[last].End()]
	}
	return t
}
