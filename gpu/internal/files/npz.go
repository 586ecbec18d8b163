package files

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/npy"
)

const (
	// maxDeflation is the most bytes that one byte of deflated data can stand for.
	maxDeflation = 1032
	// notesEntry is the one entry of an archive that is not an array.
	notesEntry = "gpush.json"
)

// SaveArchive writes a .npz file, with notes beside the arrays unless they are nil. Each array's comment is its element type in Go.
func SaveArchive(op, path string, arrays map[string]*buffer.Array, notes []byte) {
	Replace(op, path, []string{".npz"}, func(w io.Writer) error { return transfer{op, path}.writeNPZ(w, arrays, notes) })
}

func (t transfer) writeNPZ(w io.Writer, arrays map[string]*buffer.Array, notes []byte) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store, Comment: arrays[name].ElemName()})
		if err == nil {
			err = t.writeNPY(entry, arrays[name])
		}
		if err != nil {
			return err
		}
	}
	if notes != nil {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: notesEntry, Method: zip.Store})
		if err == nil {
			_, err = entry.Write(notes)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// An Archive is an open .npz file.
type Archive struct {
	transfer transfer
	file     *os.File
	size     int64
	names    []string // of the arrays, in the file's order
	arrays   map[string]*zip.File
	notes    *zip.File
}

// OpenArchive reads the directory of a .npz file.
func OpenArchive(op, path string) (*Archive, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	a, err := transfer{op, path}.archiveIn(file, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return a, nil
}

func (t transfer) archiveIn(file *os.File, size int64) (*Archive, error) {
	directory, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	a := &Archive{transfer: t, file: file, size: size, arrays: map[string]*zip.File{}}
	for _, entry := range directory.File {
		if name := strings.TrimSuffix(entry.Name, ".npy"); entry.Name == notesEntry {
			a.notes = entry
		} else if a.arrays[name] == nil {
			a.names, a.arrays[name] = append(a.names, name), entry
		}
	}
	return a, nil
}

// Close closes the file.
func (a *Archive) Close() error { return a.file.Close() }

// Names lists the arrays.
func (a *Archive) Names() []string { return a.names }

// Notes returns what SaveArchive was given as notes.
func (a *Archive) Notes() ([]byte, error) {
	if a.notes == nil {
		return nil, nil
	}
	r, err := a.notes.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, a.size*16)) // a tool that packed it again may have compressed it
}

// SavedType returns the element type that an array had in Go, or "" if another program wrote it.
func (a *Archive) SavedType(name string) string {
	if entry := a.arrays[name]; entry != nil {
		return entry.Comment
	}
	return ""
}

// ErrNoGoType is an array of something that a buffer cannot hold.
var ErrNoGoType = errors.New("has no type in Go")

// PlainType returns a Go type for an array's elements that needs no declaration.
func (a *Archive) PlainType(name string) (string, error) {
	r, err := a.open(name)
	if err != nil {
		return "", err
	}
	defer r.Close()
	h, _, err := npy.ReadHeader(r)
	if err != nil {
		return "", err
	}
	const bfloat16 = "'bfloat16'"
	scalars := maps.Clone(dtypes)
	scalars[bfloat16] = dtypeName(bfloat16Descr)
	text, ok := npy.GoType(strings.ReplaceAll(littleEndian(h.Descr), bfloat16Descr, bfloat16), scalars)
	if !ok {
		return "", fmt.Errorf("%s %w", dtypeName(h.Descr), ErrNoGoType)
	}
	return text, nil
}

// Holds reports whether an array's elements are laid out as those of elem are.
func (a *Archive) Holds(name string, elem reflect.Type) bool {
	r, err := a.open(name)
	if err != nil {
		return false
	}
	defer r.Close()
	h, _, err := npy.ReadHeader(r)
	descr, _ := dtype(elem)
	return err == nil && littleEndian(h.Descr) == descr
}

func (a *Archive) open(name string) (io.ReadCloser, error) {
	if a.arrays[name] == nil {
		return nil, errors.New("the archive has no such array")
	}
	return a.arrays[name].Open()
}

// Load reads an array.
func (a *Archive) Load(name string, elemType reflect.Type) (*buffer.Array, error) {
	array, err := a.read(name, buffer.ElementOf(a.transfer.op, elemType))
	if err != nil {
		array.Free()
		return nil, err
	}
	return array, nil
}

// read may return an array with an error.
func (a *Archive) read(name string, elem *buffer.Element) (*buffer.Array, error) {
	r, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	entry := a.arrays[name]
	size := min(entry.CompressedSize64, uint64(a.size))
	if entry.Method != zip.Store {
		size *= maxDeflation
	}
	array, err := a.transfer.readNPY(r, int64(min(size, entry.UncompressedSize64)), elem)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the sum is checked at the end
	}
	return array, err
}

// readNPZ reads the array with the given name, or else the only one.
func (t transfer) readNPZ(file *os.File, size int64, elem *buffer.Element, name []string) (*buffer.Array, error) {
	a, err := t.archiveIn(file, size)
	if err != nil {
		return nil, err
	}
	if len(name) == 0 && len(a.names) == 1 {
		name = a.names
	}
	if len(name) != 1 || a.arrays[name[0]] == nil {
		return nil, fmt.Errorf("give the name of one of its arrays after the path: %q", a.names[:min(len(a.names), 20)])
	}
	return a.read(name[0], elem)
}
