package driver

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Locate sets the device's PCI address, and the CPUs near it if the system says which.
func (i *Info) Locate(domain, bus, device int) {
	i.PCI = fmt.Sprintf("%04x:%02x:%02x.0", domain, bus, device)
	list, _ := os.ReadFile("/sys/bus/pci/devices/" + i.PCI + "/local_cpulist") // unreadable means all of them
	i.CPUs = strings.TrimSpace(string(list))
}

// CPUs is a set of processors. The empty one stands for all.
type CPUs []int

// Linux supports no more.
const maxCPUs = 8192

// ParseCPUs reads a list such as "0-3,8". What it cannot read is all CPUs.
func ParseCPUs(list string) (cpus CPUs) {
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		low, err := strconv.Atoi(from)
		high, failure := strconv.Atoi(to)
		if err != nil || failure != nil || high >= maxCPUs {
			return nil
		}
		for cpu := low; cpu <= high; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
