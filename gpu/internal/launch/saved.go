package launch

import (
	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/internal/device"
)

// A SavedModule is a Module, or one of its kernels, in a form that another process can take over.
type SavedModule struct {
	ID      uint64
	Device  string
	Source  driver.Source
	Kernel  string
	Symbols map[string][]byte
}

// Save describes m.
func (m *Module) Save() SavedModule {
	return SavedModule{ID: m.id, Device: m.device.Info.Name(), Source: m.source, Symbols: *m.written.Load()}
}

// Revision changes whenever what Save returns does.
func (m *Module) Revision() int64 {
	if m == nil {
		return 0
	}
	return m.revision.Load()
}

// Revision changes whenever what Save returns does.
func (k *Kernel) Revision() int64 {
	if k == nil {
		return 0
	}
	return k.module.Revision()
}

// Save describes k, which is written in C.
func (k *Kernel) Save() SavedModule {
	saved := k.module.Save()
	saved.Kernel = k.name
	return saved
}

// A Restorer takes over modules from an earlier process.
type Restorer struct {
	context *device.Context
	modules map[uint64]*Module
}

// NewRestorer returns a restorer for c.
func NewRestorer(c *device.Context) *Restorer { return &Restorer{c, map[uint64]*Module{}} }

// Module compiles the module that saved describes, which the cache makes quick.
func (r *Restorer) Module(saved SavedModule) (*Module, error) {
	if r.modules[saved.ID] == nil {
		d, err := r.context.Open(saved.Device)
		if err != nil {
			return nil, err
		}
		m, err := compileFor(d, saved.Source)
		if err == nil {
			err = m.restoreSymbols(saved.Symbols)
		}
		if err != nil {
			return nil, err
		}
		m.id, r.modules[saved.ID] = saved.ID, m
	}
	return r.modules[saved.ID], nil
}

func (m *Module) restoreSymbols(written map[string][]byte) error {
	defer m.lock("").Unlock()
	for name, bytes := range written {
		s, err := m.symbol(name)
		if err == nil {
			err = s.write(bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
