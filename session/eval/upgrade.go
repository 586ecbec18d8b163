package eval

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

// A type that gains or changes a method gets a new run-time type. Variables are
// simply seen as that type, but a value inside an interface carries its own.
type upgrader struct {
	e       *Evaluator
	current map[reflect.Type]reflect.Type
	seen    map[visit]bool
}

type visit struct {
	address unsafe.Pointer
	typ     reflect.Type
	length  int
}

func (e *Evaluator) newUpgrader() *upgrader {
	return &upgrader{e, map[reflect.Type]reflect.Type{}, map[visit]bool{}}
}

// upgradeValues gives the interface values that the session's variables reach the methods that decls add.
func (e *Evaluator) upgradeValues(decls []*decl) {
	if !slices.ContainsFunc(decls, func(d *decl) bool { return strings.Contains(d.name, ".") }) {
		return
	}
	u := e.newUpgrader()
	for _, b := range e.scope.names {
		if v := b.variable; v != nil {
			u.walk(v.pointer(v.runtime))
		}
	}
}

// edition returns today's edition of t.
func (u *upgrader) edition(t reflect.Type) reflect.Type {
	if now, ok := u.current[t]; ok {
		return now
	}
	now := t
	switch source := u.e.types.Source(t); {
	case source != nil:
		checked := u.e.check(u.e.scope, func(unit *unit) { unit.addVar(rootName, unit.spell(source)) })
		if len(checked.problems) == 0 {
			now = checked.view.Type(checked.pkg.Scope().Lookup(rootName).Type())
		}
	case t.Name() != "":
	case t.Kind() == reflect.Pointer:
		now = reflect.PointerTo(u.edition(t.Elem()))
	case t.Kind() == reflect.Slice:
		now = reflect.SliceOf(u.edition(t.Elem()))
	case t.Kind() == reflect.Array:
		now = reflect.ArrayOf(t.Len(), u.edition(t.Elem()))
	case t.Kind() == reflect.Map:
		now = reflect.MapOf(u.edition(t.Key()), u.edition(t.Elem()))
	}
	u.current[t] = now
	return now
}

// isHolder reports whether t is a library's struct that keeps the user's values, and can be read without its lock.
func isHolder(t reflect.Type) bool {
	return t == reflect.TypeFor[sync.Map]() || t == reflect.TypeFor[atomic.Value]() || t.String() == "context.valueCtx" ||
		strings.HasPrefix(t.PkgPath(), "container/") || reflect.PointerTo(t).Implements(reflect.TypeFor[error]())
}

// inert reports whether a value of type t holds no interface that a cell put there.
func (u *upgrader) inert(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Interface:
		return false
	case reflect.Slice, reflect.Array:
		return t.Elem().Kind() <= reflect.Complex128 || t.Elem().Kind() == reflect.String
	case reflect.Struct:
		return t.Name() != "" && u.e.types.Source(t) == nil && !isHolder(t)
	}
	return t.Kind() != reflect.Pointer && t.Kind() != reflect.Map
}

// walk upgrades what v holds, and reports whether that changed v itself.
func (u *upgrader) walk(v reflect.Value) (changed bool) {
	if u.inert(v.Type()) {
		return false
	}
	if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		here := visit{address: v.UnsafePointer(), typ: v.Type()}
		if kind == reflect.Slice {
			here.length = v.Len()
		}
		if v.IsNil() || u.seen[here] {
			return false
		}
		u.seen[here] = true
	}
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() {
			return false
		}
		held := rt.Copy(v.Elem())
		changed = u.walk(held)
		if now := u.edition(held.Type()); now != held.Type() && now.Implements(v.Type()) {
			held, changed = rtype.Reinterpret(held, now), true
		}
		if changed {
			v.Set(held)
		}
	case reflect.Pointer:
		u.walk(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			changed = u.walk(v.Index(i)) && v.Kind() == reflect.Array || changed
		}
	case reflect.Struct:
		if m, ok := v.Addr().Interface().(*sync.Map); ok {
			for old, value := range m.Range {
				if entry := [2]any{old, value}; u.walk(reflect.ValueOf(&entry).Elem()) {
					m.Delete(old)
					m.Store(entry[0], entry[1])
				}
			}
			return false
		}
		for _, f := range v.Fields() {
			changed = u.walk(reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()) || changed
		}
	case reflect.Map:
		if u.inert(v.Type().Key()) && u.inert(v.Type().Elem()) {
			return false
		}
		for _, old := range v.MapKeys() {
			if found := v.MapIndex(old); found.IsValid() {
				key, value := rt.Copy(old), rt.Copy(found)
				if newKey, newValue := u.walk(key), u.walk(value); newKey || newValue {
					v.SetMapIndex(old, reflect.Value{})
					v.SetMapIndex(key, value)
				}
			}
		}
	}
	return changed
}
