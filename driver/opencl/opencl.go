// Package opencl is the back end for any device with OpenCL 1.2 or later.
package opencl

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/driver/opencl/cl"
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
	context   cl.Context
	queue     cl.CommandQueue
	free      int // some drivers promise memory that they do not have
	generated driver.Generated
}

// Open implements driver.Backend.
func (Backend) Open(index int) (driver.Device, error) {
	found, err := discover()
	if err != nil {
		return nil, err
	}
	d := &device{description: found[index], free: found[index].info.Memory}
	d.generated = driver.Generated{Device: d, Dialect: kernel.OpenCL, Build: d.buildGenerated}
	dl.KeepSignals(func() {
		if d.context, err = cl.CreateContext(d.id); err == nil {
			d.queue, err = cl.CreateCommandQueue(d.context, d.id, 0)
		}
	})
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

type memory struct {
	device *device
	id     cl.Mem
	size   int
	views  map[int]cl.Mem // sub-buffers, by offset
}

func (d *device) Alloc(size int) (driver.Memory, error) {
	if size = max(size, 1); size > d.free {
		return nil, driver.ErrOutOfMemory
	}
	id, err := cl.CreateBuffer(d.context, cl.MemReadWrite, size)
	if err == nil {
		// A buffer gets its memory when it is first used.
		if err = cl.EnqueueFillBuffer(d.queue, id, []byte{0}, 0, 1); err != nil {
			err = errors.Join(err, cl.ReleaseMemObject(id))
		}
	}
	short := []cl.Status{cl.MemObjectAllocationFailure, cl.OutOfResources, cl.OutOfHostMemory, cl.InvalidBufferSize}
	if failure, ok := errors.AsType[*cl.Error](err); ok && slices.Contains(short, failure.Status) {
		return nil, driver.Classified(err, driver.ErrOutOfMemory)
	} else if err != nil {
		return nil, err
	}
	d.free -= size
	return &memory{device: d, id: id, size: size}, nil
}

func (m *memory) Write(offset int, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	return cl.EnqueueWriteBuffer(m.device.queue, m.id, offset, src)
}

func (m *memory) Read(offset int, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	return cl.EnqueueReadBuffer(m.device.queue, m.id, offset, dst)
}

func (m *memory) Copy(offset int, src driver.Memory, srcOffset, size int) error {
	return cl.EnqueueCopyBuffer(m.device.queue, src.(*memory).id, m.id, srcOffset, offset, size)
}

func (m *memory) Zero(offset, size int) error {
	// A wide pattern is faster, and NVIDIA's driver fills only so many at a time.
	const piece = 1 << 30
	for end := offset + size; offset < end; offset += piece {
		n := min(piece, end-offset)
		if err := cl.EnqueueFillBuffer(m.device.queue, m.id, make([]byte, min(4, (offset|n)&-(offset|n))), offset, n); err != nil {
			return err
		}
	}
	return nil
}

// Free waits, because a buffer keeps its memory until the work queued on it is done.
func (m *memory) Free() (err error) {
	if m.device.free += m.size; m.size >= 1<<20 {
		err = cl.Finish(m.device.queue)
	}
	for _, view := range m.views {
		err = errors.Join(err, cl.ReleaseMemObject(view))
	}
	return errors.Join(err, cl.ReleaseMemObject(m.id))
}
