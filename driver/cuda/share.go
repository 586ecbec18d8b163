package cuda

import (
	"errors"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// AllocShared implements driver.Sharer. The pool's memory will not do, as it has no handle of this kind.
func (d *device) AllocShared(size int) (_ driver.Memory, shared driver.SharedHandle, err error) {
	m := &memory{device: d, size: size}
	err = d.do(func() (err error) {
		if m.base, err = cu.MemAlloc(size); err != nil {
			return err
		}
		handle, err := cu.IpcGetMemHandle(m.base)
		if err != nil {
			return errors.Join(err, cu.MemFree(m.base))
		}
		shared = driver.SharedHandle(handle)
		return nil
	})
	return m, shared, err
}

// OpenShared implements driver.Sharer.
func (d *device) OpenShared(handle driver.SharedHandle, size int) (driver.Memory, error) {
	m := &memory{device: d, size: size}
	return m, d.do(func() (err error) {
		m.base, err = cu.IpcOpenMemHandle(cu.IpcMemHandle(handle), cu.IpcMemLazyEnablePeerAccess)
		return err
	})
}
