package generate

import (
	"cmp"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/driver/kernel/golang"
)

// This file finds the function values that a unit may pass to package gpu.

// A use is a function value, and whether it is launched or is an argument.
type use struct {
	fn       *ssa.Function
	isKernel bool
}

// A demand is for values that could not be traced to their functions.
type demand struct {
	signature *types.Signature // nil for any that is put in an interface
	isKernel  bool
}

// A search covers all the code that a unit can reach.
type search struct {
	g       *generator
	visited map[*ssa.Function]bool
	values  []*ssa.Function                   // in the order in which they were found
	makers  map[*ssa.Function][]*ssa.Function // the functions that have each of those as a value
	sites   map[*ssa.Function]token.Pos       // where each is first used
	boxed   []*types.Signature
	certain map[use]bool
	demands []demand
}

func (g *generator) search(u *unit) *search {
	s := &search{g: g, visited: map[*ssa.Function]bool{}, makers: map[*ssa.Function][]*ssa.Function{}, sites: map[*ssa.Function]token.Pos{}, certain: map[use]bool{}}
	s.visit(g.ssa.Package(u.Types).Func("init"))
	for _, fn := range g.plainFunctions(u) {
		s.visit(g.ssa.FuncValue(fn))
	}
	return s
}

// plainFunctions lists u's functions and methods that are not generic, and that can be named.
func (g *generator) plainFunctions(u *unit) []*types.Func {
	return slices.SortedFunc(func(yield func(*types.Func) bool) {
		for fn := range maps.Keys(g.sources) {
			s := fn.Signature()
			isGeneric := s.TypeParams().Len()+s.RecvTypeParams().Len() > 0
			hasName := fn.Name() != "_" && (fn.Name() != "init" || s.Recv() != nil)
			if fn.Pkg() == u.Types && u.has(fn.Pos()) && !isGeneric && hasName && !yield(fn) {
				return
			}
		}
	}, func(a, b *types.Func) int { return g.compare(a.Pos(), b.Pos()) })
}

// uses lists what may be passed to package gpu.
func (s *search) uses() (list []use) {
	for _, fn := range s.values {
		for _, u := range []use{{fn, true}, {fn, false}} {
			if s.certain[u] || slices.ContainsFunc(s.demands, func(d demand) bool { return s.meets(u, d) }) {
				list = append(list, u)
			}
		}
	}
	return list
}

func (s *search) meets(u use, d demand) bool {
	signature := u.fn.Signature
	if u.isKernel != d.isKernel || u.isKernel && !golang.IsKernel(signature) || isThunk(signature) {
		return false
	} else if d.signature != nil {
		return types.Identical(d.signature, signature)
	}
	return slices.ContainsFunc(s.boxed, func(boxed *types.Signature) bool { return types.Identical(boxed, signature) })
}

// isThunk reports whether a signature is func(), as the work that Try and Record call on the host has.
func isThunk(s *types.Signature) bool { return s.Params().Len()+s.Results().Len() == 0 }

func isInGPU(fn *ssa.Function) bool {
	isWrapper := fn.Synthetic != "" && fn.Origin() == nil && fn.Pkg == nil
	return !isWrapper && fn.Object() != nil && fn.Object().Pkg() != nil && fn.Object().Pkg().Path() == golang.GPUPath
}

func (s *search) visit(fn *ssa.Function) {
	if fn == nil || s.visited[fn] || golang.IsKernel(fn.Signature) {
		return
	}
	s.visited[fn] = true
	for _, block := range fn.Blocks {
		for _, instruction := range block.Instrs {
			s.inspect(fn, instruction)
		}
	}
}

func (s *search) inspect(in *ssa.Function, instruction ssa.Instruction) {
	var callee *ssa.Value
	switch instruction := instruction.(type) {
	case ssa.CallInstruction:
		call := instruction.Common()
		if callee = &call.Value; call.StaticCallee() != nil && isInGPU(call.StaticCallee()) {
			s.traceArguments(call)
		}
	case *ssa.MakeInterface:
		s.box(instruction.X.Type())
	}
	for _, operand := range instruction.Operands(nil) {
		fn, ok := (*operand).(*ssa.Function)
		if !ok {
			continue
		}
		if operand != callee {
			if s.makers[fn] == nil {
				s.values, s.sites[fn] = append(s.values, fn), cmp.Or(instruction.Pos(), in.Pos())
			}
			s.makers[fn] = append(s.makers[fn], in)
			s.escape(fn)
		}
		s.visit(fn)
	}
}

// escape notes that fn may be called from anywhere. If it is one of package gpu's, it may be passed anything.
func (s *search) escape(fn *ssa.Function) {
	if isInGPU(fn) {
		for i := range fn.Signature.Params().Len() {
			s.demand(fn.Signature.Params().At(i).Type(), isKernelParameter(fn.Signature, i))
		}
	}
}

func (s *search) box(t types.Type) {
	if signature, ok := t.Underlying().(*types.Signature); ok {
		s.boxed = append(s.boxed, signature)
	}
	for selection := range s.g.ssa.MethodSets.MethodSet(t).Methods() {
		if pkg := selection.Obj().Pkg(); pkg != nil && (s.g.packages[pkg] != nil || pkg.Path() == golang.GPUPath && isStream(t)) {
			if method := s.g.ssa.MethodValue(selection); method != nil {
				s.escape(method)
				s.visit(method)
			}
		}
	}
}

func isStream(t types.Type) bool { return t.String() == "*"+golang.GPUPath+".Stream" }

// isKernelParameter goes by the name that package gpu gives every parameter that is launched.
func isKernelParameter(s *types.Signature, i int) bool { return s.Params().At(i).Name() == "k" }

func (s *search) traceArguments(call *ssa.CallCommon) {
	signature := call.StaticCallee().Signature
	for i, arg := range call.Args[len(call.Args)-signature.Params().Len():] {
		s.trace(arg, isKernelParameter(signature, i), map[ssa.Value]bool{})
	}
}

// trace follows a value back to the functions that it may be.
func (s *search) trace(v ssa.Value, isKernel bool, seen map[ssa.Value]bool) {
	if seen[v] {
		return
	}
	seen[v] = true
	var sources []ssa.Value
	switch v := v.(type) {
	case *ssa.Const:
		return
	case *ssa.Function:
		s.certain[use{v, isKernel}] = !isThunk(v.Signature)
		return
	case *ssa.MakeClosure:
		sources = []ssa.Value{v.Fn}
	case *ssa.MakeInterface:
		sources = []ssa.Value{v.X}
	case *ssa.ChangeInterface:
		sources = []ssa.Value{v.X}
	case *ssa.ChangeType:
		sources = []ssa.Value{v.X}
	case *ssa.Phi:
		sources = v.Edges
	case *ssa.Slice:
		sources = variadicArguments(v)
	}
	if sources == nil {
		s.demand(v.Type(), isKernel)
	}
	for _, source := range sources {
		s.trace(source, isKernel, seen)
	}
}

// variadicArguments returns what a call has put in a slice, or nil if the slice is another kind.
func variadicArguments(slice *ssa.Slice) (args []ssa.Value) {
	if array, ok := slice.X.(*ssa.Alloc); ok && array.Comment == "varargs" {
		for _, referrer := range *array.Referrers() {
			if element, ok := referrer.(*ssa.IndexAddr); ok {
				args = append(args, (*element.Referrers())[0].(*ssa.Store).Val)
			}
		}
	}
	return args
}

func (s *search) demand(t types.Type, isKernel bool) {
	switch t := t.Underlying().(type) {
	case *types.Signature:
		s.demands = append(s.demands, demand{t, isKernel})
	case *types.Interface:
		if t.Empty() {
			s.demands = append(s.demands, demand{nil, isKernel})
		}
	case *types.Slice:
		if types.IsInterface(t.Elem()) {
			s.demand(t.Elem(), isKernel)
		}
	}
}
