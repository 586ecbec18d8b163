package gpu_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cpu"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/host"
	"github.com/gpush/gpush/gpu/internal/program"
)

// A fake is a back end of two cpu devices. It counts their calls, and has a hook that can stall or fail each.
type fake struct {
	mu     sync.Mutex
	counts map[string]int
	hook   func(index int, call string) error
}

func attachFake(t *testing.T) *fake {
	f := &fake{counts: map[string]int{}}
	host.Attach(host.Options{Backends: driver.Backends{f}, Device: "fake:0", Program: program.Shipped})
	t.Cleanup(func() { host.Attach(host.Options{Backends: host.Backends, Program: program.Shipped}) })
	return f
}

func (f *fake) call(index int, name string) error {
	f.mu.Lock()
	f.counts[name]++
	hook := f.hook
	f.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(index, name)
}

func (f *fake) count(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counts[name]
}

func (f *fake) setHook(hook func(index int, call string) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// fail has every call of one name fail.
func (f *fake) fail(name string, err error) {
	f.setHook(func(_ int, call string) error {
		if call == name {
			return err
		}
		return nil
	})
}

func (*fake) Name() string { return "fake" }

func (*fake) Devices() (list []driver.Info, err error) {
	real, err := cpu.Backend{}.Devices()
	for index := range 2 {
		info := real[0]
		info.Backend, info.Index, info.Simulated = "fake", index, false
		list = append(list, info)
	}
	return list, err
}

func (f *fake) Open(index int, h driver.Host) (driver.Device, error) {
	d, err := cpu.Backend{}.Open(0, h)
	return &fakeDevice{d, f, index}, errors.Join(err, f.call(index, "Open"))
}

type fakeDevice struct {
	driver.Device
	*fake
	index int
}

func (d *fakeDevice) Alloc(bytes int) (driver.Memory, error) {
	if err := d.call(d.index, "Alloc"); err != nil {
		return nil, err
	}
	return d.Device.Alloc(bytes)
}

func (d *fakeDevice) Load(k *kernel.Func) (driver.Function, error) {
	if err := d.call(d.index, "Load"); err != nil {
		return nil, err
	}
	function, err := d.Device.Load(k)
	return fakeFunction{function, d}, err
}

func (d *fakeDevice) Sync() error { return errors.Join(d.call(d.index, "Sync"), d.Device.Sync()) }

type fakeFunction struct {
	driver.Function
	on *fakeDevice
}

func (f fakeFunction) Launch(l *driver.Launch) error {
	if err := f.on.call(f.on.index, "Launch"); err != nil {
		return err
	}
	return f.Function.Launch(l)
}

func TestALoopLoadsOnceAndNeverWaits(t *testing.T) {
	f := attachFake(t)
	if f.count("Open") != 0 {
		t.Error("a device was opened before it was needed")
	}
	x, y := gpu.Upload([]float32{1}), gpu.Zeros[float32](1)
	allocations, waits := f.count("Alloc"), f.count("Sync")
	for range 100 {
		gpu.Run(saxpy, 1, 2, x, y)
	}
	got := [...]int{f.count("Open"), f.count("Load"), f.count("Launch"), f.count("Alloc") - allocations, f.count("Sync") - waits}
	if want := [...]int{1, 1, 100, 0, 0}; got != want || y.At(0) != 200 {
		t.Errorf("opens, loads, launches, allocations and waits were %v, want %v; the result is %v", got, want, y.At(0))
	}
}

func TestAFailedCallLosesNothing(t *testing.T) {
	for _, call := range []string{"Alloc", "Load", "Launch", "Sync"} {
		f, cause := attachFake(t), fmt.Errorf("%s failed: %w", call, gpu.ErrOutOfMemory)
		x := gpu.Upload([]float32{1, 2})
		var y *gpu.Buffer[float32]
		work := func() {
			y = gpu.Zeros[float32](2)
			gpu.Run(saxpy, 2, 3, x, y)
		}
		f.fail(call, cause)
		if err := gpu.Try(work); !errors.Is(err, gpu.ErrOutOfMemory) {
			t.Errorf("with %v, the error is %v", cause, err)
		}
		f.setHook(nil)
		if err := gpu.Try(work); err != nil || y.At(1) != 6 {
			t.Errorf("after %v, the error is %v and the result %v", cause, err, y)
		}
	}
}

func TestALostDeviceIsAnError(t *testing.T) {
	f := attachFake(t)
	x := gpu.Upload([]float32{1})
	f.fail("Launch", driver.ErrLost)
	if err := gpu.Try(func() { gpu.Run(saxpy, 1, 1, x, x) }); !errors.Is(err, driver.ErrLost) {
		t.Errorf("the error is %v", err)
	}
}

func TestAStalledDeviceHoldsUpNoOther(t *testing.T) {
	f := attachFake(t)
	stuck := gpu.Upload([]float32{1})
	stalled, resume := make(chan struct{}), make(chan struct{})
	f.setHook(func(index int, call string) error {
		if index == 0 && call == "Launch" {
			close(stalled)
			<-resume
		}
		return nil
	})
	var launcher sync.WaitGroup
	launcher.Go(func() { gpu.Run(saxpy, 1, 1, stuck, stuck) })
	<-stalled
	gpu.Use("fake:1")
	free := gpu.Upload([]float32{1})
	gpu.Run(saxpy, 1, 2, free, free)
	if got := free.At(0); got != 3 {
		t.Errorf("the other device gave %v", got)
	}
	close(resume)
	if launcher.Wait(); stuck.At(0) != 2 {
		t.Errorf("the stalled device gave %v", stuck.At(0))
	}
}
