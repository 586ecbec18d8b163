package kernel

// A cloner copies statements and expressions. No expression is used in two places of a copy.
type cloner struct {
	vars   map[*Var]*Var // nil to keep the variables
	blocks map[*Block]*Block
}

func newCloner() *cloner { return &cloner{vars: map[*Var]*Var{}, blocks: map[*Block]*Block{}} }

// Clone returns a copy of f that can be changed freely.
func (f *Func) Clone() *Func { return newCloner().function(f) }

// copyOf copies statements of a function for use elsewhere in it.
func copyOf(list ...Stmt) []Stmt { return (&cloner{blocks: map[*Block]*Block{}}).list(list) }

func mapped[T any](items []T, change func(T) T) []T {
	if items == nil {
		return nil
	}
	changed := make([]T, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

func (c *cloner) function(f *Func) *Func {
	clone := *f
	clone.Params = mapped(f.Params, func(p Param) Param { return Param{p.Kind, c.variable(p.Var), c.variable(p.Len)} })
	clone.Results, clone.Shared = mapped(f.Results, c.variable), mapped(f.Shared, c.variable)
	clone.Body = c.statement(f.Body).(*Block)
	return &clone
}

func (c *cloner) variable(v *Var) *Var {
	if v == nil || c.vars == nil {
		return v
	}
	if c.vars[v] == nil {
		c.vars[v] = new(*v)
	}
	return c.vars[v]
}

func (c *cloner) expr(e *Expr) *Expr {
	clone := *e
	clone.Var, clone.Args = c.variable(e.Var), mapped(e.Args, c.expr)
	return &clone
}

func (c *cloner) list(list []Stmt) []Stmt { return mapped(list, c.statement) }

func (c *cloner) statement(s Stmt) Stmt {
	switch s := s.(type) {
	case *Assign:
		return &Assign{c.expr(s.Place), c.expr(s.Value), s.Pos}
	case *If:
		return &If{c.expr(s.Cond), c.list(s.Then), c.list(s.Else)}
	case *Block:
		clone := new(*s)
		c.blocks[s] = clone
		clone.Body = c.list(s.Body)
		return clone
	case *Exit:
		if inside := c.blocks[s.From]; inside != nil {
			return &Exit{inside}
		}
		return &Exit{s.From}
	case *Barrier:
		return new(*s)
	case *Fence:
		return new(*s)
	case *Report:
		return &Report{c.expr(s.When), s.Message, mapped(s.Values, c.expr), s.Unchecked}
	case *Atomic:
		return &Atomic{s.Op, c.variable(s.Result), mapped(s.Args, c.expr), s.Pos}
	case *Warp:
		return &Warp{s.Op, c.variable(s.Result), mapped(s.Args, c.expr), s.Pos}
	}
	invoke := s.(*Invoke)
	return &Invoke{c.variable(invoke.Callee), mapped(invoke.Results, c.variable), mapped(invoke.Args, c.expr)}
}
