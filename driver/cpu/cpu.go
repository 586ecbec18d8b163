// Package cpu is the built-in device. It runs the kernel IR on every core, one
// block to a core, doing each operation for all of a block's threads before the
// next. It keeps a GPU's limits, and reports the bugs that a GPU lets through.
package cpu

import (
	"fmt"
	"math"
	"runtime"

	"github.com/pbnjay/memory"
	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// Backend has one device, which is always there.
type Backend struct{}

var limits = driver.Limits{Threads: 1024, Block: [3]int{1024, 1024, 64}, Grid: [3]int{math.MaxInt32, 65535, 65535}, Shared: 227 << 10}

// Name implements driver.Backend.
func (Backend) Name() string { return "cpu" }

// Devices implements driver.Backend.
func (Backend) Devices() ([]driver.Info, error) {
	return []driver.Info{{Backend: "cpu", Model: "built-in, with race checks", Memory: int(memory.TotalMemory()), Units: runtime.GOMAXPROCS(0), Limits: limits}}, nil
}

// Open implements driver.Backend.
func (Backend) Open(int) (driver.Device, error) { return &device{free: int(memory.TotalMemory())}, nil }

type device struct {
	free int // the system promises more memory than it has, and then ends the process
}

// Memory of at least this size is mapped, so that Free gives it back at once.
const mappedSize = 1 << 20

func (d *device) Alloc(size int) (driver.Memory, error) {
	if size > d.free {
		return nil, driver.ErrOutOfMemory
	}
	m := &hostMemory{device: d}
	if size < mappedSize {
		m.bytes = driver.Bytes(make([]uint64, size/8+1))[:size]
	} else {
		var err error
		if m.bytes, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE); err != nil {
			return nil, fmt.Errorf("%w (mmap: %w)", driver.ErrOutOfMemory, err)
		}
	}
	d.free -= size
	return m, nil
}

func (*device) Load(k *kernel.Kernel) (driver.Function, error) { return &function{kernel: k}, nil }

// Sync has nothing to wait for: a launch returns when it is done.
func (*device) Sync() error { return nil }

type hostMemory struct {
	device *device
	bytes  []byte
}

func (m *hostMemory) Write(offset int, src []byte) error {
	copy(m.bytes[offset:], src)
	return nil
}

func (m *hostMemory) Read(offset int, dst []byte) error {
	copy(dst, m.bytes[offset:])
	return nil
}

func (m *hostMemory) Copy(offset int, src driver.Memory, srcOffset, bytes int) error {
	return src.Read(srcOffset, m.bytes[offset:offset+bytes])
}

func (m *hostMemory) Zero(offset, bytes int) error {
	clear(m.bytes[offset : offset+bytes])
	return nil
}

func (m *hostMemory) Free() error {
	m.device.free += len(m.bytes)
	if len(m.bytes) < mappedSize {
		return nil
	}
	return unix.Munmap(m.bytes)
}
