package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// recoverySuite times the replacement of a worker that holds 10 GiB in 2,000 buffers, with at most 1,024 open files.
func recoverySuite() {
	const rounds, timeout = 5, 5
	script := bytes.NewBuffer(must(os.ReadFile("recovery.gpush")))
	for _, fault := range []struct {
		name, kernel string
		wait         int
	}{{"an illegal address", "wild", 0}, {"interrupting a spinning kernel", "spin", timeout}} {
		round := "%%%%\nbegan = time.Now(); gpu.Run(%s, 1)\n%%%%\nreport(%q, %d)\n"
		script.WriteString(strings.Repeat(fmt.Sprintf(round, fault.kernel, "From "+fault.name+" to the next cell", fault.wait), rounds))
	}
	cmd := exec.Command("sh", "-c", fmt.Sprintf(`ulimit -n 1024; "$0" --device cuda --keep-going --cell-timeout %ds`, timeout), *gpush)
	var errors strings.Builder
	cmd.Stdin, cmd.Stderr = script, &errors
	output, _ := cmd.Output() // the faults make it fail
	var s samples
	s.parse(string(output))
	if n := len(s.values["descriptors"]); n != 2*rounds || strings.Count(errors.String(), "was replaced") != n || strings.Contains(errors.String(), "Lost") {
		check(fmt.Errorf("%d of %d recoveries were whole:\n%s", n, 2*rounds, &errors))
	}
	fmt.Println("| | median | worst |\n|---|---|---|")
	for _, name := range s.names {
		if strings.HasPrefix(name, "From") {
			fmt.Printf("| %s | %s | %s |\n", name, seconds(s.median(name)), seconds(slices.Max(s.values[name])))
		}
	}
	fmt.Println("\nAfter each: open descriptors", s.values["descriptors"], "and MiB in use on the device", s.values["device MiB"])
}
