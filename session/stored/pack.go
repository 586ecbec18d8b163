package stored

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/internal/lazy"
)

var mainQualifier = lazy.Regexp(`\bmain\.`)

// A Packer gathers the contents of an archive.
type Packer struct {
	Arrays  map[string]*host.Array
	Notes   Notes
	LeftOut []string // each with its reason

	names map[*host.Array]string

	// Of the variable at hand:
	ids   map[reference]int
	added []string // arrays
	depth int
}

// NewPacker returns one that holds nothing.
func NewPacker() *Packer {
	return &Packer{Arrays: map[string]*host.Array{}, Notes: Notes{Variables: map[string]*Node{}}, names: map[*host.Array]string{}}
}

// AddBuffer adds a variable that is a buffer. Where later variables hold the same buffer, they refer to this array.
func (p *Packer) AddBuffer(name string, a *host.Array) {
	p.Arrays[name] = a
	p.names[a] = cmp.Or(p.names[a], name)
}

// A longer list of plain structs is stored as its bytes, which is far smaller, but fits only a type with the same layout.
const maxByField = 1000

var errTooDeep = fmt.Errorf("it is nested more than %d deep", maxDepth)

// Add adds any other variable, or none of it.
func (p *Packer) Add(name string, v reflect.Value) error {
	if v.Kind() == reflect.Chan {
		return errors.New("it is a channel")
	}
	p.ids, p.added = map[reference]int{}, nil
	leftOut := len(p.LeftOut)
	value, err := p.pack(&path{step: name}, v)
	if err != nil {
		for _, name := range p.added {
			delete(p.names, p.Arrays[name])
			delete(p.Arrays, name)
		}
		p.LeftOut = p.LeftOut[:leftOut]
		return err
	}
	p.Notes.Variables[name] = &Node{Type: typeText(v.Type()), Value: value}
	return nil
}

// A path is the way from a variable to a part of it.
type path struct {
	parent *path
	step   string
}

func (p *path) String() string {
	var steps []string
	for ; p != nil; p = p.parent {
		steps = append(steps, p.step)
	}
	slices.Reverse(steps)
	return strings.Join(steps, "")
}

func (p *Packer) leaveOut(at *path, why string) {
	p.LeftOut = append(p.LeftOut, fmt.Sprintf("%s (%s)", at, why))
}

func (p *Packer) pack(at *path, v reflect.Value) (n *Node, err error) {
	if p.depth == maxDepth {
		return nil, errTooDeep
	}
	p.depth++
	defer func() { p.depth-- }()
	t := v.Type()
	switch {
	case isNumber(t):
		return &Node{Type: t.Kind().String(), Bytes: bytesOf(v)}, nil
	case t.Kind() == reflect.String:
		return &Node{Type: "string", Bytes: []byte(v.String())}, nil
	case t.Kind() != reflect.Struct && t.Kind() != reflect.Array && v.IsZero():
		return nil, nil
	case isBuffer(t):
		return p.packBuffer(at, field(v, 0).Interface().(*host.Array)), nil
	case isOpaque(t) || t.Kind() == reflect.Pointer && isOpaque(t.Elem()):
		if !v.IsZero() {
			p.leaveOut(at, "a "+typeText(t))
		}
		return nil, nil
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Map:
		return p.packShared(at, v)
	case reflect.Interface:
		n = &Node{Type: typeText(v.Elem().Type())}
		if n.Value, err = p.pack(at, addressable(v.Elem())); n.Value == nil && !v.Elem().IsZero() {
			return nil, err // it was left out
		}
	case reflect.Slice, reflect.Array:
		if isNumber(t.Elem()) || v.Len() > maxByField && t.Elem().Size() > 0 && layoutOf(t.Elem()) != "" {
			return &Node{Type: layoutOf(t.Elem()), Bytes: bytesOf(v)}, nil
		}
		n = &Node{Items: make([]*Node, v.Len())}
		for i := 0; i < v.Len() && err == nil; i++ {
			n.Items[i], err = p.pack(&path{at, fmt.Sprintf("[%d]", i)}, v.Index(i))
		}
	case reflect.Struct:
		n = &Node{Fields: map[string]*Node{}}
		for i := 0; i < t.NumField() && err == nil; i++ {
			if name := t.Field(i).Name; name != "_" {
				n.Fields[name], err = p.pack(&path{at, "." + name}, field(v, i))
			}
		}
	default:
		p.leaveOut(at, "a "+t.Kind().String())
	}
	return n, err
}

func (p *Packer) packBuffer(at *path, a *host.Array) *Node {
	if a == nil {
		return nil
	}
	if a.Freed() {
		p.leaveOut(at, "freed")
		return nil
	}
	if p.names[a] == "" {
		name := p.unusedName(at.String())
		p.AddBuffer(name, a)
		p.added = append(p.added, name)
	}
	return &Node{Array: p.names[a]}
}

// unusedName returns a name that a zip file can have, that is no variable's, and that no other array has.
func (p *Packer) unusedName(name string) string {
	const longest = 200
	name = strings.NewReplacer("/", "_", `\`, "_").Replace(strings.ToValidUTF8(name[:min(len(name), longest)], ""))
	if p.Arrays[name] != nil || !strings.ContainsAny(name, ".[") {
		name += fmt.Sprintf("#%d", len(p.Arrays))
	}
	return name
}

// packShared packs a pointer or a map, which the variable may hold more than once, and in a cycle.
func (p *Packer) packShared(at *path, v reflect.Value) (n *Node, err error) {
	if v.Kind() == reflect.Pointer && isBuffer(v.Type().Elem()) {
		return p.pack(at, v.Elem()) // its array's name identifies it
	}
	if id := p.ids[referenceTo(v)]; id != 0 {
		return &Node{ID: id}, nil
	}
	n = &Node{ID: len(p.ids) + 1}
	p.ids[referenceTo(v)] = n.ID
	if v.Kind() == reflect.Pointer {
		n.Value, err = p.pack(at, v.Elem())
		return n, err
	}
	entries := map[string][][2]reflect.Value{} // by label, so that the same map gives the same file
	for key, value := range v.Seq2() {
		entries[keyLabel(key)] = append(entries[keyLabel(key)], [2]reflect.Value{key, value})
	}
	for _, label := range slices.Sorted(maps.Keys(entries)) {
		for _, entry := range entries[label] {
			for _, part := range entry {
				item, err := p.pack(&path{at, label}, addressable(part))
				if err != nil {
					return nil, err
				}
				n.Items = append(n.Items, item)
			}
		}
	}
	return n, nil
}

// keyLabel writes a map's key as an index, and calls none of its methods.
func keyLabel(key reflect.Value) string {
	switch {
	case key.Kind() == reflect.String:
		return fmt.Sprintf("[%q]", key.String())
	case key.CanInt():
		return fmt.Sprintf("[%d]", key.Int())
	case key.CanUint():
		return fmt.Sprintf("[%d]", key.Uint())
	}
	return "[key]"
}
