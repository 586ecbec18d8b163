package cuda

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
	"github.com/gpush/gpush/driver/dl"
)

// A toolkit is an installation of NVRTC. What it can do is cached, so a session whose kernels are cached too never loads it.
type toolkit struct {
	*nvrtc.Compiler
	abilities
	path     string
	identity string // changes when the library does
	includes []string
}

// abilities are what NVRTC says of itself.
type abilities struct {
	Version version
	Archs   []int // in rising order, such as 90 for sm_90
}

// A version of CUDA is a number as the driver gives it: 12060 for 12.6.
type version int

func versionOf(major, minor int) version { return version(1000*major + 10*minor) }

func (v version) major() int     { return int(v) / 1000 }
func (v version) String() string { return fmt.Sprintf("%d.%d", v.major(), v%1000/10) }

func (t *toolkit) since(major, minor int) bool { return t.Version >= versionOf(major, minor) }

// libraryFolders are, as patterns, where toolkits, conda and pip put CUDA's libraries under their roots.
var libraryFolders = []string{"lib64", "lib", "lib/*-linux-gnu", "lib/python3*/*-packages/nvidia/cu*/lib"}

var toolkitRoots = []string{"$CUDA_HOME", "$CUDA_PATH", "$CONDA_PREFIX", "$VIRTUAL_ENV", "/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", "$HOME/.local", "/usr/local", "/usr"}

// libraryPaths yields what may be the library of that name, in the order of preference. If the setting is in the environment, it is the only choice.
func libraryPaths(name, setting string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if path := os.Getenv(setting); path != "" {
			yield(path)
			return
		}
		dirs := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
		for _, root := range toolkitRoots {
			if root = os.ExpandEnv(root); root != "" {
				for _, folder := range libraryFolders {
					dirs = append(dirs, filepath.Join(root, folder))
				}
			}
		}
		for _, dir := range dirs {
			paths, _ := filepath.Glob(filepath.Join(dir, name+".so.*")) // a bad pattern matches nothing
			for _, path := range slices.Backward(paths) {
				if !yield(path) {
					return
				}
			}
		}
	}
}

// toolkits yields each installation once, or why it does not work.
func toolkits() iter.Seq2[*toolkit, error] {
	return func(yield func(*toolkit, error) bool) {
		seen := map[string]bool{}
		for path := range libraryPaths("libnvrtc", "GPUSH_NVRTC") {
			resolved, err := filepath.EvalSymlinks(path)
			if err != nil && path == os.Getenv("GPUSH_NVRTC") {
				yield(nil, fmt.Errorf("NVRTC is not where GPUSH_NVRTC says: %w", err))
				return
			}
			if err != nil || seen[resolved] {
				continue
			}
			seen[resolved] = true
			open, _ := opened.LoadOrStore(resolved, sync.OnceValues(func() (*toolkit, error) { return openToolkit(resolved) }))
			if !yield(open.(func() (*toolkit, error))()) {
				return
			}
		}
	}
}

var opened sync.Map // a library's path, to the function that opens it once

func openToolkit(path string) (*toolkit, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	t := &toolkit{Compiler: nvrtc.Open(path), path: path, identity: fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())}
	encoded, err := driver.Cached([]string{"abilities of NVRTC", t.identity, fmt.Sprint(t.Builtins())}, t.ask)
	if err == nil {
		err = json.Unmarshal(encoded, &t.abilities)
	}
	if errors.Is(err, dl.ErrMissingSymbol) {
		return nil, fmt.Errorf("%s is not NVRTC 11.2 or later", path)
	} else if err != nil {
		return nil, err
	}
	t.findIncludes()
	return t, nil
}

// ask loads the library, and returns its abilities as JSON.
func (t *toolkit) ask() ([]byte, error) {
	major, minor, err := t.GetVersion()
	if err != nil {
		return nil, err
	}
	archs, err := t.SupportedArchs()
	if err != nil {
		return nil, err
	}
	if t.Builtins() == nil { // it may still be on the loader's path
		if c, err := t.Compile(nvrtc.Program{Source: "__global__ void k() {}"}); err != nil || c.Rejected {
			return nil, fmt.Errorf("%s cannot compile without libnvrtc-builtins.so.%d.%d, which belongs beside it", t.path, major, minor)
		}
	}
	return json.Marshal(abilities{versionOf(major, minor), slices.Sorted(slices.Values(archs))})
}

func (t *toolkit) findIncludes() {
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
