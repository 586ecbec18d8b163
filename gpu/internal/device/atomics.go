package device

import "sync"

// HostAtomics makes gpu.AtomicAdd and its like atomic when a kernel's helper is called on the host.
var HostAtomics sync.Mutex
