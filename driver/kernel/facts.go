package kernel

import (
	"cmp"
	"maps"
	"slices"
)

// Alignment is the size of a device's widest load.
const Alignment = 16

// A Source is a sort of number that the host knows at a launch.
type Source uint8

// The sources.
const (
	GridSize  Source = iota // Index is an axis
	BlockSize               // likewise
	Length                  // of the parameter at Index
	Value                   // an integer or a bool, at Offset in the parameter at Index
	Aligned                 // 1 if every buffer starts at a multiple of Alignment
	Disjoint                // 1 if no buffer that the kernel writes overlaps another
)

// An Input is one number that the host knows at a launch.
type Input struct {
	Source        Source
	Index, Offset int
	Kind          Kind // of a Value
}

// Facts bound the inputs of some launches. An input that is missing may have any value.
type Facts map[Input]Range

func (f Facts) holds(flag Source) bool { return f[Input{Source: flag}] == Point(1) }

// maxValueInputs bounds what a launch has to look at.
const maxValueInputs = 32

// inputFinder recognizes the expressions that read an input.
type inputFinder struct {
	lengths, values map[*Var]int // the index of a parameter that never changes
}

func newInputFinder(f *Func, uses map[*Var]useCount) inputFinder {
	finder := inputFinder{map[*Var]int{}, map[*Var]int{}}
	isConstant := func(v *Var) bool { return uses[v].writes == 1 && !v.Addressed }
	for i, p := range f.Params {
		if p.Len != nil && isConstant(p.Len) {
			finder.lengths[p.Len] = i
		} else if p.Len == nil && isConstant(p.Var) {
			finder.values[p.Var] = i
		}
	}
	return finder
}

// inputOf returns the input that e reads, if it does.
func (f inputFinder) inputOf(e *Expr) (Input, bool) {
	if e.Op == Coordinate {
		source, ok := map[int]Source{GridDim: GridSize, BlockDim: BlockSize}[e.Index/3*3]
		return Input{Source: source, Index: e.Index % 3}, ok
	}
	if !e.Type.IsInteger() && e.Type.Kind != Bool {
		return Input{}, false
	}
	input := Input{Source: Value, Kind: e.Type.Kind}
	for ; e.Op != Variable; e = e.Args[0] {
		switch {
		case e.Op == Field:
			input.Offset += e.Args[0].Type.Fields[e.Index].Offset
		case e.Op == Element && e.Args[1].Op == Const && e.Args[1].Bits < uint64(e.Args[0].Type.Len):
			input.Offset += int(e.Args[1].Bits) * e.Type.Size
		default:
			return Input{}, false
		}
	}
	if index, ok := f.lengths[e.Var]; ok {
		return Input{Source: Length, Index: index}, true
	}
	index, ok := f.values[e.Var]
	input.Index = index
	return input, ok
}

// Inputs lists the inputs that are worth knowing for kernel k: the shape of the
// launch, and the parameters that an index, a condition or a divisor is worked out from.
func Inputs(k *Func) []Input {
	inputs := []Input{{Source: Aligned}, {Source: Disjoint}}
	for axis := range 3 {
		inputs = append(inputs, Input{Source: GridSize, Index: axis}, Input{Source: BlockSize, Index: axis})
	}
	finder, found := newInputFinder(k, countUses(k)), map[Input]bool{}
	sourcesOf(k.Body, decidingExprs(k.Body), func(e *Expr) bool {
		if input, ok := finder.inputOf(e); ok && e.Op != Coordinate {
			found[input] = true
		}
		return !e.Type.IsFloat() && e.Op != Deref
	})
	sorted := slices.SortedFunc(maps.Keys(found), func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), a.Index-b.Index, a.Offset-b.Offset)
	})
	return append(inputs, sorted[:min(len(sorted), len(k.Params)+maxValueInputs)]...)
}

func decidingExprs(body *Block) (deciding []*Expr) {
	for s := range Walk(body) {
		switch s := s.(type) {
		case *If:
			deciding = append(deciding, s.Cond)
		case *Report:
			deciding = append(deciding, s.When)
		}
	}
	for e := range Exprs(body) {
		if e.Op == Offset || e.Op == Element || e.Op == Div || e.Op == Rem {
			deciding = append(deciding, e.Args[1])
		}
	}
	return deciding
}

// specialize puts a constant in the place of each input that has one value, and of each coordinate along an axis of size one.
func specialize(l *lowering) {
	finder := newInputFinder(l.Func, countUses(l.Func))
	isFlat := func(source Source, axis int) bool { return l.Facts[Input{Source: source, Index: axis}] == Point(1) }
	rewriteExprs(l.Body.Body, func(e *Expr) *Expr {
		if input, ok := finder.inputOf(e); ok {
			if known, ok := l.Facts[input]; ok && known.IsPoint() {
				return Constant(e.Type, uint64(known.Lo))
			}
		}
		if e.Op != Coordinate {
			return e
		}
		axis := e.Index % 3
		oneThread, oneBlock := isFlat(BlockSize, axis), isFlat(GridSize, axis)
		switch group := e.Index - axis; {
		case group == ThreadIdx && oneThread, group == BlockIdx && oneBlock, group == GlobalIdx && oneThread && oneBlock:
			return Int(0)
		case group == GlobalIdx:
			if size := l.Facts[Input{Source: BlockSize, Index: axis}]; size.IsPoint() && size.Lo > 0 {
				return Binary(Add, Binary(Mul, Axis(BlockIdx, axis), Int(int(size.Lo))), Axis(ThreadIdx, axis))
			}
		}
		return e
	})
}
