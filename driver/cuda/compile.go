package cuda

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/nvrtc"
)

// compile runs NVRTC, unless the result is in the cache. Files that the source includes from dirs are part of the key.
func compile(p nvrtc.Program, arch string, dirs []string) (c nvrtc.Compiled, err error) {
	t, err := targetFor(arch)
	if err != nil {
		return c, err
	}
	p.Name, p.Options = "gpush.cu", slices.Clone(p.Options)
	if !slices.ContainsFunc(p.Options, func(o string) bool { return strings.HasPrefix(o, "-arch") || strings.HasPrefix(o, "--gpu-arch") }) {
		p.Options = append(p.Options, "-arch="+t.arch)
	}
	if t.since(12, 9) {
		p.Options = append(p.Options, "--no-cache") // of its own, which only repeats this one
	}
	for _, dir := range slices.Concat(dirs, t.includes) {
		p.Options = append(p.Options, "-I"+dir)
	}
	key, complete := driver.Includes(p.Source, dirs)
	if key = append(key, "cuda 2", t.identity, fmt.Sprintf("%q", p)); !complete ||
		slices.ContainsFunc(p.Options, func(o string) bool { return strings.Contains(o, "-include") }) {
		key = nil
	}
	// A rejection is cached too, since a whole program is rejected once before its host code is left out.
	encoded, err := driver.Cached(key, func() ([]byte, error) {
		c, err := t.Compile(p)
		if err != nil {
			return nil, err
		}
		var b bytes.Buffer
		err = gob.NewEncoder(&b).Encode(c)
		return b.Bytes(), err
	})
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&c)
	}
	if c.Log = tidyLog(c.Log); err == nil && c.Rejected {
		err = &driver.CompileError{Log: c.Log}
	}
	return c, err
}

// CompileGenerated compiles C that gpush has written for an architecture such as "sm_90". It needs no GPU.
func CompileGenerated(source, arch string) (nvrtc.Compiled, error) {
	options := append(minimal(arch), "--fmad=false", "-w")
	if strings.Contains(source, "\n#line ") {
		options = append(options, "-lineinfo")
	}
	return compile(nvrtc.Program{Source: source, Options: options}, arch, nil)
}

// minimal returns the option that saves NVRTC a fifth of its time, by leaving out textures and the runtime's API.
func minimal(arch string) []string {
	if t, err := targetFor(arch); err == nil && t.since(12, 4) {
		return []string{"--minimal"}
	}
	return nil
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

// Check implements driver.Checker.
func (Backend) Check(s driver.Source, warnings io.Writer) ([]string, error) {
	u, err := Analyze(s, anyArch)
	if err != nil {
		return nil, err
	}
	u.warn(warnings)
	return append(u.Names(), u.templates()...), nil
}

func isRejection(err error) bool {
	_, ok := errors.AsType[*driver.CompileError](err)
	return ok
}
