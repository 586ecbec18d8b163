package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// A feature is timed at a size and at ten times that. Its cells have %[1]d for the size.
type feature struct {
	label         string
	size          int
	prepare, cell string
}

const manyValues = "x := gpu.Rand[float32](1, %[1]d); y := x.Clone()"

var features = []feature{
	{"Showing a buffer", 10_000_000, manyValues, "x"},
	{"`show.Line`", 1_000_000, manyValues, "show.Line(x)"},
	{"`show.Hist`", 1_000_000, manyValues, "show.Hist(x)"},
	{"`show.Image`", 1_000_000, manyValues, "show.Image(x.Reshape(1000, x.Len()/1000))"},
	{"`Rand`", 10_000_000, "", "gpu.Rand[float32](1, %[1]d);"},
	{"`Check`", 10_000_000, manyValues, "gpu.Check(x, y, 1e-6)"},
	{"`Save` as .npy", 10_000_000, manyValues, `x.Save("x.npy")`},
	{"`Load` from .npy", 10_000_000, manyValues + `; x.Save("x.npy")`, `gpu.Load[float32]("x.npy");`},
	{"Printing lines", 10_000, "", "for i := range %[1]d { fmt.Println(i) }"},
	{"Redefining a function, among this many names", 300, "NAMES", "func f0() int { return 1 }\nf3()"},
	{"Recovering from a crash, with this many names", 300, "NAMES", "self, _ := os.FindProcess(os.Getpid()); self.Kill(); select {}"},
}

// names declares functions that call each other, and buffers.
func names(n int) string {
	var cell strings.Builder
	cell.WriteString("func f0() int { return 0 }\n")
	for i := 1; i < n/2; i++ {
		fmt.Fprintf(&cell, "func f%d() int { return f%d() + 1 }\nbuffer%[1]d := gpu.Zeros[int32](256)\n", i, i/2)
	}
	return cell.String()
}

// wideCells print the time of each feature. The clock is in a file, which outlives a worker.
func wideCells() (cells []string) {
	const clock = `%reset
func begin() { os.WriteFile("began", fmt.Append(nil, time.Now().UnixNano()), 0o600) }
func report(now time.Time, name string) {
	text, _ := os.ReadFile("began")
	began, _ := strconv.Atoi(string(text))
	fmt.Printf("@%s\t%v\n", name, now.Sub(time.Unix(0, int64(began))).Seconds())
}
`
	for i, f := range features {
		for _, size := range []int{f.size, 10 * f.size} {
			sized := strings.NewReplacer("%[1]d", fmt.Sprint(size), "NAMES", names(min(size, 10_000)))
			cells = append(cells, clock+sized.Replace(f.prepare))
			for range 3 { // the median leaves out the first, which compiles
				cells = append(cells, "begin()", sized.Replace(f.cell), fmt.Sprintf(`report(time.Now(), "%d %d")`, i, size))
			}
		}
	}
	return cells
}

var timing = regexp.MustCompile(`@\d+ \d+\t[\d.e-]+`)

func timings(output string) *samples {
	s := &samples{}
	s.parse(strings.Join(timing.FindAllString(output, -1), "\n"))
	return s
}

func wideSuite() {
	cells := wideCells()
	check(os.WriteFile("wide.gpush", []byte(strings.Join(cells, "\n%%\n")), 0o600))
	output, _ := exec.Command(*gpush, "--keep-going", "wide.gpush").Output() // the crashes make it fail
	script, notebook := timings(string(output)), &samples{}
	if exec.Command("python3", "-c", "import jupyter_client").Run() == nil {
		check(os.WriteFile("wide.json", must(json.Marshal(cells)), 0o600))
		notebook = timings(string(must(exec.Command("python3", "notebook.py", "wide.json", *gpush, "jupyter", "kernel").Output())))
	}
	t := openTerminal(*gpush)
	defer t.close()
	var seen strings.Builder
	t.await(prompt)
	for _, cell := range cells {
		seen.WriteString(t.enter(cell))
	}
	shell := timings(seen.String())

	script.collect(*gpush, "-e", `fmt.Println("On", gpu.Device().Name()+",", gpu.Device().Model)`)
	fmt.Println("\n| | Size | Shell | Script | Notebook |\n|---|---|---|---|---|")
	for i, f := range features {
		for _, size := range []int{f.size, 10 * f.size} {
			name := fmt.Sprintf("@%d %d", i, size)
			if len(script.values[name]) != 3 || len(shell.values[name]) != 3 {
				check(fmt.Errorf("%s was not measured", f.label))
			}
			fmt.Printf("| %s | %d | %s | %s | %s |\n", f.label, size, seconds(shell.median(name)), seconds(script.median(name)), seconds(notebook.median(name)))
		}
	}
	for _, size := range []int{300, 3000} {
		t.enter("%reset\n" + names(size))
		for range 5 {
			began := time.Now()
			t.send("buffer77.Resh\t")
			t.await("ape")
			shell.add(fmt.Sprint(size), time.Since(began).Seconds())
			t.send("\x15\r")
			t.await(prompt)
		}
		fmt.Printf("| Completing a method, among this many names | %d | %s | | |\n", size, seconds(shell.median(fmt.Sprint(size))))
	}
	ranks := &samples{}
	ranks.collect("mpirun", "-n", "2", *gpush, "ranks.gpush")
	for _, name := range ranks.names {
		label, size, _ := strings.Cut(name, " ")
		fmt.Printf("| `mpi.%s` on 2 ranks | %s | | %s | |\n", label, size, seconds(ranks.median(name)))
	}
}
