package session

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/eval"
	"github.com/gpush/gpush/session/gpu/core"
)

// A Saved is one name of a session, in a form that outlives its process.
type Saved struct {
	Name eval.Saved

	// For a kernel or a module:
	Module cell.Cell
	Member string // the name that the cell gives it
	Device string
}

// deviceName is the name under which the current device is saved.
const deviceName = "%device"

// A Journal is the names of a session, kept up to date from its changes.
type Journal map[string]Saved

// Apply records changes.
func (j Journal) Apply(changes []Saved) {
	for _, change := range changes {
		name := change.Name.Name
		if !change.Name.Removed {
			j[name] = change
			continue
		}
		delete(j, name)
		if strings.HasSuffix(name, ".") { // a type's methods
			for method := range j {
				if strings.HasPrefix(method, name) {
					delete(j, method)
				}
			}
		}
	}
}

func (s *Session) publish() {
	if s.options.Changed == nil {
		return
	}
	var changes []Saved
	for _, name := range s.eval.Changes() {
		var saved Saved
		if v := s.eval.Variable(name.Name); v.IsValid() && (v.Type() == reflect.TypeFor[*core.Kernel]() || v.Type() == reflect.TypeFor[*core.Module]()) {
			saved = s.origins[v.Interface()]
		}
		saved.Name = name
		changes = append(changes, saved)
	}
	if device := s.gpu.InUse(); device != s.device {
		s.device, changes = device, append(changes, Saved{Name: eval.Saved{Name: deviceName}, Device: device})
	}
	if changes != nil {
		s.options.Changed(changes)
	}
}

// Restore takes over from a session whose process has gone. Declarations and
// modules come back, and no statement is run. It returns the names that are lost.
func (s *Session) Restore(journal Journal) (lost []string, err error) {
	var names []eval.Saved
	for name, saved := range journal {
		if name != deviceName {
			names = append(names, saved.Name)
		}
	}
	s.eval.Restore(names)
	modules := map[cell.Cell]map[string]any{}
	for name, saved := range journal {
		if saved.Member != "" && modules[saved.Module] == nil {
			failure := s.gpu.Use(saved.Device)
			if failure == nil {
				modules[saved.Module], failure = s.compile(saved.Module)
			}
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
			}
		}
		if value, ok := modules[saved.Module][saved.Member]; ok {
			s.eval.Define(name, reflect.ValueOf(value))
		} else if saved.Name.Variable {
			lost = append(lost, name)
		}
	}
	if s.device = journal[deviceName].Device; s.device != "" {
		err = errors.Join(err, s.gpu.Use(s.device))
	}
	return lost, err
}
