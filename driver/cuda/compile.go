package cuda

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/kernel"
)

// compile runs NVRTC, unless the result is in the cache. Files that source includes from dirs are part of the key.
func compile(source, arch string, options, names, dirs []string) (c cu.Compiled, err error) {
	t, err := findToolkit()
	if err != nil {
		return c, err
	}
	if !slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, "-arch") || strings.HasPrefix(o, "--gpu-arch") }) {
		options = append(slices.Clip(options), "-arch="+arch)
	}
	for _, dir := range slices.Concat(dirs, t.includes) {
		options = append(slices.Clip(options), "-I"+dir)
	}
	key, complete := driver.Includes(source, dirs)
	if key = slices.Concat(key, []string{"cuda 1", t.identity, source}, options, names); !complete ||
		slices.ContainsFunc(options, func(o string) bool { return strings.Contains(o, "-include") }) {
		key = nil
	}
	encoded, err := driver.Cached(key, func() ([]byte, error) {
		c, err := t.Compile(source, "gpush.cu", options, names)
		if rejected, ok := errors.AsType[*cu.CompilationError](err); ok {
			return nil, &driver.CompileError{Log: tidyLog(rejected.Log)}
		} else if err != nil {
			return nil, err
		}
		var b bytes.Buffer
		err = gob.NewEncoder(&b).Encode(c)
		return b.Bytes(), err
	})
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&c)
	}
	return c, err
}

// CompileProgram compiles a kernel written in Go for an architecture such as "sm_90". It needs no GPU.
func CompileProgram(p kernel.Program, arch string) (cu.Compiled, error) {
	options := []string{"--fmad=false", "-w"}
	if t, err := findToolkit(); err == nil && (t.major > 12 || t.major == 12 && t.minor >= 4) {
		options = append(options, "--minimal") // it starts faster
	}
	return compile(p.Source, arch, options, nil, nil)
}

func (d *device) build(p kernel.Program) (driver.Function, error) {
	c, err := CompileProgram(p, d.arch)
	if err != nil {
		return nil, err
	}
	return d.load(c, new(cu.Module), p.Entry, false)
}

// tidyLog drops NVRTC's closing count, which names a file that the user never saw.
func tidyLog(log string) string {
	var kept []string
	for line := range strings.Lines(log) {
		if strings.TrimSpace(line) != "" && !strings.Contains(line, `in the compilation of "gpush.cu"`) && !strings.HasPrefix(line, "Remark:") {
			kept = append(kept, line)
		}
	}
	return strings.TrimSpace(strings.Join(kept, ""))
}

func (d *device) Compile(s driver.Source) (driver.Module, error) {
	u, err := Analyze(s, d.arch)
	if err != nil {
		return nil, err
	}
	if log := tidyLog(u.compiled.Log); log != "" {
		fmt.Fprintln(os.Stderr, log)
	}
	return &module{Unit: u, device: d, instances: map[string]*module{}}, nil
}

type module struct {
	*Unit
	device    *device
	loaded    cu.Module
	instances map[string]*module // of templates, each compiled with the whole source
}

func (m *module) Kernel(name string) (driver.Function, []driver.Param, error) {
	home := m
	if _, ok := m.kernels[name]; !ok {
		if m.instances[name] == nil {
			u, err := m.instantiate(name)
			if err != nil {
				return nil, nil, err
			}
			m.instances[name] = &module{Unit: u, device: m.device}
		}
		home = m.instances[name]
	}
	k := home.kernels[name]
	f, err := m.device.load(home.compiled, &home.loaded, k.symbol, true)
	return f, k.params, err
}

// Check implements driver.Checker.
func (Backend) Check(s driver.Source) ([]string, error) {
	u, err := Analyze(s, "sm_80") // every toolkit since CUDA 11 has it
	return u.Names(), err
}
