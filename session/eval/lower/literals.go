package lower

import (
	"go/token"
	"reflect"
	"slices"
	"unsafe"

	"golang.org/x/tools/go/ssa"
)

// A preset is the constant part of a composite literal. A table of data is then one copy, not an operation for each number.
type preset struct {
	value  reflect.Value     // a pointer
	folded []ssa.Instruction // that it stands for
	uses   int               // how many of them use the literal directly
}

const (
	minPreset      = 64 // instructions
	maxPresetBytes = 64 << 20
)

func (l *lowerer) presetLiterals(b *ssa.BasicBlock) {
	found := map[ssa.Value]*preset{}
	for _, instr := range b.Instrs {
		literal, _ := l.literalFilledBy(instr).(*ssa.Alloc)
		if literal == nil || literal.Block() != b || l.typeOf(literal.Type()).Elem().Size() > maxPresetBytes {
			continue
		}
		store := instr.(*ssa.Store)
		offset, path, ok := l.constantPath(store.Addr)
		if !ok {
			continue
		}
		value, parts := l.constantPart(store.Val, found)
		if !value.IsValid() {
			continue
		}
		if found[literal] == nil {
			found[literal] = &preset{value: reflect.New(l.typeOf(literal.Type()).Elem())}
		}
		p := found[literal]
		reflect.NewAt(value.Type(), unsafe.Add(p.value.UnsafePointer(), offset)).Elem().Set(value)
		p.folded, p.uses = append(p.folded, slices.Concat(path, parts, []ssa.Instruction{store})...), p.uses+1
	}
	for literal, p := range found {
		if len(p.folded) >= minPreset {
			l.presets[literal] = p.value
			for _, instr := range p.folded {
				l.folded[instr] = true
			}
		}
	}
}

// constantPath returns where in its literal an address is, and the instructions that compute only that.
func (l *lowerer) constantPath(address ssa.Value) (offset uintptr, path []ssa.Instruction, ok bool) {
	for !isLiteral(address) {
		if len(*address.Referrers()) != 1 {
			return 0, nil, false
		}
		switch part := address.(type) {
		case *ssa.FieldAddr:
			field := l.typeOf(part.X.Type()).Elem().Field(part.Field)
			if offset, path, address = offset+field.Offset, append(path, part), part.X; field.Name == "_" {
				return 0, nil, false
			}
		case *ssa.IndexAddr:
			index, isConstant := part.Index.(*ssa.Const)
			if !isConstant {
				return 0, nil, false
			}
			offset, path, address = offset+uintptr(index.Int64())*l.typeOf(part.Type()).Elem().Size(), append(path, part), part.X
		}
	}
	return offset, path, true
}

// constantPart returns v if it is a constant, or a literal of constants, which it takes out of found.
func (l *lowerer) constantPart(v ssa.Value, found map[ssa.Value]*preset) (reflect.Value, []ssa.Instruction) {
	switch v := v.(type) {
	case *ssa.Const:
		if v.Value == nil {
			return reflect.Zero(l.typeOf(v.Type())), nil
		}
		return Constant(v, l.typeOf(v.Type())), nil
	case *ssa.UnOp:
		if inner := found[v.X]; inner != nil && v.Op == token.MUL && len(*v.Referrers()) == 1 && len(*v.X.Referrers()) == inner.uses+1 {
			delete(found, v.X)
			return inner.value.Elem(), append(inner.folded, v, v.X.(*ssa.Alloc))
		}
	}
	return reflect.Value{}, nil
}
