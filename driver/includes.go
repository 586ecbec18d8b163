package driver

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpush/gpush/driver/csource"
)

const maxSource = 64 << 20

// ReadSource reads a file of C, as UTF-8 unless it starts with a byte order mark.
func ReadSource(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSource+1))
	if err == nil && len(text) > maxSource {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", path, maxSource>>20)
	}
	return string(text), err
}

// Includes returns the path and then the contents of every file in dirs that source may include, which suits a cache key.
// It reports false if a macro names one of them, so that the list may be incomplete.
func Includes(source string, dirs []string) (files []string, complete bool) {
	seen, complete := map[string]bool{}, true
	var follow func(text, home string)
	follow = func(text, home string) {
		for _, include := range csource.Includes(text) {
			if include.Name == "" {
				complete = false
				continue
			}
			for _, dir := range append([]string{home}, dirs...) {
				path := include.Name
				if !filepath.IsAbs(path) {
					path = filepath.Join(dir, path)
				}
				if seen[path] {
					continue
				}
				seen[path] = true
				if included, err := ReadSource(path); err == nil {
					files = append(files, path, included)
					follow(included, filepath.Dir(path))
				}
			}
		}
	}
	follow(source, ".")
	return files, complete
}
