package lower

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/session/eval/rt"
)

// A frame has no room for the temporaries of types past this size.
const largeValue = 256

// A place is an expression for a variable. If it fails, reflect panics in its own
// words, and the checks are then run on the frame to panic in Go's instead.
type place struct {
	text   string
	checks []func(*rt.Frame)
}

func (p place) then(format string, args ...any) place {
	return place{p.text + fmt.Sprintf(format, args...), slices.Clip(p.checks)}
}

// use returns p's text, for the next statement.
func (l *lowerer) use(p place) string {
	l.checks = p.checks
	return p.text
}

// read sets v to what p holds.
func (l *lowerer) read(v ssa.Value, p place) {
	into := l.result(v)
	l.emit("%s = %s", l.view(into, open(into.typ)), l.use(p))
}

// open returns t, or if it has fields that reflect may not set, a type of the same layout that exports them all.
func open(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Array:
		if elem := open(t.Elem()); elem != t.Elem() {
			return reflect.ArrayOf(t.Len(), elem)
		}
	case reflect.Struct:
		fields, same := make([]reflect.StructField, t.NumField()), true
		for i := range fields {
			fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: open(t.Field(i).Type)}
			same = same && t.Field(i).IsExported() && fields[i].Type == t.Field(i).Type
		}
		if !same {
			return reflect.StructOf(fields)
		}
	}
	return t
}

// opened returns a view of x through which every field that it holds or points to can be set. Places start from one.
func (l *lowerer) opened(x operand) operand {
	switch x.typ.Kind() {
	case reflect.Pointer:
		return l.view(x, reflect.PointerTo(open(x.typ.Elem())))
	case reflect.Slice:
		return l.view(x, reflect.SliceOf(open(x.typ.Elem())))
	}
	return l.view(x, open(x.typ))
}

// field returns field i of p, which is a struct of type t or a pointer to one.
func (p place) field(t reflect.Type, i int) place { return p.then(".%s", open(t).Field(i).Name) }

func (l *lowerer) alloc(instr *ssa.Alloc) {
	p := l.result(instr)
	t := p.typ.Elem()
	switch preset, ok := l.presets[instr]; {
	case ok:
		l.apply(instr, nil, func([]reflect.Value) reflect.Value {
			fresh := reflect.New(t)
			fresh.Elem().Set(preset.Elem())
			return fresh
		})
	case t.Size() > 1<<30:
		l.apply(instr, nil, func([]reflect.Value) reflect.Value {
			rt.CheckAllocation(1, t.Size())
			return reflect.New(t)
		})
	default:
		l.emit("%s = new(%s)", p, l.typeName(t))
	}
	for _, i := range ResultsHeldIn(instr) {
		l.helper(nil, []operand{p}, func(f *rt.Frame, in, _ []reflect.Value) { f.KeepResult(i, in[0].Elem()) })
	}
}

func (l *lowerer) load(instr *ssa.UnOp) {
	if _, global := instr.X.(*ssa.Global); global && l.isUsedAtOnce(instr) {
		l.values[instr] = []operand{l.global(instr.X.(*ssa.Global))}
		return
	}
	if earlier, ok := l.loaded[instr.X]; ok {
		l.values[instr] = l.values[earlier]
		return
	}
	l.read(instr, l.deref(instr.X))
	l.loaded[instr.X] = instr
}

// isUsedAtOnce reports whether nothing can write to memory between v and the last of its uses.
func (l *lowerer) isUsedAtOnce(v *ssa.UnOp) bool {
	uses := slices.Clone(*v.Referrers())
	for _, next := range l.rest {
		if len(uses) == 0 {
			break
		}
		switch next := next.(type) {
		case *ssa.IndexAddr:
			if slices.Contains(uses, ssa.Instruction(next)) {
				uses = append(uses, *next.Referrers()...) // where its place will be written out
			}
		case *ssa.UnOp:
			if next.Op == token.ARROW {
				return false
			}
		case *ssa.BinOp, *ssa.Convert, *ssa.MakeInterface:
		case *ssa.Store:
			return !slices.ContainsFunc(uses, func(use ssa.Instruction) bool { return use != next })
		default:
			return false
		}
		uses = slices.DeleteFunc(uses, func(use ssa.Instruction) bool { return use == next })
	}
	return len(uses) == 0
}

// IsBlankField reports whether address is that of a field named _, which keeps its zero value.
func IsBlankField(address ssa.Value) bool {
	field, ok := address.(*ssa.FieldAddr)
	return ok && field.X.Type().Underlying().(*types.Pointer).Elem().Underlying().(*types.Struct).Field(field.Field).Name() == "_"
}

// MayBeNil reports whether a pointer has to be checked before it is followed.
func MayBeNil(p ssa.Value) bool {
	switch p := p.(type) {
	case *ssa.Alloc, *ssa.Global, *ssa.FieldAddr, *ssa.IndexAddr:
		return false
	case *ssa.FreeVar:
		isReceiver := p.Parent().Parent() == nil // of a method value; a literal captures addresses
		return isReceiver
	}
	return true
}

func (l *lowerer) store(instr *ssa.Store) {
	if IsBlankField(instr.Addr) {
		return
	}
	value := l.operand(instr.Val)
	l.emit("%s = %s", l.use(l.deref(instr.Addr)), l.view(value, open(value.typ)))
}

func (l *lowerer) global(g *ssa.Global) operand {
	if l.globals[g] == nil {
		l.globals[g] = l.alias(l.link.Global(g).Elem())
	}
	return l.globals[g]
}

// through returns the place of an expression that goes through pointer p.
func (l *lowerer) through(p ssa.Value, format string) place {
	x := l.operand(p)
	target := place{text: fmt.Sprintf(format, l.opened(x))}
	if !MayBeNil(p) {
		return target
	}
	target.checks = append(target.checks, func(f *rt.Frame) {
		if x.in(f).IsNil() {
			rt.NilDereference()
		}
	})
	return target
}

// deref returns the variable that p points to.
func (l *lowerer) deref(p ssa.Value) place {
	if g, ok := p.(*ssa.Global); ok {
		x := l.global(g)
		return place{text: l.view(x, open(x.typ)).String()}
	} else if known, ok := l.places[p]; ok {
		return known
	}
	return l.through(p, "(*%s)")
}

type addressInstr interface {
	ssa.Value
	ssa.Instruction
}

// setAddress makes v the address of target. If v is only loaded, stored to or
// selected from in its own block, target is written out there instead.
func (l *lowerer) setAddress(v addressInstr, target place) {
	needsAddress := func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.UnOp, *ssa.FieldAddr, *ssa.IndexAddr:
		case *ssa.Store:
			if use.Val == v {
				return true
			}
		default:
			return true
		}
		// A place that may fail must do so within the statement that names it.
		inOtherStatement := use.Pos().IsValid() && l.statementAt(use.Pos()) != l.statementAt(v.Pos())
		failsTooLate := target.checks != nil && inOtherStatement
		return use.Block() != v.Block() || failsTooLate
	}
	if uses := *v.Referrers(); len(uses) == 0 || slices.ContainsFunc(uses, needsAddress) {
		l.emit("%s = &%s", l.opened(l.result(v)), l.use(target))
	} else {
		l.places[v] = target
	}
}

func (l *lowerer) fieldAddr(instr *ssa.FieldAddr) {
	_, known := l.places[instr.X]
	_, global := instr.X.(*ssa.Global)
	if t := l.typeOf(instr.X.Type()).Elem(); known || global {
		l.setAddress(instr, l.deref(instr.X).field(t, instr.Field))
	} else {
		l.setAddress(instr, l.through(instr.X, "%s").field(t, instr.Field))
	}
}

func (l *lowerer) indexAddr(instr *ssa.IndexAddr) {
	if t := l.typeOf(instr.X.Type()); t.Kind() == reflect.Slice {
		l.setAddress(instr, l.element(l.operand(instr.X), instr.Index))
	} else {
		l.setAddress(instr, l.indexed(l.deref(instr.X), instr.Index, func(*rt.Frame) int { return t.Elem().Len() }))
	}
}

// element returns x[index].
func (l *lowerer) element(x operand, index ssa.Value) place {
	return l.indexed(place{text: l.opened(x).String()}, index, func(f *rt.Frame) int { return x.in(f).Len() })
}

func (l *lowerer) indexed(p place, index ssa.Value, length func(*rt.Frame) int) place {
	i := l.operand(index)
	p = p.then("[%s]", i)
	p.checks = append(p.checks, func(f *rt.Frame) { rt.CheckIndex(i.in(f), length(f)) })
	return p
}

// asInt converts an index or a size. An unsigned one that does not fit becomes negative, and so fails its check.
func (l *lowerer) asInt(v ssa.Value) operand {
	x := l.operand(v)
	if x.typ != intType {
		return l.compute(intType, "%s(%s)", l.typeName(intType), x)
	}
	return x
}
