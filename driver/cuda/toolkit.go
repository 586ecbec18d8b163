package cuda

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// A toolkit is an installation of NVRTC. It is found without being loaded, which a cache hit never needs.
type toolkit struct {
	*cu.NVRTC
	identity     string // changes when the library does
	major, minor int
	includes     []string
}

// libraryDirs lists, as patterns, where toolkits, conda and pip put NVRTC.
func libraryDirs() []string {
	dirs := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	home, _ := os.UserHomeDir() // without one, its pattern matches nothing
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), os.Getenv("VIRTUAL_ENV")}
	for _, root := range append(roots, "/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*", filepath.Join(home, ".local"), "/usr/local", "/usr") {
		if root != "" {
			for _, dir := range []string{"lib64", "lib", "lib/*-linux-gnu", "lib/python3*/*-packages/nvidia/cu*/lib"} {
				dirs = append(dirs, filepath.Join(root, dir))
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
	return nil, fmt.Errorf("NVRTC, which compiles kernels for CUDA, is not installed: no libnvrtc.so that this driver can use in " +
		"LD_LIBRARY_PATH, CUDA_HOME, CONDA_PREFIX, VIRTUAL_ENV, /usr/local/cuda or /usr; install the CUDA toolkit or conda-forge's cuda-nvrtc, or set GPUSH_NVRTC")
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
	t := &toolkit{NVRTC: cu.OpenNVRTC(resolved), identity: fmt.Sprint(resolved, info.Size(), info.ModTime().UnixNano())}
	if parts := libraryVersion.FindStringSubmatch(filepath.Base(resolved)); parts != nil {
		t.major, _ = strconv.Atoi(parts[1]) // the pattern matched digits
		t.minor, _ = strconv.Atoi(cmp.Or(parts[2], "0"))
	}
	root := filepath.Dir(filepath.Dir(resolved))
	for _, pattern := range []string{"include", "targets/*/include", "../cuda_runtime/include", "../cuda_cccl/include", "../include"} {
		dirs, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, dir := range dirs {
			if exists(dir, "cuda_fp16.h") || strings.Contains(pattern, "cccl") {
				t.includes = append(t.includes, dir)
			}
			if exists(dir, "cccl") {
				t.includes = append(t.includes, filepath.Join(dir, "cccl"))
			}
		}
	}
	return t, nil
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
