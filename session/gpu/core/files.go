package core

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/google/renameio/v2"

	"github.com/gpush/gpush/session/gpu/npy"
)

// filePiece is how much of a buffer is on the host at a time.
const filePiece = 64 << 20

var dtypes = map[string]string{
	"'|b1'": "bool", "'|i1'": "int8", "'<i2'": "int16", "'<i4'": "int32", "'<i8'": "int64",
	"'|u1'": "uint8", "'<u2'": "uint16", "'<u4'": "uint32", "'<u8'": "uint64", "'<f4'": "float32", "'<f8'": "float64",
	"'<c8'": "complex64", "'<c16'": "complex128",
}

// dtype returns t as NumPy describes it. An array is its elements, and more dimensions.
func dtype(t reflect.Type) (descr string, shape []int) {
	switch t.Kind() {
	case reflect.Array:
		descr, shape = dtype(t.Elem())
		return descr, append([]int{t.Len()}, shape...)
	case reflect.Struct:
		var fields []string
		end := uintptr(0)
		pad := func(to uintptr) {
			if to > end {
				fields = append(fields, fmt.Sprintf("('', '|V%d')", to-end))
			}
		}
		for f := range t.Fields() {
			if f.Name == "_" {
				continue
			}
			pad(f.Offset)
			descr, shape := dtype(f.Type)
			if end = f.Offset + f.Type.Size(); shape != nil {
				descr += ", " + npy.Tuple(shape)
			}
			fields = append(fields, fmt.Sprintf("('%s', %s)", f.Name, descr))
		}
		pad(t.Size())
		return "[" + strings.Join(fields, ", ") + "]", nil
	}
	name := strings.NewReplacer("uintptr", "uint64", "int;", "int64", ";", "").Replace(t.Kind().String() + ";")
	for descr, known := range dtypes {
		if known == name {
			return descr, nil
		}
	}
	return "", nil
}

// inPieces calls visit with each piece of a, and host memory of its size.
func (a *Array) inPieces(visit func(piece *Array, host []byte) error) error {
	step := min(max(1, filePiece/a.elem.Size), a.n)
	host := unsafe.Slice((*byte)(allocateHost(step*a.elem.Size)), step*a.elem.Size)
	for low := 0; low < a.n; low += step {
		piece := a.view(low, min(low+step, a.n))
		if err := visit(piece, host[:piece.Bytes()]); err != nil {
			return err
		}
	}
	return nil
}

func (a *Array) writeNPY(op string, w io.Writer) error {
	descr, inner := dtype(a.elem.host)
	if _, err := w.Write(npy.Header{Descr: descr, Shape: slices.Concat(a.shape, inner)}.Bytes()); err != nil {
		return err
	}
	return a.inPieces(func(piece *Array, host []byte) error {
		piece.Read(op, unsafe.Pointer(&host[0]), piece.n)
		_, err := w.Write(host)
		return err
	})
}

// ReplaceFile writes a file whose name has one of the extensions. It leaves the old file whole unless write succeeds.
func ReplaceFile(op, path string, extensions []string, write func(io.Writer) error) {
	if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		fail(op, "%s: the name must end in %s", path, strings.Join(extensions, " or "))
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // there is nothing more to do
		if err = write(file); err == nil {
			err = file.CloseAtomicallyReplace()
		}
	}
	if err != nil {
		fail(op, "writing %s: %w", path, err)
	}
}

// SaveFile is Buffer.Save.
func (a *Array) SaveFile(path string) {
	a.exists("Save")
	ReplaceFile("Save", path, []string{".npy"}, func(w io.Writer) error { return a.writeNPY("Save", w) })
}

// SaveArchive writes a .npz file. Each entry's comment is its element type in Go.
func SaveArchive(op, path string, arrays map[string]*Array) {
	ReplaceFile(op, path, []string{".npz"}, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for _, name := range slices.Sorted(maps.Keys(arrays)) {
			entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store, Comment: arrays[name].ElemName()})
			if err == nil {
				err = arrays[name].writeNPY(op, entry)
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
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
			return nil, fmt.Errorf("%s: %s holds %s, which has no type in Go", path, name, h.Descr)
		}
	}
	return types, nil
}

func littleEndian(descr string) string {
	return strings.NewReplacer("'>", "'<", "'=", "'<").Replace(descr)
}

// Load is gpu.Load.
func Load(t reflect.Type, path string, name []string) *Array {
	const op = "gpu.Load"
	file, err := os.Open(path)
	must(op, err)
	defer file.Close()
	info, err := file.Stat()
	must(op, err)
	var r io.Reader = file
	size := info.Size()
	if isArchive := filepath.Ext(path) == ".npz"; isArchive != (len(name) == 1) || len(name) > 1 {
		fail(op, "%s: give one array's name after the path of a .npz file, and none after a .npy file", path)
	} else if isArchive {
		r, size, err = openEntry(file, size, name[0])
	}
	var a *Array
	if err == nil {
		a, err = readNPY(op, elementOf(op, t), r, size)
	}
	if err != nil {
		fail(op, "%s: %w", path, err)
	}
	return a
}

func openEntry(file *os.File, size int64, name string) (io.Reader, int64, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, 0, err
	}
	entry, err := archive.Open(name + ".npy")
	if err != nil {
		return nil, 0, err
	}
	info, err := entry.Stat()
	if err != nil {
		return nil, 0, err
	}
	const maxDeflation = 1032
	return entry, min(info.Size(), size*maxDeflation), nil
}

func readNPY(op string, elem *element, r io.Reader, size int64) (*Array, error) {
	h, headerSize, err := npy.ReadHeader(r)
	if err != nil {
		return nil, err
	}
	descr, inner := dtype(elem.host)
	outer, swapped := len(h.Shape)-len(inner), h.Descr != descr && !strings.Contains(h.Descr, "'<")
	if h.Descr != descr && (!swapped || littleEndian(h.Descr) != descr) || outer < 0 || !slices.Equal(h.Shape[outer:], inner) || h.Fortran && inner != nil {
		held := cmp.Or(dtypes[littleEndian(h.Descr)], strings.Replace(h.Descr, "'|O'", "Python objects", 1))
		return nil, fmt.Errorf("it holds %s with shape %v, not %s", held, h.Shape, typeName(elem.host))
	}
	shape, needed := h.Shape[:outer], big.NewInt(int64(elem.Size))
	for _, extent := range shape {
		needed.Mul(needed, big.NewInt(int64(extent)))
	}
	if there := size - int64(headerSize); needed.Cmp(big.NewInt(there)) > 0 {
		return nil, fmt.Errorf("it is cut short: the shape %v needs %v bytes, and there are %d", shape, needed, there)
	}
	if len(shape) == 0 {
		shape = []int{1}
	}
	if h.Fortran && len(shape) > 1 {
		if r, err = rowMajor(r, shape, elem.Size, int(needed.Int64())); err != nil {
			return nil, err
		}
	}
	a, leaves := create(op, elem.host, shape, func(*Array) {}), leavesOf(elem.Type, "", 0)
	err = a.inPieces(func(piece *Array, host []byte) error {
		_, err := io.ReadFull(r, host)
		for at := 0; swapped && at < len(host); at += elem.Size {
			for _, l := range leaves {
				slices.Reverse(host[at+l.offset:][:l.typ.Size])
			}
		}
		piece.Write(op, unsafe.Pointer(&host[0]), piece.n)
		return err
	})
	if err == nil {
		_, err = io.Copy(io.Discard, r) // an archive checks its sum at the end
	}
	return a, err
}

// rowMajor reads column-major data, and returns it transposed.
func rowMajor(r io.Reader, shape []int, elemSize, size int) (io.Reader, error) {
	from, to := unsafe.Slice((*byte)(allocateHost(size)), size), unsafe.Slice((*byte)(allocateHost(size)), size)
	if _, err := io.ReadFull(r, from); err != nil {
		return nil, err
	}
	for i := range size / elemSize {
		at, rest := 0, i
		for _, extent := range shape {
			at, rest = at*extent+rest%extent, rest/extent
		}
		copy(to[at*elemSize:], from[i*elemSize:][:elemSize])
	}
	return io.MultiReader(bytes.NewReader(to), r), nil
}
