package c

import (
	"fmt"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/internal/lazy"
)

// names gives C names to variables and types.
type names struct {
	taken    map[string]int
	vars     map[*kernel.Var]string
	types    map[string]string
	typedefs []string
	float64  bool
}

func newNames() *names {
	return &names{taken: map[string]int{}, vars: map[*kernel.Var]string{}, types: map[string]string{}}
}

var (
	notC = lazy.Regexp(`[^A-Za-z0-9]+`)
	// No keyword, type, macro or function of either dialect, and none of the printer's own names, looks like this.
	neverReserved = lazy.Regexp(`^([a-z]|[a-df-hj-tv-z][0-9]+|go_\w+|[a-z]\w*_(len|cap|offset)\d*)$`)
)

// identifier makes any Go name a C one. The compilers reserve more names than
// they document, so all but a few patterns get a trailing underscore.
func identifier(name string) string {
	if name = strings.Trim(notC().ReplaceAllString(name, "_"), "_"); name == "" || name[0] <= '9' {
		return "v" + name
	}
	return name
}

func escape(name string) string {
	if neverReserved().MatchString(name) {
		return name
	}
	return name + "_"
}

func (n *names) fresh(name string) string {
	base := identifier(name)
	for name = base; n.taken[name] > 0; {
		n.taken[base]++
		name = fmt.Sprint(base, n.taken[base])
	}
	n.taken[name] = 1
	return escape(name)
}

func (n *names) name(v *kernel.Var) string {
	if _, ok := n.vars[v]; !ok {
		n.vars[v] = n.fresh(v.Name)
	}
	return n.vars[v]
}

func fieldName(t *kernel.Type, i int) string {
	name := t.Fields[i].Name
	if identifier(name) != name {
		return fmt.Sprint("field_", i)
	}
	return escape(name)
}

var scalarNames = [...]string{"u8", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "float", "double"}

// typeName declares t if it must. An array is wrapped in a struct, so that it is a value as in Go.
func (n *names) typeName(t *kernel.Type) string {
	if t.IsScalar() {
		n.float64 = n.float64 || t.Kind == kernel.Float64
		return scalarNames[t.Kind]
	}
	if name, ok := n.types[t.Key]; ok {
		return name
	}
	var members []string
	end := 0
	if t.Kind == kernel.Array && t.Size > 0 {
		members, end = []string{fmt.Sprintf("%s v[%d];", n.typeName(t.Elem), t.Len)}, t.Size
	}
	pad := func(to int) {
		if to > end {
			members = append(members, fmt.Sprintf("u8 pad_%d[%d];", end, to-end))
		}
	}
	for i, f := range t.Fields {
		if f.Type.Size > 0 {
			if f.Offset-end >= f.Type.Align || hasEmpty(t) {
				pad(f.Offset)
			}
			members, end = append(members, fmt.Sprintf("%s %s;", n.typeName(f.Type), fieldName(t, i))), f.Offset+f.Type.Size
		}
	}
	if hasEmpty(t) || t.Size == 0 {
		pad(max(t.Size, 1))
	}
	name := t.Name
	if name[0] == '[' {
		name = "array" + name
	}
	n.types[t.Key] = n.fresh(name + "_t")
	n.typedefs = append(n.typedefs, fmt.Sprintf("typedef struct { %s } %s;", strings.Join(members, " "), n.types[t.Key]))
	return n.types[t.Key]
}

// hasEmpty reports whether t has a field of size zero, which C cannot declare but which may move the others.
func hasEmpty(t *kernel.Type) bool {
	for _, f := range t.Fields {
		if f.Type.Size == 0 || hasEmpty(f.Type) {
			return true
		}
	}
	return false
}
