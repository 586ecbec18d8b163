package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/gpu/host"
)

func (s *Session) describeKernel(c call) error {
	if strings.HasPrefix(c.args[0], "-") {
		slices.Reverse(c.args)
	}
	value, err := s.eval.Value(c.args[0])
	if err != nil {
		return err
	}
	k, code := host.Inspect(value.Interface())
	needs := code.Attributes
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
		if code.C == "" {
			return fmt.Errorf("%s is already written in C", c.args[0])
		}
		fmt.Print(code.C)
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
