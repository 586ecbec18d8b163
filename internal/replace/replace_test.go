package replace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func oldFile(t *testing.T, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), "old")
	if err := os.WriteFile(path, []byte("old"), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkAlone(t *testing.T, path string) {
	t.Helper()
	data, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(filepath.Dir(path)); string(data) != "old" || len(files) != 1 {
		t.Errorf("the file holds %.20q, and its folder %v", data, files)
	}
}

func TestReadOnlyFileStays(t *testing.T) {
	path, link := oldFile(t, 0o444), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, link} {
		if err := File(name, []byte("new")); err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("%s: %v", name, err)
		}
	}
	checkAlone(t, path)
}

func TestInterruptLeavesOnlyTheOldFile(t *testing.T) {
	for _, writesAfter := range []int{0, 1, 10} {
		path := oldFile(t, 0o600)
		ctx, cancel := context.WithCancel(t.Context())
		err := With(ctx, path, func(w io.Writer) error {
			_, err := w.Write(make([]byte, 1<<20))
			cancel()
			for i := 0; i < writesAfter && err == nil; i++ {
				_, err = w.Write(make([]byte, 1<<20))
			}
			return err
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		checkAlone(t, path)
	}
}
