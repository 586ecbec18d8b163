package cl

import (
	"errors"
	"slices"
	"sync"

	"github.com/gpush/gpush/driver"
)

// Session returns what package gpu uses on the current device if that is an OpenCL one, or else on the best that is.
// They last as long as the process, and are not yours to release.
func Session() (Context, Device, CommandQueue, error) {
	all, err := allDevices()
	if err != nil {
		return 0, 0, 0, err
	}
	info, err := driver.Expose(all.infos)
	if err != nil {
		return 0, 0, 0, err
	}
	c, q, err := SessionOn(all.ids[info.Index])
	return c, all.ids[info.Index], q, err
}

type session struct {
	context Context
	queue   CommandQueue
}

var sessions = struct {
	sync.Mutex
	on map[Device]session
}{on: map[Device]session{}}

// SessionOn returns the context and the queue that package gpu uses on a device, which it makes at the first call.
func SessionOn(d Device) (Context, CommandQueue, error) {
	sessions.Lock()
	defer sessions.Unlock()
	s, known := sessions.on[d]
	if known {
		return s.context, s.queue, nil
	}
	var err error
	if s.context, err = CreateContext(d); err != nil {
		return 0, 0, err
	} else if s.queue, err = CreateCommandQueue(s.context, d, 0); err != nil {
		return 0, 0, errors.Join(err, ReleaseContext(s.context))
	}
	sessions.on[d] = s
	return s.context, s.queue, nil
}

// deviceList is the devices of every platform, numbered as in the name "opencl:1", with enough to choose among them.
type deviceList struct {
	ids   []Device
	infos []driver.Info
}

var allDevices = sync.OnceValues(func() (all deviceList, err error) {
	platforms, err := GetPlatformIDs()
	for _, platform := range platforms {
		ids, failure := GetDeviceIDs(platform, DeviceTypeAll)
		all.ids, err = slices.Concat(all.ids, ids), errors.Join(err, failure)
	}
	all.ids = slices.DeleteFunc(all.ids, func(id Device) bool {
		kind, failure := GetDeviceInfo(id, DeviceType)
		units, _ := GetDeviceInfo(id, DeviceMaxComputeUnits)
		if err = errors.Join(err, failure); failure == nil {
			all.infos = append(all.infos, driver.Info{Backend: "opencl", Index: len(all.infos), GPU: kind.Int()&DeviceTypeGPU != 0, Units: units.Int()})
		}
		return failure != nil
	})
	if len(all.ids) == 0 {
		return all, errors.Join(errors.New("no OpenCL device"), err)
	}
	return all, nil
})
