package session

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/session/gpu/core"
)

// WriteDevices lists the devices of backends, marks the one called current, and says why a back end has none.
func WriteDevices(w io.Writer, backends driver.Backends, current string) error {
	devices, missing := backends.List()
	rows := []string{"  DEVICE\tMODEL\tMEMORY\tUNITS"}
	for _, d := range devices {
		mark := " "
		if d.Name() == current {
			mark = "*"
		}
		rows = append(rows, fmt.Sprintf("%s %s\t%s\t%s\t%d", mark, d.Name(), d.Model, core.Size(d.Memory), d.Units))
	}
	err := table(w, rows)
	for _, reason := range missing {
		fmt.Fprintln(w, "no device for", reason)
	}
	return err
}

func (s *Session) listDevices(call) error {
	current, err := s.gpu.Current()
	if err != nil {
		return errors.Join(WriteDevices(os.Stdout, s.options.Backends, ""), err)
	}
	return WriteDevices(os.Stdout, s.options.Backends, current.Info().Name())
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
