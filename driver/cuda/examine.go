package cuda

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// CompilerWithoutGPU is the subject of the finding about NVRTC when there is no card to try it with.
const CompilerWithoutGPU = "NVRTC"

// Examine implements driver.Examiner.
func (Backend) Examine() []driver.Finding {
	driverVersion, _ := cu.DriverGetVersion() // listing the devices fails for the same reason
	all, err := devices()
	findings := []driver.Finding{{
		Subject: "CUDA driver", Found: fmt.Sprint("for CUDA ", version(driverVersion)), Err: err,
		Looked: []string{"libcuda.so.1, in LD_LIBRARY_PATH and the system's library folders"}, Remedy: driverRemedy(err),
	}}
	var archs []string
	for _, info := range all {
		if arch, err := archOf(info.Index); err == nil && !slices.Contains(archs, arch) {
			archs = append(archs, arch)
			findings = append(findings, examineToolkit("NVRTC for "+arch, arch)...)
		}
	}
	if archs == nil {
		findings = append(findings, examineToolkit(CompilerWithoutGPU, anyArch)...)
	}
	return findings
}

func driverRemedy(err error) string {
	result, loaded := errors.AsType[cu.Result](err)
	_, hidden := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	switch {
	case hidden && (result == cu.ErrorNoDevice || result == cu.ErrorInvalidDevice):
		return "unset CUDA_VISIBLE_DEVICES, or set it to a GPU that nvidia-smi lists"
	case result == cu.ErrorSystemDriverMismatch || result == cu.ErrorCompatNotSupportedOnDevice:
		return "libcuda.so.1 does not match the kernel's module: restart after updating the driver, and take any cuda/compat folder out of LD_LIBRARY_PATH"
	case result == cu.ErrorStubLibrary:
		return "take the toolkit's stubs folder out of LD_LIBRARY_PATH"
	case loaded:
		return "see that nvidia-smi lists a GPU; in a container, pass the GPU in (docker run --gpus all)"
	}
	return "install NVIDIA's driver (under WSL2, on Windows only); in a container, pass the GPU in (docker run --gpus all)"
}

func examineToolkit(subject, arch string) []driver.Finding {
	compiler := driver.Finding{Subject: subject, Looked: []string{"GPUSH_NVRTC"}}
	if os.Getenv("GPUSH_NVRTC") == "" {
		compiler.Looked = append(compiler.Looked, "LD_LIBRARY_PATH", strings.Join(libraryFolders, ", ")+" under each of "+strings.Join(toolkitRoots, ", "))
	}
	t, err := usableTarget(arch)
	if compiler.Err = err; err != nil {
		if failure, ok := errors.AsType[*NoToolkit](err); ok {
			compiler.Err, compiler.Remedy = errors.New(failure.Cause), failure.Remedy
		}
		return []driver.Finding{compiler}
	}
	compiler.Found = fmt.Sprintf("%s, in %s", t.Version, t.path)
	if t.viaPTX {
		compiler.Found += fmt.Sprintf(", through PTX for %s", t.arch)
	}
	headers := driver.Finding{
		Subject: "CUDA headers", Found: strings.Join(t.includes, ", "), Looked: t.includePatterns(),
		Remedy: "only C that includes them needs them: install the CUDA toolkit, or conda-forge's cuda-cudart-dev beside NVRTC",
	}
	if len(t.includes) == 0 {
		headers.Err = errors.New("there is no cuda_fp16.h beside NVRTC")
	}
	return []driver.Finding{compiler, headers}
}
