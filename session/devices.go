package session

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/host"
)

// DeviceTable lists the devices of backends, marks the one called current, and says why a back end has none.
func DeviceTable(backends driver.Backends, current string) display.Bundle {
	devices, missing := backends.List()
	var rows [][]string
	for _, d := range devices {
		mark := "  "
		if d.Name() == current {
			mark = "* "
		}
		rows = append(rows, []string{
			mark + d.Name(), d.Model, host.Size(d.Memory), fmt.Sprint(d.Units), fmt.Sprint(d.Limits.Threads), host.Size(d.Limits.Shared),
			cmp.Or(d.PCI, "-"), cmp.Or(d.CPUs, "all"), cmp.Or(lacks(d), "-"),
		})
	}
	table := display.Table([]string{"  DEVICE", "MODEL", "MEMORY", "UNITS", "THREADS/BLOCK", "SHARED/BLOCK", "PCI", "NEAR CPUS", "LACKS"}, rows)
	for _, reason := range missing {
		note := fmt.Sprint("no device for ", reason)
		table["text/plain"] += "\n" + note
		table["text/html"] += "<p>" + html.EscapeString(note) + "</p>"
	}
	return table
}

// lacks names what a device does not have that most do.
func lacks(d driver.Info) string {
	var names []string
	if !d.Features.Float64 {
		names = append(names, "float64")
	}
	if !d.Features.ExactDivision {
		names = append(names, "exact division")
	}
	if !d.Features.Subnormals {
		names = append(names, "subnormals")
	}
	if d.Limits.Allocation != 0 {
		names = append(names, "buffers over "+host.Size(d.Limits.Allocation))
	}
	return strings.Join(names, ", ")
}

func (s *Session) listDevices(call) error {
	_, err := s.gpu.Current()
	display.Show(display.Output{Bundle: DeviceTable(s.options.Backends, s.gpu.InUse())})
	return err
}

func (s *Session) useDevice(c call) error {
	if len(c.args) > 0 {
		return s.gpu.Use(c.args[0])
	}
	current, err := s.gpu.Current()
	if err == nil {
		fmt.Printf("%s (%s)\n", current.Info.Name(), current.Info.Model)
	}
	return err
}
