// Package files reads and writes buffers as NumPy's files, safetensors, tables and pictures.
package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/internal/safetensors"
	"github.com/gpush/gpush/gpu/show/progress"
	"github.com/gpush/gpush/internal/replace"
)

// A transfer is the loading or saving of one file.
type transfer struct{ op, path string }

// each is InPieces with a progress bar, if it takes long. An interrupt ends it.
func (t transfer) each(a *buffer.Array, visit func(piece *buffer.Array, host []byte) error) error {
	interruption := device.Active().Interruption()
	bar := progress.New(filepath.Base(t.path), a.Bytes(), device.Size, time.Second)
	defer bar.End()
	return a.InPieces(func(piece *buffer.Array, host []byte) error {
		err := interruption.Err()
		if err == nil {
			err = visit(piece, host)
		}
		if err == nil {
			bar.Add(len(host))
		}
		return err
	})
}

// save gives write the bytes of each piece of a.
func (t transfer) save(a *buffer.Array, write func(host []byte) error) error {
	return t.each(a, func(piece *buffer.Array, host []byte) error {
		piece.Read(t.op, unsafe.Pointer(&host[0]), piece.N)
		return write(host)
	})
}

func (t transfer) writeData(w io.Writer, a *buffer.Array) error {
	return t.save(a, func(host []byte) error {
		_, err := w.Write(host)
		return err
	})
}

// load has read supply the bytes of each piece of a.
func (t transfer) load(a *buffer.Array, read func(host []byte) error) error {
	return t.each(a, func(piece *buffer.Array, host []byte) error {
		err := read(host)
		if err == nil {
			piece.Write(t.op, unsafe.Pointer(&host[0]), piece.N)
		}
		return err
	})
}

// Replace writes a file whose name has one of the extensions. It leaves the old file whole unless write succeeds.
func Replace(op, path string, extensions []string, write func(io.Writer) error) {
	if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		device.Fail(op, "%s: the name must end in %s", path, strings.Join(extensions, " or "))
	}
	device.Must(op, replace.With(device.Active().Interruption(), path, write))
}

// Save is Buffer.Save.
func Save(a *buffer.Array, path string) {
	t := transfer{"Save", path}
	a.Lock(t.op).Unlock() // refuses one that is nil or freed
	Replace(t.op, path, []string{".npy", ".npz", ".safetensors", ".png", ".jpg", ".jpeg"}, func(w io.Writer) error {
		switch extension := strings.ToLower(filepath.Ext(path)); extension {
		case ".npy":
			return t.writeNPY(w, a)
		case ".npz":
			return t.writeNPZ(w, map[string]*buffer.Array{"arr_0": a}, nil)
		case ".safetensors":
			return t.writeTensors(w, map[string]*buffer.Array{"arr_0": a})
		default:
			return t.writeImage(w, a, extension == ".png")
		}
	})
}

// SaveAll is gpu.SaveAll.
func SaveAll(path string, buffers map[string]buffer.Holder) {
	t, arrays := transfer{"gpu.SaveAll", path}, map[string]*buffer.Array{}
	for name, b := range buffers {
		arrays[name] = buffer.Of(t.op, b)
		arrays[name].Lock(t.op).Unlock() // refuses one that was freed
	}
	Replace(t.op, path, []string{".npz", ".safetensors"}, func(w io.Writer) error {
		if strings.EqualFold(filepath.Ext(path), ".npz") {
			return t.writeNPZ(w, arrays, nil)
		}
		return t.writeTensors(w, arrays)
	})
}

// Load is gpu.Load. It goes by what the file holds, and by its name only if that does not tell.
func Load(elemType reflect.Type, path string, name []string) *buffer.Array {
	t := transfer{"gpu.Load", path}
	a, err := t.read(buffer.ElementOf(t.op, elemType), name)
	if err != nil {
		a.Free()
		device.Fail(t.op, "%s: %w", path, err)
	}
	return a
}

// openRegular refuses a pipe or a device before opening it, which could wait for ever.
func openRegular(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s: not a regular file", path)
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

// read may return an array with an error.
func (t transfer) read(elem *buffer.Element, name []string) (*buffer.Array, error) {
	file, size, err := openRegular(t.path)
	device.Must(t.op, err)
	defer file.Close()
	r := io.NewSectionReader(file, 0, size)
	var start [9]byte
	if _, err := r.ReadAt(start[:], 0); err != nil && err != io.EOF {
		return nil, err
	}
	extension := strings.ToLower(filepath.Ext(t.path))
	isTable := extension == ".csv" || extension == ".tsv"
	isZip := string(start[:2]) == "PK" && start[2] < '\t' // a table's first column may be called PK
	switch magic := string(start[:2]); {
	case len(name) > 1:
		return nil, fmt.Errorf("give one name, not %d", len(name))
	case safetensors.Starts(start[:]):
		return t.readTensor(r, elem, name)
	case isZip && isTable:
		return nil, errors.New("it is a zip archive, such as a workbook, not text: export it as CSV in UTF-8")
	case isZip:
		return t.readNPZ(file, size, elem, name)
	case isTable && magic != "\x93N":
		return t.readTable(r, elem, extension == ".tsv", name)
	case extension == ".safetensors" && magic != "\x93N":
		return t.readTensor(r, elem, name)
	case len(name) > 0:
		return nil, errors.New("only a .npz file has arrays with names, a .safetensors file tensors, and a .csv or .tsv file columns")
	case magic == "\x93N":
		return t.readNPY(r, r.Size(), elem)
	case magic == "\x89P" || magic == "\xff\xd8":
		return t.readImage(r, elem)
	}
	return nil, errors.New("not a .npy, .npz, PNG or JPEG file, and its name does not end in .safetensors, .csv or .tsv")
}
