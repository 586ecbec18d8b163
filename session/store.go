package session

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/core"
	"github.com/gpush/gpush/internal/lazy"
	"github.com/gpush/gpush/session/cell"
)

// buffersNamed returns the buffers that the variables called names hold.
func (s *Session) buffersNamed(names []string) (map[string]*core.Array, error) {
	buffers := map[string]*core.Array{}
	for _, name := range names {
		if buffers[name] = bufferIn(s.eval.Variable(name)); buffers[name] == nil {
			return nil, fmt.Errorf("%s is not a variable that holds a buffer", name)
		}
	}
	return buffers, nil
}

func (s *Session) store(c call) error {
	names := c.args[1:]
	if len(names) == 0 {
		for _, name := range s.eval.Names() {
			if a := bufferIn(name.Value); a != nil && !a.Freed() {
				names = append(names, name.Name)
			}
		}
	}
	buffers, err := s.buffersNamed(names)
	if err != nil {
		return err
	} else if len(buffers) == 0 {
		return errors.New("there are no buffers to store")
	}
	core.SaveArchive("%store", c.args[0], buffers)
	return nil
}

// An archive's text goes into a cell only if it can be nothing but a type.
var plainTypeName = lazy.Regexp(`^(\[\d+\])*[\pL_][\pL\d_]*(\.\pL[\pL\d]*)?(\[[\pL\d_,]+\])?$`)

// restore defines all of an archive's buffers, or none.
func (s *Session) restore(c call) error {
	types, err := core.ListArchive(c.args[0])
	if err != nil || len(types) == 0 {
		return err
	}
	names := slices.Sorted(maps.Keys(types))
	var loads []string
	for _, name := range names {
		if !token.IsIdentifier(name) || name == "_" || name == "gpu" || !plainTypeName().MatchString(types[name]) {
			return fmt.Errorf("%s: %q of type %q cannot be a Go variable: load it with gpu.Load", c.args[0], name, types[name])
		}
		loads = append(loads, fmt.Sprintf("gpu.Load[%s](%q, %q)", types[name], c.args[0], name))
	}
	return s.runCell(c.ctx, cell.Cell{Name: "%restore", Line: 1, Text: strings.Join(names, ", ") + " :=\n" + strings.Join(loads, ",\n")})
}
