package main

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/traefik/yaegi/interp"
)

func hostSuite() {
	ours, theirs := &samples{}, &samples{who: "Bare yaegi"}
	const loops = "loops.go.txt"
	for range 5 {
		ours.collect(*gpush, loops)
		theirs.parse(onBareYaegi(loops))
	}
	var rows []row
	for _, name := range ours.names {
		rows = append(rows, row{name, name, 0, []*samples{theirs}})
	}
	compare(ours, nil, rows)
	fmt.Println()
	longSession()
}

func onBareYaegi(path string) string {
	var out bytes.Buffer
	yaegi := interp.New(interp.Options{Stdout: &out})
	check(yaegi.Use(interp.Exports{
		"fmt/fmt":   {"Printf": reflect.ValueOf(fmt.Printf)},
		"time/time": {"Now": reflect.ValueOf(time.Now), "Since": reflect.ValueOf(time.Since)},
	}))
	must(yaegi.Eval(string(must(os.ReadFile(path)))))
	return out.String()
}

// longSession runs 10,000 one-line cells that define, redefine and call, and keeps the journal that the shell does.
func longSession() {
	const cells, sample = 10_000, 40
	var script strings.Builder
	script.Write(must(os.ReadFile("session.gpush")))
	for i := range cells + sample {
		if i == 10 || i == cells {
			script.WriteString("%%\nbegan = time.Now()\n")
		}
		line := []string{"v%[1]d := %[1]d", "func f(n int) int { return n + %d }", "total += f(%d) - f(0)", "last := fmt.Sprint(%d)"}[i%4]
		fmt.Fprintf(&script, "%%%%\n"+line+"\n", i)
		if i == 10+sample-1 || i == cells+sample-1 {
			fmt.Fprintf(&script, "%%%%\nreport(%d)\n", sample)
		}
	}
	const path = "long.gpush"
	check(os.WriteFile(path, []byte(script.String()), 0o600))
	var s samples
	s.collect(*gpush, "--keep-going", path)
	times, memory := s.values["cell"], s.values["memory"]
	fmt.Printf("| | at cell 10 | at cell 10,000 |\n|---|---|---|\n| A one-line cell | %s | %s |\n", seconds(times[0]), seconds(times[1]))
	fmt.Printf("| Resident memory, both processes | %.0f MB | %.0f MB |\n", memory[0]/1e6, memory[1]/1e6)
}
