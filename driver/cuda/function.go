package cuda

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// A loaded is code on a device.
type loaded struct {
	device   *device
	handle   cu.Module
	image    []byte
	ptx      string
	prints   bool // it may call printf
	printed  int  // slots of the driver's, as last read
	launched bool
	captured bool // a graph launches one of its kernels
}

func (d *device) load(image []byte, ptx string) (*loaded, error) {
	l := &loaded{device: d, image: image, ptx: ptx, prints: ptx == "" || strings.Contains(ptx, "vprintf") || strings.Contains(ptx, "__assertfail")}
	return l, d.do(func() (err error) {
		var log string
		l.handle, log, err = d.loadCode(image, ptx)
		if errors.Is(err, cu.ErrorOutOfMemory) && !d.capturing && d.Compact(0) == nil { // the pool may hold all that is free
			l.handle, log, err = d.loadCode(image, ptx)
		}
		if err != nil && log != "" {
			return fmt.Errorf("%w\n%s", err, log)
		}
		return err
	})
}

func (l *loaded) unload() error {
	return l.device.do(func() error {
		if err := cu.CtxSynchronize(); err != nil {
			return err
		}
		if l.device.printers[l] { // its count goes with it
			l.device.printed += l.newlyPrinted()
		}
		l.prints = false
		l.device.launches.Forget()
		return cu.ModuleUnload(l.handle)
	})
}

type function struct {
	*loaded
	handle     cu.Function
	attributes driver.Attributes
	sharedOpen int // the dynamic shared memory that it has been allowed

	args     [][]byte
	pointers []cu.DevicePtr
}

func (l *loaded) function(symbol string) (*function, error) {
	f := &function{loaded: l, attributes: driver.Attributes{ExternShared: true}}
	err := l.device.do(func() (err error) {
		f.handle, err = cu.ModuleGetFunction(l.handle, symbol)
		for attribute, into := range map[int]*int{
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
	f.attributes.Disassemble = func() (string, error) { return disassemble(l.image, symbol) }
	f.attributes.Assembly, f.attributes.SafeThreads, f.attributes.Occupancy = l.ptx, f.attributes.MaxThreads, f.occupancy
	return f, err
}

func (f *function) occupancy(threads int) (part float64, err error) {
	err = f.device.do(func() error {
		blocks, err := cu.OccupancyMaxActiveBlocksPerMultiprocessor(f.handle, threads, 0)
		room, failure := cu.DeviceGetAttribute(cu.DeviceAttributeMaxThreadsPerMultiprocessor, f.device.id)
		part = float64(blocks*threads) / float64(room)
		return errors.Join(err, failure)
	})
	return part, err
}

func (f *function) Attributes() driver.Attributes { return f.attributes }

func (f *function) Launch(l *driver.Launch) error {
	if err := f.prepare(l); err != nil {
		return err
	}
	if l.Captured { // a stream that is being captured cannot take a batch
		f.device.launches.Waited()
	}
	return f.device.classify(f.device.launches.Launch(f.handle, l.Grid, l.Block, l.Shared, handleOf(l.Stream), f.args))
}

// prepare leaves the bytes of each argument in f.args.
func (f *function) prepare(l *driver.Launch) error {
	if len(f.pointers) != len(l.Args) {
		f.pointers, f.args = make([]cu.DevicePtr, len(l.Args)), make([][]byte, len(l.Args))
	}
	for i := range l.Args {
		if arg := &l.Args[i]; arg.Memory != nil {
			f.pointers[i], f.args[i] = arg.Memory.(*memory).at(arg.Offset), driver.Bytes(f.pointers[i:i+1])
		} else {
			f.args[i] = arg.Value
		}
	}
	d := f.device
	if f.launched, f.captured = true, f.captured || l.Captured; f.prints {
		d.printers[f.loaded] = true
	}
	if shared := l.Shared; shared > f.sharedOpen { // past 48 KiB, a kernel must opt in
		if err := d.do(func() error { return cu.FuncSetAttribute(f.handle, cu.FuncAttributeMaxDynamicSharedSizeBytes, shared) }); err != nil {
			return err
		}
		f.sharedOpen = shared
	}
	return nil
}

// Cooperative implements driver.Cooperator.
func (f *function) Cooperative() driver.Function { return cooperative{f} }

type cooperative struct{ *function }

func (f cooperative) Launch(l *driver.Launch) error {
	if err := f.prepare(l); err != nil {
		return err
	}
	d := f.device
	return d.do(func() error {
		if err := d.launches.Err(); err != nil {
			return err
		}
		err := d.launches.LaunchCooperative(f.handle, l.Grid, l.Block, l.Shared, handleOf(l.Stream), f.args)
		if !errors.Is(err, cu.ErrorCooperativeLaunchTooLarge) {
			return err
		}
		threads := l.Block[0] * l.Block[1] * l.Block[2]
		each, failure := cu.OccupancyMaxActiveBlocksPerMultiprocessor(f.handle, threads, l.Shared)
		units, _ := cu.DeviceGetAttribute(cu.DeviceAttributeMultiprocessorCount, d.id) // it was read when the device was listed
		if failure != nil {
			return err
		}
		return fmt.Errorf("the grid has %d blocks, and only %d of %d threads can run at once (%d on each multiprocessor): launch no more, and loop in the kernel",
			l.Grid[0]*l.Grid[1]*l.Grid[2], each*units, threads, each)
	})
}
