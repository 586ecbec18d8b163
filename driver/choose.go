package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Backends are the kinds of device that a program was built with, best first. The last always has a device.
type Backends []Backend

// parse splits a name such as "opencl:1". Without a number, the index is -1.
func (b Backends) parse(name string) (Backend, int, error) {
	kind, number, numbered := strings.Cut(name, ":")
	index, err := strconv.Atoi(number)
	i := slices.IndexFunc(b, func(backend Backend) bool { return backend.Name() == kind })
	if i < 0 || numbered && (err != nil || index < 0) {
		return nil, 0, fmt.Errorf("unknown device %q: choose cuda[:N], opencl[:N] or cpu", name)
	} else if !numbered {
		index = -1
	}
	return b[i], index, nil
}

// Validate checks, without loading anything, that name could be a device or is empty.
func (b Backends) Validate(name string) (err error) {
	if name != "" {
		_, _, err = b.parse(name)
	}
	return err
}

// Find returns the device called name, such as "cuda" or "opencl:1". It never falls back.
func (b Backends) Find(name string) (Info, error) {
	backend, index, err := b.parse(name)
	if err != nil {
		return Info{}, err
	}
	devices, err := backend.Devices()
	switch {
	case err != nil:
		return Info{}, fmt.Errorf("device %s: %w", name, err)
	case index < 0 && len(devices) > 1:
		device, _ := bestReady(backend, devices) // one that cannot compile still copies, and loads PTX
		return device, nil
	case index < 0:
		return devices[0], nil
	case index >= len(devices):
		return Info{}, fmt.Errorf("no device %s: the last is %s", name, devices[len(devices)-1].Name())
	}
	return devices[index], nil
}

// A Preparer is a Backend that needs more than a device before it can run kernels written in Go.
type Preparer interface{ CanRun(Info) error }

// An Unready error is a GPU that is there, but for which no kernel can be compiled.
type Unready struct {
	Device Info
	Err    error
}

func (e *Unready) Error() string {
	return fmt.Sprintf("%s (%s) cannot run kernels: %v", e.Device.Name(), e.Device.Model, e.Err)
}

func (e *Unready) Unwrap() error { return e.Err }

// bestReady returns the best of the devices that can run kernels. If none can, it returns the best of all, and why not.
func bestReady(backend Backend, devices []Info) (Info, error) {
	preparer, ok := backend.(Preparer)
	if !ok {
		return best(devices), nil
	}
	ready := slices.DeleteFunc(slices.Clone(devices), func(d Info) bool { return preparer.CanRun(d) != nil })
	if len(ready) > 0 {
		return best(ready), nil
	}
	return best(devices), &Unready{best(devices), preparer.CanRun(best(devices))}
}

// Default returns the best GPU that can run kernels, or else the last back end's device.
// It also says why each back end before that one was passed over.
func (b Backends) Default() (device Info, passed []error) {
	for i, backend := range b {
		devices, err := backend.Devices()
		if err == nil {
			device, err = bestReady(backend, devices)
		}
		if err == nil && (device.GPU || i == len(b)-1) {
			break
		}
		passed = append(passed, fmt.Errorf("%s: %w", backend.Name(), cmp.Or(err, fmt.Errorf("no GPU, only %s", device.Model))))
	}
	return device, passed
}

// Notice returns what to tell a user who got a device from Default, or "" if it is the one that they would expect.
func Notice(device Info, passed []error) string {
	if unready, ok := errors.AsType[*Unready](errors.Join(passed...)); ok {
		return fmt.Sprintf("using the %s device, as %v", device.Name(), unready)
	}
	if device.GPU || passed == nil {
		return ""
	}
	causes := make([]string, len(passed))
	for i, err := range passed { // without their details
		cause, _, _ := strings.Cut(err.Error(), " (")
		cause, _, _ = strings.Cut(cause, "\n")
		causes[i] = strings.Join(strings.SplitN(cause, ": ", 3)[:2], ": ")
	}
	return fmt.Sprintf("using the %s device, as there is no GPU to use (%s)", device.Name(), strings.Join(causes, "; "))
}

// Open opens a device that Find or Default returned.
func (b Backends) Open(info Info, host Host) (Device, error) {
	device, err := b[slices.IndexFunc(b, func(backend Backend) bool { return backend.Name() == info.Backend })].Open(info.Index, host)
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", info.Name(), err)
	}
	return device, nil
}

// best picks the GPU with the most multiprocessors, or under an MPI launcher, one for this rank.
func best(devices []Info) Info {
	if gpus := slices.DeleteFunc(slices.Clone(devices), func(d Info) bool { return !d.GPU }); len(gpus) > 0 {
		devices = gpus
	}
	for _, name := range []string{"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"} {
		if rank, err := strconv.Atoi(os.Getenv(name)); err == nil && rank >= 0 {
			return devices[rank%len(devices)]
		}
	}
	return slices.MaxFunc(devices, func(a, b Info) int { return cmp.Compare(a.Units, b.Units) })
}

// List returns every device, and why a back end has none.
func (b Backends) List() (devices []Info, missing []error) {
	for _, backend := range b {
		found, err := backend.Devices()
		if err != nil {
			missing = append(missing, fmt.Errorf("%s: %w", backend.Name(), err))
		} else {
			devices = append(devices, found...)
		}
	}
	return devices, missing
}

// A Checker is a Backend that can compile C without a device.
type Checker interface {
	Check(s Source, warnings io.Writer) (kernels []string, err error)
}

// Check compiles source in the language of the back end called name, and lists its kernels.
func (b Backends) Check(name string, source Source, warnings io.Writer) ([]string, error) {
	for _, backend := range b {
		if checker, ok := backend.(Checker); ok && backend.Name() == name {
			return checker.Check(source, warnings)
		}
	}
	info, err := b.Find(name)
	if err != nil {
		return nil, err
	}
	device, err := b.Open(info, Host{Stdout: io.Discard, Stderr: warnings})
	if err != nil {
		return nil, err
	}
	compiler, ok := device.(Compiler)
	if !ok {
		return nil, fmt.Errorf("%s does not compile C", name)
	}
	module, err := compiler.Compile(source)
	if err != nil {
		return nil, err
	}
	return module.Names(), nil
}
