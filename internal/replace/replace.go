// Package replace writes a user's file whole, or leaves the old one.
package replace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/internal/detach"
)

// Target returns the file that writing to path would replace, or says why that would fail. A link stays a link.
func Target(path string) (target string, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target = path
	}
	if err := replaceable(target); err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	return target, nil
}

func replaceable(path string) error {
	if info, missing := os.Stat(path); missing == nil {
		if !info.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		// A rename needs only the folder's permission, and root passes every check of access.
		const ownerWrites = 0o200
		if info.Mode()&ownerWrites == 0 || unix.Access(path, unix.W_OK) != nil {
			return errors.New("it is read-only")
		}
	}
	return unix.Access(filepath.Dir(path), unix.W_OK)
}

// File makes data the content of path, which keeps its permissions.
func File(path string, data []byte) error {
	return With(context.Background(), path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// With is File for what write writes. Once ctx ends, it waits no longer for the disk, and every write fails.
func With(ctx context.Context, path string, write func(io.Writer) error) error {
	target, err := Target(path)
	if err != nil {
		return err
	}
	err = writeBeside(ctx, target, write)
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		err = cause.Err // its path is the temporary file's
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// writeBeside writes a temporary file in target's folder, and renames it.
func writeBeside(ctx context.Context, target string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer discard(ctx, file.File)
	defer context.AfterFunc(ctx, func() { discard(ctx, file.File) })() // even if write is stuck, and the process is about to be replaced

	w := bufio.NewWriterSize(interruptible{ctx, file}, 256<<10)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = detach.Run(ctx, file.CloseAtomicallyReplace)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // and not that the file was discarded
	}
	return err
}

// discard removes a temporary file, unless it has been renamed. Removing the name is quick unless the disk is behind;
// it is closing the file that frees the space, and that is not waited for.
func discard(ctx context.Context, file *os.File) {
	patience := context.Background()
	if ctx.Err() != nil {
		var cancel func()
		patience, cancel = context.WithTimeout(patience, 100*time.Millisecond)
		defer cancel()
	}
	_ = detach.Run(patience, func() error { // the file may be gone already
		defer func() { go file.Close() }()
		return os.Remove(file.Name())
	})
}

// An interruptible writer returns as soon as its context ends.
type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	const chunkSize = 4 << 20 // a file cannot be removed during a write
	err := detach.Run(w.ctx, func() error {
		for chunk := range slices.Chunk(data, chunkSize) {
			if _, err := w.to.Write(chunk); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(data), nil
}
