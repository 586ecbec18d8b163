package cuda

import (
	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
	"github.com/gpush/gpush/driver/generated"
	"github.com/gpush/gpush/driver/kernel/c"
)

// A toolchain compiles the C of kernels written in Go.
type toolchain struct{ device *device }

func (t toolchain) Compile(p c.Program) (generated.Image, error) {
	compiled, err := CompileGenerated(p.Source, t.device.arch)
	return generatedImage{t.device, compiled, p.Entry}, err
}

type generatedImage struct {
	device   *device
	compiled nvrtc.Compiled
	entry    string
}

func (i generatedImage) PTX() string { return i.compiled.PTX }

func (i generatedImage) Load() (driver.Function, error) {
	loaded, err := i.device.load(i.compiled.CUBIN, i.compiled.PTX)
	if err != nil {
		return nil, err
	}
	return loaded.function(i.entry)
}
