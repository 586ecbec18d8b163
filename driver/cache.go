package driver

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// The cache of compiled kernels keeps the newest entries that fit in this many bytes.
const cacheSize = 512 << 20

// CacheDir is where compiled kernels are kept, or "" if there is no such place.
func CacheDir() string {
	if dir := os.Getenv("GPUSH_CACHE"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "gpush", "kernels")
}

// Cached returns what build returned for the same key, in this process or an earlier one.
// A cache that is damaged or cannot be written only costs time.
func Cached(key []string, build func() ([]byte, error)) ([]byte, error) {
	dir := CacheDir()
	if dir == "" || key == nil {
		return build()
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	path := filepath.Join(dir, hex.EncodeToString(name[:])+".kernel")
	if entry, err := os.ReadFile(path); err == nil && len(entry) > sha256.Size {
		if sum := sha256.Sum256(entry[sha256.Size:]); bytes.Equal(sum[:], entry[:sha256.Size]) {
			return entry[sha256.Size:], nil
		}
	}
	built, err := build()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(built)
	if os.MkdirAll(dir, 0o700) == nil && store(path, append(sum[:], built...)) == nil && name[0]%64 == 0 {
		trimCache(dir)
	}
	return built, nil
}

// store replaces path atomically. It does not wait for the disk: the checksum catches what a crash leaves.
func store(path string, data []byte) error {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // fails harmlessly after the rename
	if _, err := f.Write(data); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func trimCache(dir string) {
	paths, _ := fs.Glob(os.DirFS(dir), "*.kernel")
	var entries []fs.FileInfo
	for _, path := range paths {
		if info, err := os.Stat(filepath.Join(dir, path)); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	var total int64
	for _, entry := range entries {
		if total += entry.Size(); total > cacheSize {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // another process may have been first
		}
	}
}
