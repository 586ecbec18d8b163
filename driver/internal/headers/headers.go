// Package headers finds the vendors' C headers, which the bindings are generated from and tested against.
package headers

import (
	"fmt"
	"os"
	"path/filepath"
)

// Find returns the path of a header such as cuda.h or CL/cl.h.
func Find(name string) (string, error) {
	roots := []string{filepath.Dir(filepath.Dir(os.Getenv("GPUSH_NVRTC"))), os.Getenv("CUDA_HOME"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda", "/usr"}
	for _, root := range roots {
		for _, dir := range []string{"include", "targets/*/include"} {
			if paths, _ := filepath.Glob(filepath.Join(root, dir, name)); filepath.IsAbs(root) && len(paths) > 0 {
				return paths[0], nil
			}
		}
	}
	return "", fmt.Errorf("no %s beside GPUSH_NVRTC, or in CUDA_HOME, CONDA_PREFIX, /usr/local/cuda or /usr", name)
}
