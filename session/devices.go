package session

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/session/display"
	"github.com/gpush/gpush/session/gpu/core"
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
			mark + d.Name(), d.Model, core.Size(d.Memory), fmt.Sprint(d.Units), fmt.Sprint(d.Limits.Threads), core.Size(d.Limits.Shared),
			cmp.Or(d.PCI, "-"), cmp.Or(d.CPUs, "all"),
		})
	}
	table := display.Table([]string{"  DEVICE", "MODEL", "MEMORY", "UNITS", "THREADS/BLOCK", "SHARED/BLOCK", "PCI", "NEAR CPUS"}, rows)
	for _, reason := range missing {
		note := fmt.Sprint("no device for ", reason)
		table["text/plain"] += "\n" + note
		table["text/html"] += "<p>" + html.EscapeString(note) + "</p>"
	}
	return table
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
		fmt.Printf("%s (%s)\n", current.Info().Name(), current.Info().Model)
	}
	return err
}

func (s *Session) describeKernel(c call) error {
	value, err := s.eval.Value(c.args[0])
	if err != nil {
		return err
	}
	k := core.Inspect(value.Interface())
	needs := k.Attributes()
	switch c.args = append(c.args, ""); c.args[1] {
	case "":
		fmt.Println(k)
		if needs.Registers > 0 {
			fmt.Printf("%d registers and %d bytes of local memory a thread\n", needs.Registers, needs.Private)
		}
		fmt.Printf("%d bytes of shared memory and at most %d threads a block\n", needs.Shared, needs.MaxThreads)
		if needs.Occupancy != nil {
			return printOccupancy(needs)
		}
	case "-c":
		source, err := k.C()
		fmt.Print(source)
		return err
	case "-ptx":
		if needs.Assembly == "" {
			return errors.New("only a CUDA device has PTX")
		}
		fmt.Print(needs.Assembly)
	default:
		return fmt.Errorf("unknown option %s: there are -c and -ptx", c.args[1])
	}
	return nil
}

func printOccupancy(needs driver.Attributes) error {
	var parts []string
	for threads := min(32, needs.MaxThreads); threads <= needs.MaxThreads; threads *= 2 {
		part, err := needs.Occupancy(threads)
		if err != nil {
			return err
		}
		parts = append(parts, fmt.Sprintf("%.0f%% at %d", 100*part, threads))
	}
	fmt.Println("occupancy by threads in a block:", strings.Join(parts, ", "))
	return nil
}
