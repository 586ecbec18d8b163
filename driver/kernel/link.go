package kernel

import (
	"fmt"
	"slices"
)

// MaxStaticShared is how many bytes a kernel's shared variables may have.
const MaxStaticShared = 48 << 10

// StaticShared is the size of f's shared variables.
func (f *Func) StaticShared() (bytes int) {
	for _, v := range f.Shared {
		bytes += roundUp(v.Type.Size, 8)
	}
	return bytes
}

// Link returns kernel k as one launch uses it, and leaves k as it is.
//
// functions holds one function for each Function parameter, in order. Their calls are inlined, those parameters are dropped,
// and their captured variables are added after k's own.
func Link(k *Func, functions []*Func) (*Func, error) {
	k = k.Clone()
	var params, captured []Param
	for _, p := range k.Params {
		if p.Kind != Function {
			params = append(params, p)
			continue
		}
		callee := functions[0].Clone()
		functions = functions[1:]
		if err := inlineCalls(k, p.Var, callee); err != nil {
			return nil, err
		}
		captured = append(captured, callee.Params[callee.arity():]...)
	}
	k.Params = slices.Concat(params, captured)
	if size := k.StaticShared(); size > MaxStaticShared {
		return nil, fmt.Errorf("kernel %s needs %d bytes of shared variables, over the limit of %d", k.Name, size, MaxStaticShared)
	}
	return k, k.Resolve()
}

// arity is how many parameters a call passes.
func (f *Func) arity() int {
	if i := slices.IndexFunc(f.Params, func(p Param) bool { return p.Kind == Captured }); i >= 0 {
		return i
	}
	return len(f.Params)
}

func inlineCalls(k *Func, param *Var, callee *Func) (err error) {
	k.Shared = append(k.Shared, callee.Shared...)
	replace(k.Body, func(call *Invoke) []Stmt {
		if call.Callee != param {
			return []Stmt{call}
		}
		if !callee.accepts(call) {
			err = fmt.Errorf("kernel %s calls %s with other types than %s takes", k.Name, param.Name, callee.Name)
			return nil
		}
		return inline(call, callee)
	})
	return err
}

func (f *Func) accepts(call *Invoke) bool {
	return slices.EqualFunc(f.Params[:f.arity()], call.Args, func(p Param, arg *Expr) bool { return p.Var.Type.Same(arg.Type) }) &&
		slices.EqualFunc(f.Results, call.Results, func(a, b *Var) bool { return a.Type.Same(b.Type) })
}

// inline gives each call variables of its own, but all calls have the same shared and captured ones.
func inline(call *Invoke, callee *Func) (list []Stmt) {
	c := newCloner()
	for _, v := range callee.Shared {
		c.vars[v] = v
	}
	for _, p := range callee.Params[callee.arity():] {
		c.vars[p.Var] = p.Var
	}
	instance := c.function(callee)
	for i, arg := range call.Args {
		list = append(list, Set(instance.Params[i].Var, arg))
	}
	instance.Body.Note = callee.Name
	list = append(list, instance.Body)
	for i, result := range call.Results {
		list = append(list, Set(result, Use(instance.Results[i])))
	}
	return list
}

// Resolve works out which variables have their address taken, and where each pointer may point.
// It refuses an atomic operation on memory that only one thread has.
func (f *Func) Resolve() error {
	for e := range Exprs(f.Body) {
		if e.Op == Address && e.Args[0].Root().Op == Variable {
			e.Args[0].Root().Var.Addressed = true
		}
	}
	for _, p := range f.Params {
		switch p.Kind {
		case Buffer:
			p.Var.Points = Global
		case SharedMemory:
			p.Var.Points = Shared
		}
	}
	pointers := pointerAssignments(f.Body)
	for _, a := range pointers {
		if v := a.Place.Var; !slices.ContainsFunc(f.Params, func(p Param) bool { return p.Var == v }) {
			v.Points = 0
		}
	}
	for changed := true; changed; {
		changed = false
		for _, a := range pointers {
			if v, space := a.Place.Var, a.Value.Space(); v.Points|space != v.Points {
				v.Points, changed = v.Points|space, true
			}
		}
	}
	for s := range Walk(f.Body) {
		if a, ok := s.(*Atomic); ok && a.Args[0].Space()&Private != 0 {
			return &Error{a.Pos, "an atomic operation on a local variable is not supported on a device: no other thread can see it, so use a buffer or gpu.Shared"}
		}
	}
	return nil
}

// pointerAssignments lists the assignments to pointers, which are always whole variables.
func pointerAssignments(body *Block) (list []*Assign) {
	for s := range Walk(body) {
		if a, ok := s.(*Assign); ok && a.Place.Type.Kind == Pointer {
			list = append(list, a)
		}
	}
	return list
}
