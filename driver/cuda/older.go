package cuda

import (
	"maps"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver/cuda/nvrtc"
)

// This file makes up for what the headers of older toolkits expect of a host's compiler.

// withSystemHeaders gives p an empty <features.h>, which libcu++ includes on Linux before CUDA 12.9, unless the user has a file of that name.
func (t *toolkit) withSystemHeaders(p nvrtc.Program, dirs []string) nvrtc.Program {
	const name = "features.h"
	_, supplied := p.Headers[name]
	if t.since(12, 9) || supplied || slices.ContainsFunc(dirs, func(dir string) bool { return exists(dir, name) }) {
		return p
	}
	headers := map[string]string{name: ""}
	maps.Copy(headers, p.Headers)
	p.Headers = headers
	return p
}

// ageNotes explain a rejection that a newer toolkit would not give.
func (u *Unit) ageNotes(log string) []string {
	t, err := targetFor(u.arch)
	if err == nil && !t.since(12, 6) && strings.Contains(log, "/cub/") && strings.Contains(log, "cannot open source file") {
		return []string{"the CUB of CUDA " + t.Version.String() + " needs a host's compiler: use NVRTC 12.6 or later"}
	}
	return nil
}
