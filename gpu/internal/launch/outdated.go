package launch

import (
	"cmp"
	"fmt"
	"os"
)

// Outdate has k's next launch say that the source at a place, which was to replace k, did not compile.
func (k *Kernel) Outdate(place string) {
	k.device.Lock()
	defer k.device.Unlock()
	k.outdated = place
}

// Outdate is Kernel.Outdate for the next launch of any of m's kernels.
func (m *Module) Outdate(place string) {
	defer m.lock("").Unlock()
	m.outdated = place
}

// warnIfOutdated is called for each launch.
func (k *Kernel) warnIfOutdated() {
	k = cmp.Or(k.plain, k)
	if k.module != nil && (k.outdated != "" || k.module.outdated != "") {
		fmt.Fprintf(os.Stderr, "kernel %s: running the earlier version, as the one at %s did not compile\n", k.name, cmp.Or(k.outdated, k.module.outdated))
		k.outdated, k.module.outdated = "", ""
	}
}
