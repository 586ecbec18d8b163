package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// samples are what scripts printed as lines of "NAME<tab>NUMBER", in order of each name's first line.
type samples struct {
	who    string
	names  []string
	values map[string][]float64
}

func (s *samples) add(name string, value float64) {
	if s.values == nil {
		s.values = map[string][]float64{}
	}
	if s.values[name] == nil {
		s.names = append(s.names, name)
	}
	s.values[name] = append(s.values[name], value)
}

var printed = map[string]bool{}

// parse prints each other line once. They give the peers' versions.
func (s *samples) parse(output string) {
	for line := range strings.Lines(output) {
		if name, number, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			s.add(name, must(strconv.ParseFloat(strings.TrimSpace(number), 64)))
		} else if !printed[line] {
			printed[line] = true
			fmt.Print(line)
		}
	}
}

func (s *samples) collect(command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	s.parse(string(must(cmd.Output())))
}

// start times a process to its first line of output, which must be want.
func (s *samples) start(want string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	out, began := must(cmd.StdoutPipe()), time.Now()
	check(cmd.Start())
	if line := must(bufio.NewReader(out).ReadString('\n')); strings.TrimSpace(line) != want {
		check(fmt.Errorf("%v printed %q, not %q", command, line, want))
	}
	s.add("start", time.Since(began).Seconds())
	check(cmd.Wait())
}

// median is 0 if there are no samples.
func (s *samples) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(s.values[name]))
	if len(sorted) == 0 {
		return 0
	}
	return sorted[len(sorted)/2]
}

func seconds(s float64) string {
	switch {
	case s == 0:
		return ""
	case s >= 0.9995:
		return fmt.Sprintf("%.3g s", s)
	case s >= 0.9995e-3:
		return fmt.Sprintf("%.3g ms", s*1e3)
	case s >= 0.9995e-6:
		return fmt.Sprintf("%.3g µs", s*1e6)
	}
	return fmt.Sprintf("%.3g ns", s*1e9)
}

// A row compares gpush with the best of some peers.
type row struct {
	label, name string
	target      float64 // 0 for none
	peers       []*samples
}

// compare prints a table. floor may be nil.
func compare(ours, floor *samples, rows []row) {
	header := []string{"", "gpush", "Best peer", "gpush is faster by", "Target"}
	if floor != nil {
		header = append(header, "Floor")
	}
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, r := range rows {
		best := slices.MinFunc(r.peers, func(a, b *samples) int { return int(1e12 * (a.median(r.name) - b.median(r.name))) })
		own, theirs := ours.median(r.name), best.median(r.name)
		if own == 0 || theirs == 0 {
			check(fmt.Errorf("%s was not measured", r.name))
		}
		cells := []string{r.label, seconds(own), best.who + " " + seconds(theirs), ratio(theirs / own), "", ""}
		if r.target > 0 {
			if cells[4] = fmt.Sprint(r.target, "x"); theirs/own < r.target {
				cells[4] += ", missed"
			}
		}
		if floor != nil {
			cells[5] = seconds(floor.median(r.name))
		}
		fmt.Printf("| %s |\n", strings.Join(cells[:len(header)], " | "))
	}
}

func ratio(r float64) string {
	if r >= 20 {
		return fmt.Sprintf("%.0fx", r)
	}
	return fmt.Sprintf("%.2fx", r)
}
