package session

import (
	"fmt"
	"go/token"
	"reflect"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/gpu/core"
)

// sourceOf reads a cell that starts with %%cuda [MODULE] [options] or %%opencl.
func sourceOf(c cell.Cell) (language, module string, source driver.Source, err error) {
	language, args, body := c.Header()
	words, err := shellwords.Parse(args)
	if err == nil && len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		if module, words = words[0], words[1:]; !token.IsIdentifier(module) {
			err = fmt.Errorf("the module's name, %s, is not a Go identifier", module)
		}
	}
	return language, module, driver.Source{Name: c.Name, Line: c.Line + 1, Text: c.Text[body:], Options: words}, err
}

// goName is the name under which a C cell declares a kernel, or "" if only Module.Kernel can get it.
func goName(kernel string) string {
	if name := kernel[strings.LastIndex(kernel, ":")+1:]; token.IsIdentifier(name) {
		return name
	}
	return ""
}

// compileCell declares the kernels of a C cell, and its module if it names one.
func (s *Session) compileCell(c cell.Cell) error {
	values, err := s.compile(c)
	if err != nil {
		return moduleError(c, err)
	}
	for name, value := range values {
		s.eval.Define(name, reflect.ValueOf(value))
	}
	return nil
}

// compile returns what a C cell declares, by name.
func (s *Session) compile(c cell.Cell) (values map[string]any, err error) {
	language, name, source, err := sourceOf(c)
	if err != nil {
		return nil, err
	}
	module, err := s.gpu.Compile(language, source)
	if err != nil {
		return nil, err
	}
	values = map[string]any{}
	for _, kernel := range module.Names() {
		if goName(kernel) != "" {
			if values[goName(kernel)], err = try(func() *core.Kernel { return module.Kernel(kernel) }); err != nil {
				return nil, err
			}
		}
	}
	if name != "" {
		values[name] = module
	}
	return values, nil
}

// try returns what f panics with, if that is one of package gpu's errors.
func try[T any](f func() T) (result T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *core.Error:
			err = r
		default:
			panic(r)
		}
	}()
	return f(), nil
}
