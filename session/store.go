package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/session/stored"
)

// buffersNamed returns the buffers that the variables called names hold.
func (s *Session) buffersNamed(names []string) (map[string]*host.Array, error) {
	buffers := map[string]*host.Array{}
	for _, name := range names {
		if buffers[name] = bufferIn(s.eval.Variable(name)); buffers[name] == nil {
			return nil, fmt.Errorf("%s is not a variable that holds a buffer", name)
		}
	}
	return buffers, nil
}

// plainBuffer is bufferIn, but for a struct that embeds a buffer, which has more to store.
func plainBuffer(v reflect.Value) *host.Array {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || !stored.IsBuffer(v.Type()) {
		return nil
	}
	return bufferIn(v)
}

// namesToStore returns the variables that hold a buffer, and the others.
func (s *Session) namesToStore(asked []string) (names, others []string, err error) {
	for _, name := range asked {
		if v := s.eval.Variable(name); !v.IsValid() || !stored.HoldsBuffer(v) {
			return nil, nil, fmt.Errorf("%s is not a variable that holds a buffer", name)
		}
	}
	if len(asked) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(asked))), nil, nil
	}
	for _, name := range s.eval.Names() {
		if name.Value.IsValid() && stored.HoldsBuffer(name.Value) {
			names = append(names, name.Name)
		} else if name.Value.IsValid() {
			others = append(others, name.Name)
		}
	}
	return names, others, nil
}

func (s *Session) store(c call) error {
	path, asked := c.args[0], c.args[1:]
	names, others, err := s.namesToStore(asked)
	if err != nil {
		return err
	}
	packer := stored.NewPacker()
	var kept, composite, leftOut []string
	note := func(name string, failure error) {
		if failure == nil {
			kept = append(kept, name)
		} else {
			leftOut = append(leftOut, fmt.Sprintf("%s (%v)", name, failure))
		}
	}
	for _, name := range names {
		switch a := plainBuffer(s.eval.Variable(name)); {
		case a == nil:
			composite = append(composite, name)
		case a.Freed():
			note(name, errors.New("freed"))
		default:
			packer.AddBuffer(name, a)
			note(name, nil)
		}
	}
	for _, name := range composite {
		note(name, packer.Add(name, s.eval.Variable(name)))
	}
	if len(asked) > 0 && leftOut != nil {
		return errors.New("cannot store " + listed(leftOut))
	}
	if leftOut = append(leftOut, packer.LeftOut...); len(packer.Arrays) == 0 {
		return errors.New(strings.TrimSpace("there are no buffers to store\n" + sentence("Left out", leftOut)))
	}
	var notes []byte
	if len(packer.Notes.Variables) > 0 {
		if notes, err = json.Marshal(packer.Notes); err != nil {
			return err
		}
	}
	host.SaveArchive("%store", path, packer.Arrays, notes)
	slices.Sort(kept)
	tell(fmt.Sprintf("Stored %s in %s: %s.\n", listed(kept), path, totalOf(packer.Arrays)),
		sentence("Left out", leftOut), sentence("Left out for holding no buffer", others))
	return nil
}

// tell writes to standard error, so that a script's own output stays as it is.
func tell(sentences ...string) {
	fmt.Fprint(os.Stderr, display.Printable(strings.Join(sentences, "")))
}

func sentence(start string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return start + ": " + listed(names) + ".\n"
}

func listed(names []string) string {
	const most = 40
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func totalOf(arrays map[string]*host.Array) string {
	bytes := 0
	for _, a := range arrays {
		bytes += a.Bytes()
	}
	return english.Plural(len(arrays), "array", "") + ", " + host.Size(bytes)
}
