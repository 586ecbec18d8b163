package cuda

import (
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

type function struct {
	device     *device
	handle     cu.Function
	attributes driver.Attributes
	prints     bool // it may call printf
	sharedOpen int  // the dynamic shared memory that it has been allowed

	launcher cu.Launcher
	pointers []cu.DevicePtr
}

// load finds symbol in c, which is loaded into *loaded if it has not been.
func (d *device) load(c cu.Compiled, loaded *cu.Module, symbol string, prints bool) (driver.Function, error) {
	f := &function{device: d, prints: prints}
	err := d.do(func() (err error) {
		if *loaded == 0 {
			if *loaded, err = cu.ModuleLoadData(c.CUBIN); err != nil {
				return err
			}
		}
		f.handle, err = cu.ModuleGetFunction(*loaded, symbol)
		for attribute, into := range map[cu.FuncAttribute]*int{
			cu.FuncAttributeMaxThreadsPerBlock: &f.attributes.MaxThreads, cu.FuncAttributeSharedSizeBytes: &f.attributes.Shared,
			cu.FuncAttributeNumRegs: &f.attributes.Registers, cu.FuncAttributeLocalSizeBytes: &f.attributes.Private,
			cu.FuncAttributeMaxDynamicSharedSizeBytes: &f.sharedOpen,
		} {
			if err == nil {
				*into, err = cu.FuncGetAttribute(attribute, f.handle)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	f.attributes.Assembly, f.attributes.SafeThreads = c.PTX, f.attributes.MaxThreads
	return f, nil
}

func (f *function) Attributes() driver.Attributes { return f.attributes }

func (f *function) Launch(l *driver.Launch) error {
	if len(f.pointers) != len(l.Args) {
		f.pointers, f.launcher.Params = make([]cu.DevicePtr, len(l.Args)), make([]unsafe.Pointer, len(l.Args))
	}
	for i := range l.Args {
		if arg := &l.Args[i]; arg.Memory != nil {
			f.pointers[i], f.launcher.Params[i] = arg.Memory.(*memory).at(arg.Offset), unsafe.Pointer(&f.pointers[i])
		} else {
			f.launcher.Params[i] = unsafe.Pointer(unsafe.SliceData(arg.Value))
		}
	}
	f.device.printing = f.device.printing || f.prints
	var on cu.Stream
	if l.Stream != nil {
		on = l.Stream.(*stream).handle
	}
	return f.device.do(func() error {
		if l.Shared > f.sharedOpen { // past 48 KiB, a kernel must opt in
			if err := cu.FuncSetAttribute(f.handle, cu.FuncAttributeMaxDynamicSharedSizeBytes, l.Shared); err != nil {
				return err
			}
			f.sharedOpen = l.Shared
		}
		return f.launcher.Launch(f.handle, l.Grid, l.Block, l.Shared, on)
	})
}
