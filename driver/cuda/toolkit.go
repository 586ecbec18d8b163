package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
)

// A toolkit is an installation of NVRTC. It is found without being loaded, which a cache hit never needs.
type toolkit struct {
	*nvrtc.Compiler
	path         string
	identity     string // changes when the library does
	major, minor int
	includes     []string
}

// libraryFolders are, as patterns, where toolkits, conda and pip put NVRTC under their roots.
var libraryFolders = []string{"lib64", "lib", "lib/*-linux-gnu", "lib/python3*/*-packages/nvidia/cu*/lib"}

var toolkitRoots = []string{"$CUDA_HOME", "$CUDA_PATH", "$CONDA_PREFIX", "$VIRTUAL_ENV", "/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", "$HOME/.local", "/usr/local", "/usr"}

func libraryDirs() []string {
	dirs := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	for _, root := range toolkitRoots {
		if root = os.ExpandEnv(root); root != "" {
			for _, folder := range libraryFolders {
				dirs = append(dirs, filepath.Join(root, folder))
			}
		}
	}
	return dirs
}

var libraryVersion = regexp.MustCompile(`\.so\.(\d+)(?:\.(\d+))?`)

var findToolkit = sync.OnceValues(func() (*toolkit, error) {
	if path := os.Getenv("GPUSH_NVRTC"); path != "" {
		t, err := openToolkit(path)
		if err != nil {
			return nil, fmt.Errorf("NVRTC is not where GPUSH_NVRTC says: %w", err)
		}
		return t, nil
	}
	// A driver runs code from toolkits of its own major version and older.
	newest := 99
	if version, err := cu.DriverGetVersion(); err == nil {
		newest = version / 1000
	}
	for _, dir := range libraryDirs() {
		paths, _ := filepath.Glob(filepath.Join(dir, "libnvrtc.so.*")) // a bad pattern matches nothing
		for _, path := range slices.Backward(paths) {
			if t, err := openToolkit(path); err == nil && t.major <= newest {
				return t, nil
			}
		}
	}
	return nil, errors.New("NVRTC, which compiles kernels for CUDA, is not installed in a version that this driver can use: gpush doctor says how to get it")
})

func openToolkit(path string) (*toolkit, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return nil, err
	}
	t := &toolkit{Compiler: nvrtc.Open(resolved), path: resolved, identity: fmt.Sprint(resolved, info.Size(), info.ModTime().UnixNano())}
	if parts := libraryVersion.FindStringSubmatch(filepath.Base(resolved)); parts != nil {
		t.major, _ = strconv.Atoi(parts[1]) // the pattern matched digits
		t.minor, _ = strconv.Atoi(cmp.Or(parts[2], "0"))
	}
	for _, pattern := range t.includePatterns() {
		dirs, _ := filepath.Glob(pattern)
		for _, dir := range dirs {
			if exists(dir, "cuda_fp16.h") || strings.HasSuffix(pattern, "cuda_cccl/include") {
				t.includes = append(t.includes, dir)
			}
			if exists(dir, "cccl") {
				t.includes = append(t.includes, filepath.Join(dir, "cccl"))
			}
		}
	}
	for _, dir := range t.includes { // a header that was missing may have been installed
		if info, err := os.Stat(dir); err == nil {
			t.identity += fmt.Sprint(" ", info.ModTime().UnixNano())
		}
	}
	return t, nil
}

func (t *toolkit) since(major, minor int) bool {
	return t.major > major || t.major == major && t.minor >= minor
}

func (t *toolkit) includePatterns() []string {
	patterns := []string{"include", "targets/*/include", "../cuda_runtime/include", "../cuda_cccl/include", "../include"}
	for i, pattern := range patterns {
		patterns[i] = filepath.Join(filepath.Dir(filepath.Dir(t.path)), pattern)
	}
	return patterns
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
