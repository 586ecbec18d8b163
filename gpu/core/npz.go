package core

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gpush/gpush/gpu/npy"
)

// maxDeflation is the most bytes that one byte of deflated data can stand for.
const maxDeflation = 1032

// SaveArchive writes a .npz file. Each entry's comment is its element type in Go.
func SaveArchive(op, path string, arrays map[string]*Array) {
	ReplaceFile(op, path, []string{".npz"}, func(w io.Writer) error { return transfer{op, path}.writeNPZ(w, arrays) })
}

func (t transfer) writeNPZ(w io.Writer, arrays map[string]*Array) error {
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
	return archive.Close()
}

// ListArchive returns the element type in Go of each array of a .npz file.
func ListArchive(path string) (map[string]string, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer archive.Close()
	types := map[string]string{}
	for _, entry := range archive.File {
		name := strings.TrimSuffix(entry.Name, ".npy")
		if types[name] = entry.Comment; entry.Comment != "" {
			continue
		}
		r, err := entry.Open()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		h, _, err := npy.ReadHeader(r)
		if types[name] = dtypes[littleEndian(h.Descr)]; err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, name, err)
		} else if types[name] == "" {
			return nil, fmt.Errorf("%s: %s holds %s, which has no type in Go", path, name, dtypeName(h.Descr))
		}
	}
	return types, nil
}

// readNPZ reads the array with the given name, or else the only one.
func (t transfer) readNPZ(file *io.SectionReader, elem *element, name []string) (*Array, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	names := make([]string, len(archive.File))
	for i, entry := range archive.File {
		names[i] = strings.TrimSuffix(entry.Name, ".npy")
	}
	if len(name) == 0 && len(names) == 1 {
		name = names
	}
	if len(name) != 1 || !slices.Contains(names, name[0]) {
		return nil, fmt.Errorf("give the name of one of its arrays after the path: %q", names[:min(len(names), 20)])
	}
	entry := archive.File[slices.Index(names, name[0])]
	r, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	size := min(entry.CompressedSize64, uint64(file.Size()))
	if entry.Method != zip.Store {
		size *= maxDeflation
	}
	a, err := t.readNPY(r, int64(min(size, entry.UncompressedSize64)), elem)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the sum is checked at the end
	}
	return a, err
}
