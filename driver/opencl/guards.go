package opencl

import (
	"bytes"
	"slices"

	"github.com/gpush/gpush/driver"
)

// Margins implements driver.Margined.
func (m *memory) Margins() driver.Margins { return m.margins }

// inHostMemory returns a guard's margins by their offsets.
func inHostMemory(g driver.Guard) map[int][]byte {
	b := g.Memory.(*memory).block
	return map[int][]byte{-b.Before: b.Bytes(-b.Before, b.Before), g.Bytes: b.Bytes(g.Bytes, b.After)}
}

// Arm implements driver.Guardian.
func (d *device) Arm(g driver.Guard, _ driver.Stream) error {
	if !d.onHost {
		return d.sweep(g, nil)
	}
	for offset, margin := range inHostMemory(g) {
		for filled := copy(margin, g.Expected(offset, 8)); filled < len(margin); {
			filled += copy(margin[filled:], margin[:filled])
		}
	}
	return nil
}

// Intact implements driver.Guardian.
func (d *device) Intact(guards []driver.Guard) (bool, error) {
	if d.onHost {
		return !slices.ContainsFunc(guards, isDamagedOnHost), nil
	}
	damaged := make([]byte, 4)
	for _, g := range guards {
		if err := d.sweep(g, d.sweeper.flag); err != nil {
			return false, err
		}
	}
	if err := d.sweeper.flag.Read(0, damaged); err != nil || damaged[0] == 0 {
		return err == nil, err
	}
	return false, d.sweeper.flag.Zero()
}

func isDamagedOnHost(g driver.Guard) bool {
	for offset, margin := range inHostMemory(g) {
		repeats := bytes.Equal(margin[8:], margin[:len(margin)-8])
		if !repeats || !bytes.Equal(margin[:8], g.Expected(offset, 8)) {
			return true
		}
	}
	return false
}

// sweepSource fills a guard, or if it is given a flag, compares. Each thread has one byte.
const sweepSource = `
__kernel void sweep(__global uchar *whole, ulong bytes, ulong before, ulong after, ulong pattern, __global int *damaged) {
	ulong i = get_global_id(0), at = i < before ? i : bytes + i;
	uchar want = pattern >> 8 * (at % 8);
	if (i >= before + after) return;
	if (!damaged) whole[at] = want;
	else if (whole[at] != want) *damaged = 1;
}`

// A sweeper does the work for guards that the host cannot reach.
type sweeper struct {
	kernel *function
	flag   driver.Memory
}

func (d *device) newSweeper() (s sweeper, err error) {
	program, err := d.build(sweepSource, "-w")
	if err == nil {
		s.kernel, err = d.function(program, "sweep")
	}
	if err == nil {
		s.flag, err = d.Alloc(4)
	}
	if err == nil {
		err = s.flag.Zero()
	}
	return s, err
}

func (d *device) sweep(g driver.Guard, flag driver.Memory) error {
	if d.sweeper.kernel == nil {
		s, err := d.newSweeper()
		if err != nil {
			return err
		}
		d.sweeper = s
	}
	m, word := g.Memory.(*memory), func(n uint64) driver.Arg { return driver.Arg{Value: driver.Bytes([]uint64{n})} }
	whole, flagArg := word(uint64(m.whole)), word(0)
	if whole.Object = true; flag != nil {
		flagArg = driver.Arg{Memory: flag}
	}
	threads := min(256, d.sweeper.kernel.attributes.SafeThreads)
	return d.sweeper.kernel.Launch(&driver.Launch{
		Grid: [3]int{(m.margins.Before+m.margins.After)/threads + 1, 1, 1}, Block: [3]int{threads, 1, 1},
		Args: []driver.Arg{whole, word(uint64(g.Bytes)), word(uint64(m.margins.Before)), word(uint64(m.margins.After)), word(g.Pattern), flagArg},
	})
}
