package core

import (
	"sync"

	"github.com/gpush/gpush/driver/kernel"
)

// HostAtomics makes gpu.AtomicAdd and its like atomic when a kernel's helper is called on the host.
var HostAtomics sync.Mutex

// FMA32 is gpu.FMA on the host.
func FMA32(x, y, z float32) float32 { return kernel.FMA32(x, y, z) }
