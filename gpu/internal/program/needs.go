package program

import (
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gpush/gpush/internal/lazy"
)

// This file finds out what has become of a Need.

type sourceFile struct{ pkg, name string }

// String names the declaration or the module.
func (n Need) String() string {
	if n.Module != "" {
		return "the version of " + n.Module
	}
	return n.Name + " in " + n.File
}

// declaration returns what n refers to, as it is in this program. It is zero if there is none.
func (r *Registry) declaration(n Need) Declaration {
	if n.Module != "" {
		return Declaration{First: n.Line}
	}
	file := sourceFile{n.Package, n.File}
	declarations, ok := r.files[file]
	if !ok {
		for _, m := range r.manifests {
			if source, err := m.Sources.ReadFile(n.File); err == nil && m.Package == n.Package {
				declarations, _ = Declarations(source) // the compiler has parsed it
			}
		}
		if r.files == nil {
			r.files = map[sourceFile][]Declaration{}
		}
		r.files[file] = declarations
	}
	if i := slices.IndexFunc(declarations, func(d Declaration) bool { return d.Name == n.Name }); i >= 0 {
		return declarations[i]
	}
	return Declaration{}
}

func (n Need) isMetBy(d Declaration) bool {
	switch {
	case n.Module != "":
		return hasVersion(n.Module, n.Version)
	case n.IsHeader:
		return d.HeaderSum == n.Sum
	}
	return d.Sum == n.Sum
}

func hasVersion(module, version string) bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool {
		if m.Replace != nil {
			return m.Path == module && m.Replace.Version == version
		}
		return m.Path == module && m.Version == version
	})
}

// The module cache adds a version to a module's folder, and writes a capital letter as ! and the small one.
var moduleCacheMarks = lazy.Regexp(`@[^/]*|!`)

// isFile reports whether the compiler's name for a file is that of n's.
func (r *Registry) isFile(n Need, compiled string) bool {
	dir, name := path.Split(compiled)
	if name != n.File {
		return false
	} else if n.Module == "" {
		return slices.ContainsFunc(r.manifests, func(m *registered) bool { return m.Package == n.Package && m.dir == path.Clean(dir) })
	}
	plain := moduleCacheMarks().ReplaceAllString(dir, "")
	return strings.HasSuffix(strings.ToLower(plain), strings.ToLower(n.Package)+"/")
}
