package cuda

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// A target is how code is made for one architecture: with which toolkit, and for what.
type target struct {
	*toolkit
	arch    string // to compile for
	viaPTX  bool   // the driver finishes the compiling, because the toolkit cannot or would do it worse
	refusal error  // why this machine's driver cannot run the code, which is then good only for checking
}

// A NoToolkit error says why no installed NVRTC will do, and what to install.
type NoToolkit struct {
	Cause  string
	Remedy string
}

func (e *NoToolkit) Error() string { return e.Cause + "; " + e.Remedy }

var targets sync.Map // an architecture, to the function that chooses for it once

// targetFor chooses a toolkit for an architecture such as "sm_90". It needs no GPU.
func targetFor(arch string) (*target, error) {
	choose, known := targets.Load(arch)
	if !known {
		choose, _ = targets.LoadOrStore(arch, sync.OnceValues(func() (*target, error) {
			number, err := strconv.Atoi(strings.TrimPrefix(arch, "sm_"))
			if err != nil {
				return nil, fmt.Errorf("%q is not an architecture such as sm_90", arch)
			}
			driverVersion, _ := cu.DriverGetVersion() // it is 0 if there is no driver
			return chooseTarget(number, version(driverVersion))
		}))
	}
	return choose.(func() (*target, error))()
}

// chooseTarget takes the first toolkit whose cubins will do, and otherwise the newest whose PTX will.
func chooseTarget(card int, driverVersion version) (*target, error) {
	var nearest, onlyChecks *target
	var reasons []string
	for t, err := range toolkits() {
		if err != nil {
			reasons = append(reasons, err.Error())
			continue
		}
		candidate, err := t.target(card, driverVersion)
		switch {
		case err != nil:
			reasons = append(reasons, fmt.Sprintf("NVRTC %s %v", t.Version, err))
			if onlyChecks == nil {
				onlyChecks = candidate
			}
		case !candidate.viaPTX:
			return candidate, nil
		case nearest == nil || t.Version > nearest.Version:
			nearest = candidate
		}
	}
	if nearest != nil {
		return nearest, nil
	}
	failure := &NoToolkit{Cause: strings.Join(slices.Compact(reasons), ", and "), Remedy: remedy(card, driverVersion)}
	if reasons == nil {
		failure.Cause = "NVRTC, which compiles kernels for CUDA, is not installed"
	}
	if onlyChecks == nil {
		return nil, failure
	}
	onlyChecks.refusal = failure
	return onlyChecks, nil
}

// target says how t would compile for a card. If only the driver is at fault, it returns that with the error.
func (t *toolkit) target(card int, driverVersion version) (*target, error) {
	i, knowsCard := slices.BinarySearch(t.Archs, card)
	if !knowsCard && i == 0 {
		return nil, fmt.Errorf("is too new for sm_%d", card)
	} else if !knowsCard {
		i--
	}
	// The assembler of CUDA 11.8 and 12.0 takes the sign of a negated 64-bit integer from its high half alone. That of 12.2 is right.
	driverAssemblesBetter := !t.since(12, 2) && driverVersion >= versionOf(12, 2)
	chosen := &target{toolkit: t, arch: fmt.Sprint("sm_", t.Archs[i]), viaPTX: !knowsCard || driverAssemblesBetter}
	// A driver runs cubins from any toolkit of its major version, but reads no PTX that is newer than itself.
	if driverVersion != 0 && (t.Version.major() > driverVersion.major() || chosen.viaPTX && t.Version > driverVersion) {
		return chosen, fmt.Errorf("is newer than the driver, which is for CUDA %s", driverVersion)
	}
	return chosen, nil
}

func remedy(card int, driverVersion version) string {
	const firstOfCUDA12, firstOfCUDA13 = 50, 75 // the oldest cards that each supports
	major := 13
	if card < firstOfCUDA12 {
		major = 11
	} else if card < firstOfCUDA13 {
		major = 12
	}
	if driverVersion != 0 {
		major = min(major, driverVersion.major())
	}
	text := fmt.Sprintf("install the CUDA %d toolkit, or conda-forge's cuda-nvrtc=%[1]d", major)
	switch {
	case major < 11:
		return "update NVIDIA's driver"
	case major == 11:
		text = "install the CUDA 11.8 toolkit, or conda-forge's cudatoolkit=11.8"
	}
	if os.Getenv("GPUSH_NVRTC") != "" {
		return text + ", and then unset GPUSH_NVRTC or set it to that libnvrtc.so"
	}
	return text
}

// usableTarget is targetFor, for code that is to be run.
func usableTarget(arch string) (*target, error) {
	t, err := targetFor(arch)
	if err == nil && t.refusal != nil {
		return nil, t.refusal
	}
	return t, err
}

// anyArch is what code is checked for. Every toolkit since CUDA 11 has it.
const anyArch = "sm_80"

// findToolkit returns what checks code, with or without a GPU.
func findToolkit() (*target, error) { return targetFor(anyArch) }

// CanRun implements driver.Preparer.
func (Backend) CanRun(info driver.Info) error {
	arch, err := archOf(info.Index)
	if err == nil {
		_, err = usableTarget(arch)
	}
	return err
}

// archOf returns a device's architecture, such as "sm_90".
func archOf(index int) (string, error) {
	q := newQuery(index)
	arch := fmt.Sprintf("sm_%d%d", q.get(cu.DeviceAttributeComputeCapabilityMajor), q.get(cu.DeviceAttributeComputeCapabilityMinor))
	return arch, q.err
}

// loadCode gives the driver a cubin, or its PTX if the cubin is for another card.
func (d *device) loadCode(image []byte, ptx string) (handle cu.Module, log string, err error) {
	if isCompiled := ptx != "" && isCubin(image); !isCompiled {
		return cu.ModuleLoadDataEx(image, nil)
	}
	t, err := usableTarget(d.arch)
	if err != nil {
		return 0, "", err
	}
	if !t.viaPTX {
		if handle, log, err = cu.ModuleLoadDataEx(image, nil); !errors.Is(err, cu.ErrorNoBinaryForGPU) { // as after -arch
			return handle, log, err
		}
	}
	return cu.ModuleLoadDataEx([]byte(ptx), nil)
}
