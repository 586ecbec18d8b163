// Package replace writes a user's file whole, or leaves the old one.
package replace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Target returns the file that writing to path would replace, or says why that would fail. A link stays a link.
func Target(path string) (target string, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target = path
	}
	if info, missing := os.Stat(path); missing == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	} else if err = unix.Access(filepath.Dir(target), unix.W_OK); err == nil {
		return target, nil
	}
	return "", fmt.Errorf("cannot write %s: %w", path, err)
}

// File makes data the content of path, which keeps its permissions.
func File(path string, data []byte) error {
	return With(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// With is File for what write writes.
func With(path string, write func(io.Writer) error) error {
	target, err := Target(path)
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // there is nothing more to do
		if err = write(file); err == nil {
			err = file.CloseAtomicallyReplace()
		}
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		err = cause.Err // its path is the temporary file's
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
