package c

import (
	"slices"

	"github.com/gpush/gpush/driver/kernel"
)

// findHomes decides where each variable is declared: in the innermost list of statements that holds all its uses,
// or if its address is taken, in the outermost.
func (p *printer) findHomes() {
	var path []*[]kernel.Stmt
	var inOrder []*kernel.Var
	homes := map[*kernel.Var][]*[]kernel.Stmt{} // the path to the list
	use := func(v *kernel.Var) {
		if _, isDeclared := p.vars[v]; v == nil || isDeclared {
			return
		}
		home := homes[v]
		if home == nil {
			home, inOrder = slices.Clone(path), append(inOrder, v)
		}
		common := 1
		for !v.Addressed && common < min(len(path), len(home)) && path[common] == home[common] {
			common++
		}
		homes[v] = home[:common]
	}
	var visit func(list *[]kernel.Stmt)
	visit = func(list *[]kernel.Stmt) {
		path = append(path, list)
		for _, s := range *list {
			for _, v := range kernel.Assigned(s) {
				use(v)
			}
			for _, operand := range s.Operands() {
				for e := range (*operand).Parts() {
					use(e.Var)
				}
			}
			switch s := s.(type) {
			case *kernel.If:
				visit(&s.Then)
				visit(&s.Else)
			case *kernel.Block:
				visit(&s.Body)
			}
		}
		path = path[:len(path)-1]
	}
	visit(&p.kernel.Body.Body)
	p.residents = map[*[]kernel.Stmt][]*kernel.Var{}
	for _, v := range inOrder {
		if v.Type.IsAggregate() {
			p.program.Private += v.Type.Size
		}
		list := homes[v][len(homes[v])-1]
		p.residents[list] = append(p.residents[list], v)
	}
}
