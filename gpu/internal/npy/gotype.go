package npy

import (
	"cmp"
	"fmt"
	"go/token"
	"regexp"
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// maxNesting is how deep the structs that GoType writes may be.
const maxNesting = 32

var (
	scalarDescr = lazy.Regexp(`^'[^']*'`)
	fieldStart  = lazy.Regexp(`^\('([^']*)', `)
	padding     = lazy.Regexp(`^\('', '\|V([1-9]\d*)'\)`)
	fieldEnd    = lazy.Regexp(`^(?:, \(([\d, ]*)\))?\)`)
	number      = lazy.Regexp(`\d+`)
)

// GoType writes a header's Descr as a Go type, given the Go name of each quoted scalar type.
// Go aligns the fields of a struct, so the caller must still compare its layout with the file's.
func GoType(descr string, scalars map[string]string) (text string, ok bool) {
	p := descrParser{rest: descr, scalars: scalars}
	text, ok = p.descr(0)
	return text, ok && p.rest == ""
}

type descrParser struct {
	rest    string
	scalars map[string]string
}

func (p *descrParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *descrParser) match(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(p.rest)
	if groups != nil {
		p.skip(groups[0])
	}
	return groups
}

func (p *descrParser) descr(depth int) (text string, ok bool) {
	if scalar := p.match(scalarDescr()); scalar != nil {
		text, ok = p.scalars[scalar[0]]
		return text, ok
	}
	if depth == maxNesting || !p.skip("[") {
		return "", false
	}
	var fields []string
	for more := true; more; more = p.skip(", ") {
		field, ok := p.field(depth)
		if !ok {
			return "", false
		}
		fields = append(fields, field)
	}
	return "struct{ " + strings.Join(fields, "; ") + " }", p.skip("]")
}

func (p *descrParser) field(depth int) (text string, ok bool) {
	if size := p.match(padding()); size != nil {
		return fmt.Sprintf("_ [%s]byte", size[1]), true
	}
	name := p.match(fieldStart())
	if name == nil || !token.IsIdentifier(name[1]) {
		return "", false
	}
	elem, ok := p.descr(depth + 1)
	shape := p.match(fieldEnd())
	if !ok || shape == nil {
		return "", false
	}
	text = name[1] + " "
	for _, extent := range number().FindAllString(shape[1], -1) {
		text += "[" + cmp.Or(strings.TrimLeft(extent, "0"), "0") + "]"
	}
	return text + elem, true
}
