package core

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/gpush/gpush/driver"
)

// A Module is compiled CUDA C or OpenCL C.
type Module struct {
	id       uint64 // the same in a later process
	device   *Device
	source   driver.Source
	module   driver.Module
	kernels  map[string]*Kernel
	symbols  map[string]*Symbol
	outdated string // the place of a later version that did not compile

	// Save reads these without the device's lock.
	written  atomic.Pointer[map[string][]byte] // what the host has put in each symbol
	revision atomic.Int64
}

// Compile compiles source, in the language of the back end called language, for the current device.
func (c *Context) Compile(language string, source driver.Source) (*Module, error) {
	d, err := c.Current()
	if err != nil {
		return nil, err
	}
	if d.info.Backend != language {
		if _, err := c.options.Backends.Find(language); err != nil {
			return nil, fmt.Errorf("this C cannot run on the current device, %s, and there is no other for it: %w", d.info.Name(), err)
		}
		return nil, fmt.Errorf("this C cannot run on the current device, %s: switch with %%device %s", d.info.Name(), language)
	}
	return d.compile(source)
}

func (d *Device) compile(source driver.Source) (*Module, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var module driver.Module
	err := d.retryAfterCollecting(0, func() (err error) {
		module, err = d.driver.(driver.Compiler).Compile(source)
		return err
	})
	if err != nil {
		return nil, d.check(err)
	}
	m := &Module{id: rand.Uint64(), device: d, source: source, module: module, kernels: map[string]*Kernel{}, symbols: map[string]*Symbol{}}
	m.written.Store(new(map[string][]byte))
	d.modules = append(d.modules, loadedModule{module, weak.Make(m)})
	if d.compiled++; d.compiled%64 == 0 {
		err = d.collect()
	}
	return m, err
}

// A loadedModule is released by the first collection that finds its owner gone.
type loadedModule struct {
	driver.Module
	owner weak.Pointer[Module]
}

// Compile is gpu.CUDA and gpu.OpenCL.
func Compile(op, language, text string, options []string) *Module {
	m, err := active.Load().Compile(language, driver.Source{Name: op, Line: 1, Text: text, Options: options})
	must(op, err)
	return m
}

// LoadModule is gpu.LoadModule.
func LoadModule(path string, options []string) *Module {
	const op = "gpu.LoadModule"
	source, language := driver.Source{Name: path, Line: 1, Options: options}, "cuda"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".cl":
		language = "opencl"
		fallthrough
	case ".cu", ".cuh":
		text, err := driver.ReadSource(path)
		must(op, err)
		source.Text = text
	case ".ptx", ".cubin":
		image, err := os.ReadFile(path)
		must(op, err)
		if source.Image = image; len(image) == 0 {
			fail(op, "%s is empty", path)
		} else if len(options) > 0 {
			fail(op, "%s is already compiled, so it takes no options", path)
		}
	default:
		fail(op, "%s is not a .cu, .cl, .ptx or .cubin file", path)
	}
	m, err := active.Load().Compile(language, source)
	if _, placed := errors.AsType[*driver.CompileError](err); err != nil && !placed {
		fail(op, "%s: %w", path, err)
	}
	must(op, err)
	return m
}

func (m *Module) lock(op string) *sync.Mutex {
	if m == nil || m.device == nil {
		fail(op, "the module is nil")
	}
	m.device.mu.Lock()
	return &m.device.mu
}

// Names lists the module's kernels, but not its templates.
func (m *Module) Names() []string { return m.module.Names() }

// Kernel returns the kernel called name, or an instance of a template, such as "sum<float>",
// or one of several overloads, such as "scale(float*, int)".
func (m *Module) Kernel(name string) *Kernel {
	defer m.lock("Kernel").Unlock()
	if d := m.device; m.kernels[name] == nil {
		var function driver.Function
		var params []driver.Param
		must("Kernel", d.check(d.retryAfterCollecting(0, func() (err error) {
			function, params, err = m.module.Kernel(name)
			return err
		})))
		k := &Kernel{name: name, module: m, device: d, function: function, attributes: function.Attributes()}
		for _, p := range params {
			k.params = append(k.params, param{Param: p})
		}
		m.kernels[name] = k
	}
	return m.kernels[name]
}

func (m *Module) String() string {
	return fmt.Sprintf("module on %s: %s", m.device.info.Name(), strings.Join(m.Names(), ", "))
}
