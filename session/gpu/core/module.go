package core

import (
	"fmt"
	"strings"

	"github.com/gpush/gpush/driver"
)

// A Module is compiled CUDA C or OpenCL C.
type Module struct {
	device  *Device
	source  driver.Source
	module  driver.Module
	kernels map[string]*Kernel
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
	module, err := d.driver.(driver.Compiler).Compile(source)
	if err != nil {
		return nil, d.check(err)
	}
	return &Module{d, source, module, map[string]*Kernel{}}, nil
}

// Compile is gpu.CUDA and gpu.OpenCL.
func Compile(op, language, text string, options []string) *Module {
	m, err := active.Load().Compile(language, driver.Source{Name: op, Line: 1, Text: text, Options: options})
	must(op, err)
	return m
}

// Names lists the module's kernels, but not its templates.
func (m *Module) Names() []string { return m.module.Names() }

// Kernel returns the kernel called name, or an instance of a template, such as "sum<float>".
func (m *Module) Kernel(name string) *Kernel {
	d := m.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if m.kernels[name] == nil {
		function, params, err := m.module.Kernel(name)
		must("Kernel", d.check(err))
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
