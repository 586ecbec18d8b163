package opencl

import (
	"fmt"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/generated"
	"github.com/gpush/gpush/driver/kernel/c"
	"github.com/gpush/gpush/driver/opencl/cl"
)

// A toolchain compiles the C of kernels written in Go.
type toolchain struct{ *device }

func (d toolchain) Compile(p c.Program) (generated.Image, error) {
	if p.Float64 && !d.info.Features.Float64 {
		return nil, fmt.Errorf("%s (%s) has no float64: use float32", d.info.Name(), d.info.Model)
	}
	if p.Atomics64 && !slices.Contains(d.extensions, "cl_khr_int64_base_atomics") {
		return nil, fmt.Errorf("%s (%s) has no 64-bit atomics: use 32-bit elements", d.info.Name(), d.info.Model)
	}
	options := "-w"
	if d.info.Features.ExactDivision {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	if p.Fences && d.version >= 200 && !d.isNVIDIAs() { // before 2.0, a fence promises nothing to other blocks
		options += fmt.Sprintf(" -cl-std=CL%d.0", d.version/100)
	}
	program, err := d.build(p.Source, options)
	if err != nil {
		return nil, err
	}
	image := generatedImage{device: d.device, program: program, source: p}
	if d.isNVIDIAs() {
		binaries, err := cl.GetProgramBinaries(program)
		if err != nil {
			return nil, err
		}
		image.ptx = string(binaries[0])
	}
	return image, nil
}

type generatedImage struct {
	device  *device
	program cl.Program
	source  c.Program
	ptx     string
}

func (i generatedImage) PTX() string { return i.ptx }

func (i generatedImage) Load() (driver.Function, error) {
	f, err := i.device.function(i.program, i.source.Entry)
	if err != nil {
		return nil, err
	}
	if !i.device.info.GPU { // a block's variables are all on one thread's stack, which is usually 8 MiB
		f.attributes.MaxThreads = max(1, min(f.attributes.MaxThreads, 3<<20/max(1, i.source.Private)))
		f.attributes.SafeThreads = min(f.attributes.SafeThreads, f.attributes.MaxThreads)
	}
	return f, nil
}
