// Package opencl is the back end for any device with OpenCL 1.2 or later.
package opencl

import (
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
	"github.com/gpush/gpush/driver/kernel"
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

// A description is what a device says of itself.
type description struct {
	id         cl.Device
	info       driver.Info
	extensions []string
	alignment  int  // of a sub-buffer, in bytes
	exact      bool // it can round float32 division and square roots correctly
}

var discover = sync.OnceValues(func() (found []description, err error) {
	dl.KeepSignals(func() {
		var platforms []cl.Platform
		platforms, err = cl.GetPlatformIDs()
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
	})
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
		id: id, extensions: strings.Fields(get(cl.DeviceExtensions).String()), alignment: max(1, get(cl.DeviceMemBaseAddrAlign).Int(0)/8),
		exact: get(cl.DeviceSingleFPConfig).Int(0)&cl.FPCorrectlyRoundedDivideSqrt != 0,
		info: driver.Info{
			Backend: "opencl", Index: index, Model: get(cl.DeviceName).String(), GPU: get(cl.DeviceType).Int(0)&cl.DeviceTypeGPU != 0,
			Memory: get(cl.DeviceGlobalMemSize).Int(0), Units: get(cl.DeviceMaxComputeUnits).Int(0),
			Limits: driver.Limits{
				Threads: get(cl.DeviceMaxWorkGroupSize).Int(0), Shared: get(cl.DeviceLocalMemSize).Int(0),
				Block: [3]int{block.Int(0), block.Int(1), block.Int(2)}, Grid: [3]int{math.MaxInt32, 65535, 65535},
			},
		},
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
	generated  driver.Generated
}

// Open implements driver.Backend.
func (Backend) Open(index int) (driver.Device, error) {
	found, err := discover()
	if err != nil {
		return nil, err
	}
	d := &device{description: found[index], Pool: pool.New(pool.Host{}), free: found[index].info.Memory}
	d.generated = driver.Generated{Device: d, Dialect: kernel.OpenCL, Build: d.buildGenerated}
	dl.KeepSignals(func() {
		if d.context, err = cl.CreateContext(d.id); err == nil {
			d.queue, err = cl.CreateCommandQueue(d.context, d.id, 0)
		}
	})
	d.onHost = err == nil && !d.info.GPU && d.worksInHostMemory()
	return d, err
}

func (d *device) Load(k *kernel.Kernel) (driver.Function, error) { return d.generated.Load(k) }

func (d *device) Sync() error {
	err := cl.Finish(d.queue)
	dl.FlushC()
	if err != nil {
		return driver.Classified(err, driver.ErrLost)
	}
	return d.generated.Collect(false)
}
