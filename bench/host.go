package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/imports"
	"golang.org/x/tools/txtar"
)

// A hostProgram is one of those in host.txtar.
type hostProgram struct {
	name, title              string
	numeric                  bool
	declarations, statements string
	python                   string
}

func hostPrograms() (programs []hostProgram) {
	archive, files := must(txtar.ParseFile("host.txtar")), map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	for _, file := range archive.Files {
		name, isGo := strings.CutSuffix(file.Name, ".go")
		if !isGo || name == "common" || !regexp.MustCompile(*only).MatchString(name) {
			continue
		}
		p := hostProgram{name: name}
		title, source, _ := strings.Cut(strings.TrimPrefix(string(file.Data), "// "), "\n")
		p.title, p.numeric = strings.CutPrefix(title, "Numeric: ")
		declarations, statements, _ := strings.Cut(source, "%%\n")
		p.declarations = files["common.go"] + declarations
		p.statements = "began := time.Now()\n" + statements + `fmt.Println("took", time.Since(began).Seconds(), "for", result)`
		p.python = files["common.py"] + files[name+".py"] +
			"import time\nbegan = time.perf_counter()\nresult = main()\nprint('took', time.perf_counter() - began, 'for', result)\n"
		programs = append(programs, p)
	}
	return programs
}

// hostRunners each run a program once, in a new process, and return its output. The first gives the right result.
var hostRunners = []struct {
	who    string
	rounds int
	run    func(p hostProgram) string
}{
	{"Compiled Go", 5, func(p hostProgram) string {
		if _, err := os.Stat(p.name); err != nil {
			source := "package main\nimport \"container/heap\"\n" + p.declarations + "func main() {\n" + p.statements + "\n}\n"
			outputOf("go", "build", "-o", p.name, written("main.go", string(must(imports.Process("main.go", []byte(source), nil)))))
		}
		return outputOf("./" + p.name)
	}},
	{"Script", 5, func(p hostProgram) string {
		return outputOf(*gpush, "--device", "cpu", written("host.gpush", p.declarations+"%%\n"+p.statements))
	}},
	{"Shell", 3, func(p hostProgram) string {
		t := openTerminal(*gpush, "--device", "cpu")
		defer t.close()
		t.await(prompt)
		t.enter(p.declarations)
		return t.enter(p.statements)
	}},
	{"Notebook", 3, func(p hostProgram) string {
		cells := written("cells.json", string(must(json.Marshal([]string{p.declarations, p.statements}))))
		return outputOf("python3", "notebook.py", cells, *gpush, "jupyter", "kernel")
	}},
	{"CPython", 1, func(p hostProgram) string { return outputOf("python3", written("program.py", p.python)) }},
}

func written(path, text string) string {
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func outputOf(command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	return string(must(cmd.Output()))
}

var took = regexp.MustCompile(`took ([0-9.e-]+) for (-?\d+)`)

// measure returns the median time of each runner, and checks that they all agree.
func (p hostProgram) measure() (medians []float64) {
	var s samples
	want := ""
	for round := range hostRunners[0].rounds {
		for _, runner := range hostRunners {
			if round >= runner.rounds {
				continue
			}
			output := runner.run(p)
			found := took.FindStringSubmatch(output)
			if found == nil || want != "" && found[2] != want {
				check(fmt.Errorf("%s: %s printed %q, and the result is %s", p.name, runner.who, output, want))
			}
			want = found[2]
			s.add(runner.who, must(strconv.ParseFloat(found[1], 64)))
		}
	}
	for _, runner := range hostRunners {
		medians = append(medians, s.median(runner.who))
	}
	return medians
}

// hostSuite judges each program by the slowest of gpush's front ends.
func hostSuite() {
	fmt.Print(outputOf("python3", "--version"), outputOf("go", "version"))
	fmt.Println("\n| | Compiled Go | Script | Shell | Notebook | CPython | Times Go's time | Faster than CPython by |\n|---|---|---|---|---|---|---|---|")
	for _, p := range hostPrograms() {
		times, cells := p.measure(), []string{p.title}
		for _, t := range times {
			cells = append(cells, seconds(t))
		}
		ours := slices.Max(times[1:4])
		overGo, overPython := ours/times[0], times[4]/ours
		met := overGo <= 4 || overPython >= 2
		if p.numeric {
			cells[0], met = "Numeric: "+p.title, overGo <= 3
		}
		cells = append(cells, ratio(overGo), ratio(overPython))
		if !met {
			cells[len(cells)-2] += ", missed"
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Println()
	longSession()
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
