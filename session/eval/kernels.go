package eval

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"runtime"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/session/eval/bindings"
	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

// This file gives the kernel compiler the source of function values. It implements core.Program.

func isKernel(fn *types.Func) bool {
	s := fn.Signature()
	return s.Recv() == nil && s.Results().Len() == 0 && kernel.IsKernel(s)
}

// checkKernels refuses, where they are declared, the cell's kernels that no device could run.
func (p *Program) checkKernels() {
	for _, name := range p.kernels {
		source, err := p.e.declaredSource(p.after, p.after.lookup(name).decl)
		if err == nil && isConcrete(source) {
			_, err = kernel.Compile(kernel.Spec{Func: source, Resolve: p.e.resolver(p.after)})
		}
		if refusal, ok := errors.AsType[*kernel.Error](err); ok && !p.isCalled(name) {
			p.errorf(refusal.Pos, "%s", refusal.Message)
		}
	}
}

// isCalled reports whether another function of the cell calls name, which may then be only a helper.
func (p *Program) isCalled(name string) bool {
	for _, d := range p.decls {
		if d.name == name {
			continue
		}
		for n := range ast.Preorder(d.syntax) {
			if call, ok := n.(*ast.CallExpr); ok {
				if id, ok := call.Fun.(*ast.Ident); ok && id.Name == name {
					return true
				}
			}
		}
	}
	return false
}

// isConcrete reports whether f could be launched as it is: it is not generic, and it is not a helper
// whose parameters (functions, pointers) only another kernel or a launch can supply.
func isConcrete(f *kernel.Func) bool {
	s := f.Info.Defs[f.Syntax.(*ast.FuncDecl).Name].(*types.Func).Signature()
	for param := range s.Params().Variables() {
		switch t := param.Type().Underlying().(type) {
		case *types.Signature:
			return false
		case *types.Pointer:
			if named, ok := types.Unalias(t.Elem()).(*types.Named); !ok || rtype.IsUser(named.Obj()) {
				return false
			}
		}
	}
	return s.TypeParams().Len() == 0
}

func (e *Evaluator) declaredSource(env *scope, d *decl) (*kernel.Func, error) {
	u := e.check(env, func(u *unit) { u.includeWhole(d) })
	return &kernel.Func{Syntax: d.syntax, Info: u.info}, e.compileError(u.problems)
}

func (e *Evaluator) resolver(env *scope) kernel.Resolver {
	return func(fn *types.Func) (*kernel.Func, error) {
		if !rtype.IsUser(fn) {
			return e.librarySource(fn), nil
		}
		d := env.lookup(fn.Name()).decl
		if recv := fn.Signature().Recv(); recv != nil {
			d = env.method(receiverBase(recv.Type()).Obj().Name(), fn.Name())
		}
		if d == nil || d.function() == nil {
			return nil, fmt.Errorf("%s is no longer a function", fn.Name())
		}
		return e.declaredSource(env, d)
	}
}

// librarySource returns the source of a private function of package gpu, or of one of package cmp.
func (e *Evaluator) librarySource(fn *types.Func) *kernel.Func {
	if path := fn.Pkg().Path(); path != "cmp" && (path != bindings.GPU || fn.Exported()) {
		return nil
	}
	source := e.library.Source(fn.Pkg())
	for _, file := range source.Files {
		for _, d := range file.Decls {
			if d, ok := d.(*ast.FuncDecl); ok && source.Info.Defs[d.Name] == fn {
				return &kernel.Func{Syntax: d, Info: source.Info}
			}
		}
	}
	return nil
}

// Builtin returns a kernel of package gpu.
func (e *Evaluator) Builtin(name string) *kernel.Func {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.librarySource(e.library.MustImport(bindings.GPU).Scope().Lookup(name).(*types.Func))
}

// Compile compiles a kernel against the session's current declarations.
func (e *Evaluator) Compile(spec kernel.Spec) (*kernel.Kernel, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	spec.Resolve = e.resolver(e.scope)
	return kernel.Compile(spec)
}

// Version changes whenever a name is given another meaning.
func (e *Evaluator) Version() int64 { return e.version.Load() }

// Identify returns what all closures of fn's code have in common.
func (e *Evaluator) Identify(fn reflect.Value) any {
	if c := rt.ClosureOf(fn); c != nil {
		return c.Proc
	}
	if name := runtime.FuncForPC(fn.Pointer()).Name(); strings.HasPrefix(name, "math.") || strings.HasPrefix(name, "math/bits.") {
		return name
	}
	return nil
}

// Source returns the source of a function value.
func (e *Evaluator) Source(fn reflect.Value) (*kernel.Func, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch id := e.Identify(fn).(type) {
	case string:
		path, name, _ := strings.Cut(id, ".")
		if obj, ok := e.library.MustImport(path).Scope().Lookup(name).(*types.Func); ok {
			return &kernel.Func{Library: obj}, nil
		}
	case *slot:
		if id.pkg != nil && id.pkg.Path() == bindings.GPU && id.recv == nil {
			return &kernel.Func{Library: id.pkg.Scope().Lookup(id.name).(*types.Func)}, nil
		} else if id.user {
			u, fn, err := id.resolve()
			if err != nil {
				return nil, err
			}
			return u.source(fn)
		}
	case *literal:
		if err := id.checkFresh(); err != nil {
			return nil, err
		}
		if method, ok := id.fn.Object().(*types.Func); ok && strings.HasSuffix(id.fn.Name(), "$thunk") && rtype.IsUser(method) {
			if recv := id.fn.Signature.Params().At(0).Type(); !types.IsInterface(recv) && types.Identical(recv, method.Signature().Recv().Type()) {
				return e.methodSource(method, rtype.TypeArgs(receiverBase(recv)))
			}
		}
		return id.unit.source(id.fn)
	}
	return nil, errNoSource
}

// methodSource is the source of a method expression such as T.Add.
func (e *Evaluator) methodSource(method *types.Func, typeArgs []types.Type) (*kernel.Func, error) {
	f, err := e.resolver(e.scope)(method)
	if err != nil {
		return nil, err
	}
	params := f.Info.Defs[f.Syntax.(*ast.FuncDecl).Name].(*types.Func).Signature().RecvTypeParams()
	f.TypeArgs = map[*types.TypeParam]types.Type{}
	for i := range min(params.Len(), len(typeArgs)) {
		f.TypeArgs[params.At(i)] = typeArgs[i]
	}
	return f, nil
}

var errNoSource = errors.New("this function value is not supported on a device: use your own function, or a literal that calls the method or library function")

func (u *unit) source(fn *ssa.Function) (*kernel.Func, error) {
	if fn.Syntax() == nil || !u.e.inCell(fn.Syntax().Pos()) {
		return nil, errNoSource
	}
	f := &kernel.Func{Syntax: fn.Syntax(), Info: u.info, TypeArgs: map[*types.TypeParam]types.Type{}}
	for i, arg := range fn.TypeArgs() {
		f.TypeArgs[fn.TypeParams().At(i)] = arg
	}
	return f, nil
}

// Captured returns the variable that the literal fn knows as v.
func (e *Evaluator) Captured(fn reflect.Value, v kernel.Capture) reflect.Value {
	c := rt.ClosureOf(fn)
	l := c.Proc.(*literal)
	for i, free := range l.fn.FreeVars {
		if free.Pos() == v.Var.Pos() && free.Name() == v.Var.Name() {
			return c.Free[i].Elem()
		}
	}
	global := l.unit.variables[v.Var.Name()]
	return global.pointer(global.runtime).Elem()
}
