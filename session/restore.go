package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"reflect"
	"slices"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/internal/lazy"
	"github.com/gpush/gpush/session/eval"
	"github.com/gpush/gpush/session/eval/image"
	"github.com/gpush/gpush/session/stored"
)

// A restoration is one use of %restore. It implements stored.Source.
type restoration struct {
	eval    *eval.Evaluator
	archive *host.Archive
	types   map[string]reflect.Type
	arrays  map[string]*host.Array
	buffers map[string]reflect.Value

	variables []image.Variable
	leftOut   []string
	retyped   []string
}

// restore defines nothing if the file is damaged, or memory runs out. Otherwise it defines what it can, and names the rest.
func (s *Session) restore(c call) error {
	path := c.args[0]
	archive, err := host.OpenArchive("%restore", path)
	if err != nil {
		return err
	}
	defer archive.Close()
	r := &restoration{
		eval: s.eval, archive: archive,
		types: map[string]reflect.Type{}, arrays: map[string]*host.Array{}, buffers: map[string]reflect.Value{},
	}
	if err := r.read(); err != nil {
		return &gpu.Error{Op: "%restore", Err: fmt.Errorf("%s: %w", path, err)}
	}
	if r.variables == nil && r.leftOut != nil {
		return fmt.Errorf("%s: cannot restore %s", path, listed(r.leftOut))
	}
	var names []string
	for _, v := range r.variables {
		if present := s.eval.Variable(v.Name); present.IsValid() && present.Type() == v.Value.Type() {
			present.Set(v.Value)
		} else if err := s.eval.Adopt(v); err != nil {
			r.leaveOut(v.Name, err)
			continue
		}
		names = append(names, v.Name)
	}
	slices.Sort(names)
	if names == nil {
		names = []string{"nothing"}
	}
	tell(fmt.Sprintf("Restored %s from %s: %s.\n", listed(names), path, totalOf(r.arrays)),
		sentence("Given a plain element type, as their own is not declared", r.retyped), sentence("Left out", r.leftOut))
	return nil
}

func (r *restoration) leaveOut(name string, why error) {
	r.leftOut = append(r.leftOut, fmt.Sprintf("%.200s (%v)", name, why))
}

func canBeVariable(name string) bool { return token.IsIdentifier(name) && name != "_" && name != "gpu" }

var errNotAName = errors.New("it cannot be a Go variable: load it with gpu.Load")

// read makes the values of the variables.
func (r *restoration) read() error {
	var notes stored.Notes
	text, err := r.archive.Notes()
	if err == nil && text != nil {
		err = json.Unmarshal(text, &notes)
	}
	if err != nil {
		return fmt.Errorf("its notes are damaged: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(notes.Variables)) {
		if !canBeVariable(name) {
			r.leaveOut(name, errNotAName)
			continue
		}
		value, leftOut, err := stored.Unpack(r, name, notes.Variables[name])
		if _, misfit := errors.AsType[*stored.Misfit](err); misfit {
			r.leaveOut(name, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else {
			r.variables, r.leftOut = append(r.variables, image.Variable{Name: name, Value: value}), append(r.leftOut, leftOut...)
		}
	}
	for _, name := range r.archive.Names() {
		if canBeVariable(name) {
			if err := r.readBuffer(name); err != nil {
				return err
			}
		} else if isPart := notes.Variables[variableOf().FindString(name)] != nil; !isPart {
			r.leaveOut(name, errNotAName)
		}
	}
	return nil
}

var variableOf = lazy.Regexp(`^[^.[#]*`)

func (r *restoration) readBuffer(name string) error {
	buffer, err := r.Buffer(name)
	if errors.Is(err, host.ErrNoGoType) {
		r.leaveOut(name, errors.Unwrap(err))
		return nil
	} else if err != nil {
		return err
	}
	variable := reflect.New(buffer.Type()).Elem()
	variable.Set(buffer)
	r.variables = append(r.variables, image.Variable{Name: name, Value: variable})
	return nil
}

// Among a type's arguments, reflect gives a package by its whole path.
var packageFolders = lazy.Regexp(`([\[\],*] ?)(?:[\w.~-]+/)+(\w+\.)`)

func (r *restoration) Type(text string) (t reflect.Type, err error) {
	if r.types[text] == nil {
		r.types[text], err = r.eval.ParseType(packageFolders().ReplaceAllString(text, "$1$2"))
	}
	return r.types[text], err
}

func (r *restoration) Buffer(name string) (reflect.Value, error) {
	if !r.buffers[name].IsValid() {
		if err := r.load(name); err != nil {
			return reflect.Value{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.buffers[name], nil
}

func (r *restoration) load(name string) error {
	text, err := r.elementType(name)
	if err != nil {
		return err
	}
	bufferType, err := r.Type("*gpu.Buffer[" + text + "]")
	if err != nil {
		return err
	}
	array, err := r.archive.Load(name, r.types[text])
	if err == nil {
		r.arrays[name], r.buffers[name] = array, stored.NewBuffer(bufferType, array)
	}
	return err
}

// elementType returns the type that an array was stored with if the session has it, and otherwise one that needs no declaration.
func (r *restoration) elementType(name string) (string, error) {
	saved := r.archive.SavedType(name)
	if saved != "" {
		if t, err := r.Type(saved); err == nil && r.archive.Holds(name, t) {
			return saved, nil
		}
	}
	plain, err := r.archive.PlainType(name)
	if err != nil {
		return "", err
	}
	if t, err := r.Type(plain); err != nil || !r.archive.Holds(name, t) {
		return "", fmt.Errorf("a struct that is packed or has a field twice %w", host.ErrNoGoType)
	}
	if saved != "" {
		r.retyped = append(r.retyped, fmt.Sprintf("%s (%.200s, now %.200s)", name, saved, plain))
	}
	return plain, nil
}
