// Bench runs gpush beside its peers and prints a table of medians and ratios.
//
//	go run ./bench [-gpush PATH] [gpu] [recovery] [host]
//
// gpu needs an NVIDIA GPU and python3 with CuPy, and recovery needs the GPU.
// Every script checks its own results, and gpush runs with its default settings.
package main

import (
	"bufio"
	"embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed scripts
var scripts embed.FS

var gpush = flag.String("gpush", "gpush", "the binary to measure")

func main() {
	log.SetFlags(0)
	flag.Parse()
	suites := map[string]func(dir string){"gpu": gpuSuite, "recovery": recoverySuite, "host": hostSuite}
	dir := must(os.MkdirTemp("", "gpush-bench"))
	defer os.RemoveAll(dir)
	check(os.CopyFS(dir, scripts))
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"gpu", "recovery", "host"}
	}
	for _, name := range names {
		if suites[name] == nil {
			check(fmt.Errorf("no suite %q: there are gpu, recovery and host", name))
		}
		suites[name](filepath.Join(dir, "scripts"))
		fmt.Println()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// samples are what a script printed as lines of "NAME<tab>NUMBER", in order of name's first line.
type samples struct {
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

func (s *samples) parse(output string) {
	for line := range strings.Lines(output) {
		if name, number, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			s.add(name, must(strconv.ParseFloat(number, 64)))
		} else {
			fmt.Print(line)
		}
	}
}

func (s *samples) collect(command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	s.parse(string(must(cmd.Output())))
}

func (s *samples) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(s.values[name]))
	return sorted[len(sorted)/2]
}

func seconds(s float64) string {
	switch {
	case s >= 1e-3:
		return fmt.Sprintf("%.3g ms", s*1e3)
	case s >= 1e-6:
		return fmt.Sprintf("%.3g µs", s*1e6)
	}
	return fmt.Sprintf("%.3g ns", s*1e9)
}

func compare(peer string, ours, theirs *samples) {
	fmt.Printf("| | gpush | %s | gpush is faster by |\n|---|---|---|---|\n", peer)
	for _, name := range ours.names {
		a, b := ours.median(name), theirs.median(name)
		fmt.Printf("| %s | %s | %s | %.2fx |\n", name, seconds(a), seconds(b), b/a)
	}
}

// start times a process to its first line of output, which must be want, and to its exit.
func (s *samples) start(want string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	out, began := must(cmd.StdoutPipe()), time.Now()
	check(cmd.Start())
	if line := must(bufio.NewReader(out).ReadString('\n')); strings.TrimSpace(line) != want {
		check(fmt.Errorf("%v printed %q, not %q", command, line, want))
	}
	s.add("Process start to first result", time.Since(began).Seconds())
	check(cmd.Wait())
	s.add("Process start to exit", time.Since(began).Seconds())
}

func gpuSuite(dir string) {
	var ours, theirs samples
	for round := range 10 {
		if round == 1 { // the first filled the caches
			ours, theirs = samples{}, samples{}
		}
		ours.start("1999", *gpush, "--device", "cuda", filepath.Join(dir, "start.gpush"))
		theirs.start("1999", "python3", filepath.Join(dir, "start.py"))
	}
	for range 3 {
		ours.collect(*gpush, "--device", "cuda", filepath.Join(dir, "gpu.gpush"))
		theirs.collect("python3", filepath.Join(dir, "gpu.py"))
	}
	compare("CuPy", &ours, &theirs)
}
