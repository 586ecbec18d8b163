package eval

import (
	"go/types"
	"slices"
)

// A Remainder is the part of a cell that has not run.
type Remainder struct {
	Start       int      // of the first item that is not finished
	StepsOfItem int      // how many of that item's statements are
	Variables   []string // declarations of what the cell's functions use, and only the remainder defines
}

// Unfinished returns what is left of the cell once some of its steps have run.
func (p *Program) Unfinished(stepsDone int) Remainder {
	rest := Remainder{Start: len(p.cell.Text)}
	if stepsDone >= len(p.steps) {
		return rest
	}
	// A call of init or main has no item, and nor does a variable of a whole program.
	if item := p.steps[stepsDone].item; item.End > 0 {
		rest.Start = item.Start
		for _, s := range p.steps[:stepsDone] {
			if s.item == item {
				rest.StepsOfItem++
			}
		}
	}
	p.e.mu.Lock()
	defer p.e.mu.Unlock()
	needed := map[string]bool{}
	for _, d := range p.decls {
		for _, name := range slices.Concat(d.uses, d.bodyUses) {
			needed[name] = true
		}
	}
	for _, s := range p.steps[stepsDone:] {
		for _, b := range s.defines {
			v := b.variable
			present := p.e.scope.lookup(v.name).variable
			isThere := present != nil && present.typ.String() == v.typ.String()
			if needed[v.name] && !isThere {
				rest.Variables = append(rest.Variables, "var "+v.name+" "+plain(types.TypeString(v.typ, packageQualifier)))
				needed[v.name] = false
			}
		}
	}
	return rest
}
