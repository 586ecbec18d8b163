package core

import (
	"context"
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

	"github.com/gpush/gpush/gpu/show/progress"
	"github.com/gpush/gpush/internal/replace"
)

// filePiece is how much of a buffer is on the host at a time.
const filePiece = 64 << 20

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

// A transfer is the loading or saving of one file.
type transfer struct{ op, path string }

// interruption returns a context that ends when the caller is interrupted. An interrupt leaves a cell's goroutines running.
func interruption() context.Context {
	if c := active.Load(); c.program.InCell() {
		return *c.cell.Load()
	}
	return context.Background()
}

// each is inPieces with a progress bar, if it takes long. An interrupt ends it.
func (t transfer) each(a *Array, visit func(piece *Array, host []byte) error) error {
	cell := interruption()
	bar := progress.New(filepath.Base(t.path), a.Bytes(), Size, time.Second)
	defer bar.End()
	return a.inPieces(func(piece *Array, host []byte) error {
		err := cell.Err()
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
func (t transfer) save(a *Array, write func(host []byte) error) error {
	return t.each(a, func(piece *Array, host []byte) error {
		piece.Read(t.op, unsafe.Pointer(&host[0]), piece.n)
		return write(host)
	})
}

// load has read supply the bytes of each piece of a.
func (t transfer) load(a *Array, read func(host []byte) error) error {
	return t.each(a, func(piece *Array, host []byte) error {
		err := read(host)
		if err == nil {
			piece.Write(t.op, unsafe.Pointer(&host[0]), piece.n)
		}
		return err
	})
}

// ReplaceFile writes a file whose name has one of the extensions. It leaves the old file whole unless write succeeds.
func ReplaceFile(op, path string, extensions []string, write func(io.Writer) error) {
	if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		fail(op, "%s: the name must end in %s", path, strings.Join(extensions, " or "))
	}
	must(op, replace.With(interruption(), path, write))
}

// SaveFile is Buffer.Save.
func (a *Array) SaveFile(path string) {
	t := transfer{"Save", path}
	a.lock(t.op).Unlock() // refuses one that is nil or freed
	ReplaceFile(t.op, path, []string{".npy", ".npz", ".png", ".jpg", ".jpeg"}, func(w io.Writer) error {
		switch extension := strings.ToLower(filepath.Ext(path)); extension {
		case ".npy":
			return t.writeNPY(w, a)
		case ".npz":
			return t.writeNPZ(w, map[string]*Array{"arr_0": a}, nil)
		default:
			return t.writeImage(w, a, extension == ".png")
		}
	})
}

// Load is gpu.Load. It goes by what the file holds, not by its name.
func Load(elemType reflect.Type, path string, name []string) *Array {
	t := transfer{"gpu.Load", path}
	a, err := t.read(elementOf(t.op, elemType), name)
	if err != nil {
		a.Free()
		fail(t.op, "%s: %w", path, err)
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
func (t transfer) read(elem *element, name []string) (*Array, error) {
	file, size, err := openRegular(t.path)
	must(t.op, err)
	defer file.Close()
	r := io.NewSectionReader(file, 0, size)
	var start [2]byte
	if _, err := r.ReadAt(start[:], 0); err != nil && err != io.EOF {
		return nil, err
	}
	switch magic := string(start[:]); {
	case magic == "PK":
		return t.readNPZ(file, size, elem, name)
	case len(name) > 0:
		return nil, errors.New("only a .npz file has arrays with names")
	case magic == "\x93N":
		return t.readNPY(r, r.Size(), elem)
	case magic == "\x89P" || magic == "\xff\xd8":
		return t.readImage(r, elem)
	}
	return nil, errors.New("not a .npy, .npz, PNG or JPEG file")
}
