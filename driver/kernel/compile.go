package kernel

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Limits on one kernel.
const (
	MaxStaticShared = 48 << 10 // bytes of gpu.Shared; more needs gpu.SharedMem
	MaxPrivate      = 64 << 10 // bytes of one array or struct variable
	maxStatements   = 200_000  // after inlining
	maxNested       = 6        // calls of one function within itself, as nested loops over an iterator make; more is recursion
)

const gpuPath = "github.com/gpush/gpush/gpu"

func isGPU(obj types.Object, name string) bool {
	return obj.Pkg() != nil && obj.Pkg().Path() == gpuPath && obj.Name() == name
}

// IsKernel reports whether a function of this signature runs on a device: its first parameter is a gpu.Thread.
func IsKernel(s *types.Signature) bool {
	if s.Params().Len() == 0 {
		return false
	}
	named, ok := types.Unalias(s.Params().At(0).Type()).(*types.Named)
	return ok && isGPU(named.Obj(), "Thread")
}

// A Func is the checked source of a function or a function literal.
type Func struct {
	Syntax   ast.Node // *ast.FuncDecl or *ast.FuncLit
	Info     *types.Info
	TypeArgs map[*types.TypeParam]types.Type // its own, or those of the function around it
	Library  *types.Func                     // instead of Syntax, for a function such as math.Sqrt
}

// Name is the function's name, or "func" for a literal.
func (f *Func) Name() string {
	if decl, ok := f.Syntax.(*ast.FuncDecl); ok {
		return decl.Name.Name
	}
	return "func"
}

// ParamNames names the function's parameters.
func (f *Func) ParamNames() (names []string) {
	for param := range signatureOf(f).Params().Variables() {
		if names = append(names, param.Name()); param.Name() == "" || param.Name() == "_" {
			names[len(names)-1] = fmt.Sprint("parameter ", len(names)-1)
		}
	}
	return names
}

// A Resolver returns the current source of a function that a kernel calls, or nil if it has none.
type Resolver func(*types.Func) (*Func, error)

// A Static is what is fixed about an argument when a kernel is compiled.
type Static struct {
	Shared  bool    // the slice is shared memory
	Func    *Func   // the function
	Sources []*Type // it stands for one buffer of each of these element types
}

// A Spec says what to compile.
type Spec struct {
	Func     *Func
	TypeArgs []*Type        // if Func is generic and has none of its own
	Statics  map[int]Static // by parameter, not counting the thread
	Resolve  Resolver
}

// A Capture is a variable from around a function literal.
type Capture struct {
	Var *types.Var
	In  *Func
}

// An Error is Go that a device cannot run.
type Error struct {
	Pos     token.Pos
	Message string
}

func (e *Error) Error() string { return e.Message }

// Position is where the trouble is.
func (e *Error) Position() token.Pos { return e.Pos }

type compiler struct {
	spec     Spec
	kernel   *Kernel
	frame    *frame
	out      *[]Stmt
	pos      token.Pos
	depth    int // of loops
	size     int
	bounds   []bound
	active   map[ast.Node]int // how often each function is being inlined
	resolved map[*types.Func]*Func
	usages   map[ast.Node]*usage
	shared   map[sharedKey]*Var
	captures map[Capture]value
}

// Compile translates a kernel.
func Compile(spec Spec) (k *Kernel, err error) {
	c := &compiler{
		spec: spec, kernel: &Kernel{Name: spec.Func.Name(), Body: &Block{}}, pos: spec.Func.Syntax.Pos(),
		active: map[ast.Node]int{}, resolved: map[*types.Func]*Func{}, usages: map[ast.Node]*usage{}, shared: map[sharedKey]*Var{}, captures: map[Capture]value{},
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.err
		default:
			panic(r)
		}
	}()
	if decl, ok := spec.Func.Syntax.(*ast.FuncDecl); ok {
		c.pos = decl.Name.Pos()
	}
	entry := c.closureOf(spec.Func, spec.TypeArgs)
	c.frame, c.out = entry.frame, &c.kernel.Body.Body
	s := signatureOf(spec.Func)
	if s.Results().Len() > 0 || s.Variadic() || s.Recv() != nil {
		c.fail("a kernel is a plain function with no results and a fixed number of parameters: write results to a slice")
	}
	args := []value{c.thread(c.typeOf(s.Params().At(0).Type()))}
	for i := 1; i < s.Params().Len(); i++ {
		args = append(args, c.parameter(s.Params().At(i), spec.Statics[i-1]))
	}
	c.inline(entry, args, c.kernel.Body)
	inferSpaces(c.kernel.Body)
	c.checkAtomics()
	return c.kernel, nil
}

// A refusal carries an error out of the compiler.
type refusal struct{ err error }

func (c *compiler) fail(format string, args ...any) {
	panic(refusal{&Error{c.pos, fmt.Sprintf(format, args...)}})
}

// refuse takes "what: advice".
func (c *compiler) refuse(format string, args ...any) {
	what, advice, _ := strings.Cut(fmt.Sprintf(format, args...), ": ")
	c.fail("%s is not supported on a device: %s", what, advice)
}

func signatureOf(f *Func) *types.Signature {
	if decl, ok := f.Syntax.(*ast.FuncDecl); ok {
		return f.Info.Defs[decl.Name].(*types.Func).Signature()
	}
	return f.Info.TypeOf(f.Syntax.(*ast.FuncLit)).Underlying().(*types.Signature)
}

// thread is the value of a gpu.Thread: X, Y and Z, then a Dim3 for each other group of coordinates.
func (c *compiler) thread(t *Type) value {
	axes := func(group int) (parts []value) {
		for axis := range 3 {
			parts = append(parts, scalar(&Expr{Op: Coordinate, Type: intType, Index: group + axis}))
		}
		return parts
	}
	thread := value{typ: t, parts: axes(GlobalIdx)}
	for i, group := range []int{ThreadIdx, BlockIdx, BlockDim, GridDim} {
		thread.parts = append(thread.parts, value{typ: t.Fields[3+i].Type, parts: axes(group)})
	}
	return thread
}

func (c *compiler) parameter(v *types.Var, static Static) value {
	if v.Pos().IsValid() {
		c.pos = v.Pos()
	}
	if static.Sources != nil {
		var sources value
		for i, elem := range static.Sources {
			sources.parts = append(sources.parts, c.sliceParameter(fmt.Sprint("src", i), elem, Buffer))
		}
		sources.typ = &Type{Kind: staticKind}
		return sources
	}
	if static.Func != nil {
		f := c.closureOf(static.Func, nil)
		f.argument = true
		return value{typ: &Type{Kind: staticKind, key: "func"}, fn: f}
	}
	switch t := c.typeOf(v.Type()); {
	case t.Kind == sliceKind && t.Elem.Size == 0:
	case t.Kind == sliceKind && static.Shared:
		return c.sliceParameter(v.Name(), t.Elem, SharedMemory)
	case t.Kind == sliceKind:
		return c.sliceParameter(v.Name(), t.Elem, Buffer)
	case t.isPlain():
		return c.valueParameter(v.Name(), t, nil)
	}
	c.refuse("a kernel parameter of type %s: pass numbers, structs of them, and slices", describe(v.Type()))
	return value{}
}

func (c *compiler) valueParameter(name string, t *Type, capture *Capture) value {
	if t.Size == 0 {
		c.refuse("a parameter of size zero: leave it out")
	}
	v := &Var{Name: name, Type: t, fixed: true}
	c.kernel.Params = append(c.kernel.Params, Param{Kind: ByValue, Var: v, Capture: capture})
	return scalar(variable(v))
}

func (c *compiler) sliceParameter(name string, elem *Type, kind ParamKind) value {
	data := &Var{Name: name, Type: pointerTo(elem), Points: Global, fixed: true}
	if kind == SharedMemory {
		data.Points = Shared
	}
	length := &Var{Name: name + "_len", Type: intType, fixed: true}
	c.kernel.Params = append(c.kernel.Params, Param{Kind: kind, Var: data, Len: length})
	return sliceValue(sliceOf(elem), variable(data), variable(length), variable(length))
}

func (c *compiler) checkAtomics() {
	for s := range Walk(c.kernel.Body) {
		if a, ok := s.(*Atomic); ok && a.Args[0].Space()&Private != 0 {
			c.pos = a.Pos
			c.refuse("an atomic operation on a local variable: no other thread can see it, so use a buffer or gpu.Shared")
		}
	}
}

func (c *compiler) emit(s Stmt) {
	if c.size++; c.size > maxStatements {
		c.refuse("a kernel of more than %d statements with its calls inlined: use loops for what repeats", maxStatements)
	}
	*c.out = append(*c.out, s)
}

// collect returns the statements that build emits.
func (c *compiler) collect(build func()) (list []Stmt) {
	outer, bounds := c.out, c.bounds
	c.out = &list
	build()
	c.out, c.bounds = outer, bounds
	return list
}

func (c *compiler) exit(from *Block) {
	from.exits++
	c.emit(&Exit{from})
}

// block emits b with the body that build gives it, or just that body if nothing jumps to its end.
func (c *compiler) block(b *Block, build func()) {
	if b.Loop {
		c.depth++
		defer func() { c.depth-- }()
	}
	b.Body = c.collect(build)
	if n := len(b.Body); n > 0 && !b.Loop {
		if last, ok := b.Body[n-1].(*Exit); ok && last.From == b {
			b.Body, b.exits = b.Body[:n-1], b.exits-1
		}
	}
	if b.Loop || b.exits > 0 || b.Note != "" && len(b.Body) > 1 {
		c.emit(b)
	} else {
		*c.out = append(*c.out, b.Body...)
	}
}

func hasDirective(f *Func, directive string) bool {
	decl, ok := f.Syntax.(*ast.FuncDecl)
	return ok && decl.Doc != nil && slices.ContainsFunc(decl.Doc.List, func(c *ast.Comment) bool { return strings.TrimSpace(c.Text) == directive })
}
