package rtype

import (
	"crypto/sha256"
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// IsUser reports whether obj was declared in a cell.
func IsUser(obj types.Object) bool { return obj.Pkg() != nil && obj.Pkg().Path() == "main" }

// IsLocal reports whether obj was declared inside a function.
func IsLocal(obj types.Object) bool { return obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope() }

// A keyer spells types so that two spellings are equal exactly when the types
// mean the same, even when they come from different runs of the type checker, or processes.
// A user's type is known by its name and by the definitions of all it reaches.
type keyer struct {
	view        *View
	withMethods bool
	origins     map[*types.Named]string
}

func (k *keyer) key(t types.Type) string {
	var b strings.Builder
	writeType(&b, t, k.origin)
	return b.String()
}

func (k *keyer) origin(root *types.Named) string {
	if key, ok := k.origins[root]; ok {
		return key
	}
	reached := []*types.Named{root}
	mention := func(n *types.Named) string {
		if !slices.Contains(reached, n) {
			reached = append(reached, n)
		}
		if IsLocal(n.Obj()) {
			return fmt.Sprint(n.Obj().Name(), "@", n.Obj().Pos(), k.view.instanceOf(n.Obj()).key)
		}
		return n.Obj().Name()
	}
	var definitions []string
	for i := 0; i < len(reached); i++ {
		n := reached[i]
		var b strings.Builder
		b.WriteString(mention(n) + "=")
		writeType(&b, n.Underlying(), mention)
		if k.withMethods {
			for _, m := range slices.SortedFunc(n.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }) {
				b.WriteString(" (")
				writeType(&b, m.Signature().Recv().Type(), mention)
				b.WriteString(")" + m.Name())
				writeType(&b, m.Type(), mention)
			}
		}
		definitions = append(definitions, b.String())
	}
	slices.Sort(definitions[1:])
	key := root.Obj().Name() + "#" + fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(definitions, "\n"))))
	k.origins[root] = key
	return key
}

// writeType spells t without aliases or parameter names; user spells the user's named types.
func writeType(b *strings.Builder, t types.Type, user func(*types.Named) string) {
	write := func(before string, t types.Type) {
		b.WriteString(before)
		writeType(b, t, user)
	}
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		b.WriteString(types.Typ[t.Kind()].Name())
	case *types.Named:
		if IsUser(t.Obj()) || IsLocal(t.Obj()) {
			b.WriteString(user(t.Origin()))
		} else if pkg := t.Obj().Pkg(); pkg != nil {
			b.WriteString(pkg.Path() + "." + t.Obj().Name())
		} else {
			b.WriteString(t.Obj().Name())
		}
		separator := "["
		for arg := range t.TypeArgs().Types() {
			write(separator, arg)
			separator = ","
		}
		if t.TypeArgs().Len() > 0 {
			b.WriteString("]")
		}
	case *types.TypeParam:
		fmt.Fprint(b, "$", t.Index())
	case *types.Pointer:
		write("*", t.Elem())
	case *types.Slice:
		write("[]", t.Elem())
	case *types.Array:
		write(fmt.Sprintf("[%d]", t.Len()), t.Elem())
	case *types.Map:
		write("map[", t.Key())
		write("]", t.Elem())
	case *types.Chan:
		write(fmt.Sprintf("chan%d ", t.Dir()), t.Elem())
	case *types.Signature:
		fmt.Fprint(b, "func", t.Variadic())
		writeType(b, t.Params(), user)
		writeType(b, t.Results(), user)
	case *types.Tuple:
		b.WriteString("(")
		for v := range t.Variables() {
			write(",", v.Type())
		}
		b.WriteString(")")
	case *types.Struct:
		b.WriteString("struct{")
		for i := range t.NumFields() {
			write(fmt.Sprintf(";%s %t %q ", t.Field(i).Id(), t.Field(i).Embedded(), t.Tag(i)), t.Field(i).Type())
		}
		b.WriteString("}")
	case *types.Interface:
		b.WriteString("interface{")
		for m := range t.Methods() {
			write(";"+m.Id(), m.Type())
		}
		b.WriteString("}")
	}
}
