// Package opencl is the back end for any device with OpenCL 1.2 or later.
package opencl

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/generated"
	"github.com/gpush/gpush/driver/kernel/c"
	"github.com/gpush/gpush/driver/opencl/cl"
	"github.com/gpush/gpush/driver/pool"
)

// Backend finds the devices of every OpenCL platform.
type Backend struct{}

// Name implements driver.Backend.
func (Backend) Name() string { return "opencl" }

// Devices implements driver.Backend.
func (Backend) Devices() ([]driver.Info, error) {
	found, err := discover()
	infos := make([]driver.Info, len(found))
	for i, d := range found {
		infos[i] = d.info
	}
	return infos, err
}

// Examine implements driver.Examiner.
func (Backend) Examine() []driver.Finding {
	f := driver.Finding{
		Subject: "OpenCL",
		Looked:  []string{"libOpenCL.so.1 and libnvidia-opencl.so.1, in LD_LIBRARY_PATH and the system's library folders", "the loader's drivers, in OCL_ICD_VENDORS or /etc/OpenCL/vendors"},
		Remedy:  "install your GPU vendor's OpenCL driver, or PoCL to run on the CPU (on Debian and Ubuntu: pocl-opencl-icd)",
	}
	_, f.Err = discover()
	platforms, _ := cl.GetPlatformIDs() // its error is among those
	var names []string
	for _, platform := range platforms {
		name, _ := cl.GetPlatformInfo(platform, cl.PlatformName)
		names = append(names, name.String())
	}
	f.Found = strings.Join(names, ", ")
	return []driver.Finding{f}
}

// A description is what a device says of itself.
type description struct {
	id         cl.Device
	info       driver.Info
	extensions []string
	alignment  int // of a sub-buffer, in bytes
	version    int // of OpenCL, as in 120 for 1.2
}

func (d description) isNVIDIAs() bool { return slices.Contains(d.extensions, "cl_nv_compiler_options") }

var discover = sync.OnceValues(func() (found []description, err error) {
	platforms, err := cl.GetPlatformIDs()
	for _, platform := range platforms {
		ids, failure := cl.GetDeviceIDs(platform, cl.DeviceTypeAll)
		err = errors.Join(err, failure)
		for _, id := range ids {
			if d, failure := describe(id, len(found)); failure == nil {
				found = append(found, d)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	if len(found) > 0 {
		return found, nil // a platform without a working device does not hide the others
	}
	return nil, errors.Join(errors.New("no OpenCL device"), err)
})

func describe(id cl.Device, index int) (description, error) {
	var errs []error
	get := func(query int) cl.Info {
		info, err := cl.GetDeviceInfo(id, query)
		errs = append(errs, err)
		return info
	}
	block := get(cl.DeviceMaxWorkItemSizes)
	d := description{
		id: id, extensions: strings.Fields(get(cl.DeviceExtensions).String()), alignment: max(1, get(cl.DeviceMemBaseAddrAlign).Int()/8),
		info: driver.Info{
			Backend: "opencl", Index: index, Model: get(cl.DeviceName).String(), GPU: get(cl.DeviceType).Int()&cl.DeviceTypeGPU != 0,
			Memory: get(cl.DeviceGlobalMemSize).Int(), Units: get(cl.DeviceMaxComputeUnits).Int(),
			Limits: driver.Limits{
				Threads: get(cl.DeviceMaxWorkGroupSize).Int(), Shared: get(cl.DeviceLocalMemSize).Int(),
				Block: block.Dims(), Grid: [3]int{math.MaxInt32, 65535, 65535},
			},
		},
	}
	var major, minor int
	if _, err := fmt.Sscanf(get(cl.DeviceVersion).String(), "OpenCL %d.%d", &major, &minor); err == nil {
		if d.version = 100*major + 10*minor; d.version < 120 {
			return d, fmt.Errorf("%s has OpenCL %d.%d, and gpush needs 1.2: for Mesa, use its rusticl driver in place of Clover", d.info.Model, major, minor)
		}
	}
	floats := get(cl.DeviceSingleFPConfig).Int()
	d.info.Features = driver.Features{
		Float64: slices.Contains(d.extensions, "cl_khr_fp64"), ExactDivision: floats&cl.FPCorrectlyRoundedDivideSqrt != 0, Subnormals: floats&cl.FPDenorm != 0,
	}
	// NVIDIA's driver says a quarter of the memory, which is the least that it may, but gives as much as is free.
	if largest := get(cl.DeviceMaxMemAllocSize).Int(); largest < d.info.Memory && !d.isNVIDIAs() {
		d.info.Limits.Allocation = largest
	}
	if slices.Contains(d.extensions, "cl_khr_pci_bus_info") {
		const devicePCIBusInfoKHR = 0x410F
		var at [4]uint32 // domain, bus, device and function
		copy(driver.Bytes(at[:]), get(devicePCIBusInfoKHR))
		d.info.Locate(int(at[0]), int(at[1]), int(at[2]))
	}
	return d, errors.Join(errs...)
}

type device struct {
	description
	*pool.Pool // of host memory, which is used only if onHost
	onHost     bool
	context    cl.Context
	queue      cl.CommandQueue
	free       int // some drivers promise memory that they do not have
	margins    driver.MarginBudget
	sweeper    sweeper
	*generated.Runner
}

// Open implements driver.Backend.
func (Backend) Open(index int, host driver.Host) (driver.Device, error) {
	found, err := discover()
	if err != nil {
		return nil, err
	}
	d := &device{description: found[index]}
	d.Runner = generated.New(generated.Config{Device: d, Host: host, Dialect: c.OpenCL, Toolchain: toolchain{d}})
	if d.context, d.queue, err = cl.SessionOn(d.id); err == nil {
		d.prepareMemory()
	}
	return d, err
}

func (d *device) Sync() error {
	err := cl.Finish(d.queue)
	if err != nil {
		return driver.Classified(err, driver.ErrLost)
	}
	return d.Collect(false)
}
