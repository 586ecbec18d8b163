package cuda

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// Examine implements driver.Examiner.
func (Backend) Examine() []driver.Finding {
	version, _ := cu.DriverGetVersion() // listing the devices fails for the same reason
	_, err := devices()
	findings := []driver.Finding{{
		Subject: "CUDA driver", Found: fmt.Sprintf("for CUDA %d.%d", version/1000, version%1000/10), Err: err,
		Looked: []string{"libcuda.so.1, in LD_LIBRARY_PATH and the system's library folders"},
		Remedy: "install NVIDIA's driver, and see that nvidia-smi and CUDA_VISIBLE_DEVICES show a GPU; in a container, pass the GPU in (docker run --gpus all)",
	}}
	t, err := findToolkit()
	compiler := driver.Finding{
		Subject: "NVRTC", Err: err,
		Looked: []string{"GPUSH_NVRTC", "LD_LIBRARY_PATH", strings.Join(libraryFolders, ", ") + " under each of " + strings.Join(toolkitRoots, ", ")},
		Remedy: "install the CUDA toolkit or conda-forge's cuda-nvrtc, of a version no newer than the driver's, or set GPUSH_NVRTC to a libnvrtc.so",
	}
	if err != nil {
		return append(findings, compiler)
	}
	compiler.Found, compiler.Err = t.path, t.Load()
	headers := driver.Finding{
		Subject: "CUDA headers", Found: strings.Join(t.includes, ", "), Looked: t.includePatterns(),
		Remedy: "only C that includes them needs them: install the CUDA toolkit, or conda-forge's cuda-cudart-dev beside NVRTC",
	}
	if len(t.includes) == 0 {
		headers.Err = errors.New("there is no cuda_fp16.h beside NVRTC")
	}
	return append(findings, compiler, headers)
}
