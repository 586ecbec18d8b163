package csource

import (
	"slices"
	"strings"
)

// A Member is a member of a struct or a union.
type Member struct {
	Name     string // "" for a struct or a union without one
	HasUnion bool   // it shares its bytes with other members, or has parts that do

	cType string // the word before the first name of its declaration
}

// Definitions are the structs and unions of a source in C, by their tags and by the names that typedefs give them.
type Definitions map[string][]Member

// Structs returns the definitions in text, but not those that are inside another or in a function.
func Structs(text string) Definitions {
	c, structs, hasUnion := pair(withoutDirectives(Scan(text))), Definitions{}, map[string]bool{}
	for i := 0; i < len(c.tokens); i = c.closing[i] + 1 {
		kind := c.text(i)
		if kind != "struct" && kind != "union" {
			continue
		}
		body, names := c.namesFrom(i + 1)
		if i = body - 1; c.text(body) != "{" {
			continue
		}
		members, sharesBytes := c.members(body), false
		for k, m := range members {
			members[k].HasUnion = m.HasUnion || kind == "union" || hasUnion[m.cType]
			sharesBytes = sharesBytes || members[k].HasUnion
		}
		_, aliases := c.namesFrom(c.closing[body] + 1)
		for _, name := range append(names, aliases...) {
			structs[name], hasUnion[name] = members, sharesBytes
		}
		i = body
	}
	return structs
}

// Members returns the members of a type such as "Point" or "struct point", or nil.
func (d Definitions) Members(cType string) []Member {
	return d[cType[strings.LastIndex(cType, " ")+1:]]
}

// namesFrom reads up to two words from i on, with any attributes among them.
func (c code) namesFrom(i int) (end int, names []string) {
	for ; i < len(c.tokens) && c.tokens[i].IsWord() && len(names) < 2; i++ {
		if slices.Contains(attributes, c.text(i)) && c.text(i+1) == "(" {
			i = c.closing[i+1]
		} else {
			names = append(names, c.text(i))
		}
	}
	return i, names
}

func (c code) members(body int) (members []Member) {
	for _, declaration := range c.split(c.inside(body), ";") {
		var m Member
		m.HasUnion = slices.ContainsFunc(c.tokens[declaration.start:declaration.end], func(t Token) bool { return t.Text == "union" })
		for n, declarator := range c.split(declaration, ",") {
			m.Name = c.declared(declarator, false)
			for i := declarator.start; n == 0 && i < declarator.end && c.text(i) != m.Name; i = c.closing[i] + 1 {
				if c.tokens[i].IsWord() {
					m.cType = c.text(i)
				}
			}
			members = append(members, m)
		}
	}
	return members
}
