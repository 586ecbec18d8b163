package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gpush/gpush/lessons"
)

// mistakes are edits of each lesson's solution, which its check must refuse.
var mistakes = map[string][][2]string{
	"first":      {{"; i < len(out)", "; true"}, {"gpu.Abs", ""}, {"i < len(out)", "i < len(out)-1"}, {"t.X", "t.ThreadIdx.X"}},
	"grids":      {{"len(x)/2", "len(x)"}, {"t.GridDim.X * t.BlockDim.X", "len(x)"}, {"t.GridDim.X * ", ""}},
	"mandelbrot": {{"t.Y*width+t.X", "t.X*height+t.Y"}, {"t.X < width && ", ""}, {"t.Y, height", "t.Y, width"}},
	"shared": {{"t.Sync() // all have written", "//"}, {"t.Sync() // all have read", "//"}, {"range rounds", "range 1"},
		{"range rounds {", "range rounds { if t.X < len(x) { x[t.X/2] += 0 };"}},
	"reduction": {{"float32(math.Inf(-1))", "0"}, {"t.Sync()", ""}, {"half > 0", "half > 1"}},
	"atomics":   {{"gpu.AtomicAdd(&kept[0], 1)", "kept[0]; kept[0]++"}, {"> limit", ">= limit"}, {"out[place]", "out[t.X]"}},
	"scan":      {{"x[t.X-1]", "x[t.X]"}, {"i > 0", "t.X > 0"}, {"}\n\t\tt.Sync()", "}"}, {"gap < size", "gap < size/2"}},
	"matmul": {{"t.Sync() // before", "//"}, {"as[y][x], bs[y][x] = 0, 0", ""}, {"start < inner", "start < columns"},
		{"var sum float32", "var sum float32; if t.X >= columns { return }"}},
	"coalescing": {{"t.Sync()", ""}, {"turn[x][y]", "turn[y][x]"}, {"row*rows", "row*columns"}},
	"streams":    {{"piece, low)", "piece, 0)"}, {"low < len(in)", "low+pieceSize <= len(in)"}, {"s.Copy(piece, in[low:high])", ""}},
}

var caught = regexp.MustCompile(`elements differ|data race|index out of range|skipped this barrier`)

// Only the cells that say so fail, the solution passes, and on cpu, where races are certain to show, the mistakes do not.
func TestLessons(t *testing.T) {
	t.Parallel()
	onEachDevice(t, func(t *testing.T, device string) {
		for _, lesson := range lessons.All() {
			t.Run(lesson.Name, func(t *testing.T) {
				var cells []string
				var fails []bool
				for _, step := range lesson.Steps {
					cells, fails = append(cells, step.Cell.Text), append(fails, lessons.Fails(step.Cell))
				}
				if !fails[len(fails)-1] || len(mistakes[lesson.Name]) == 0 {
					t.Fatal("the lesson needs an exercise at its end, and mistakes to try it with")
				}
				for _, edit := range mistakes[lesson.Name] {
					if device == "cpu" {
						cells, fails = append(cells, strings.Replace(lesson.Solution, edit[0], edit[1], 1)), append(fails, true)
					}
				}
				cells, fails = append(cells, lesson.Solution+`fmt.Println("on", gpu.Device().Backend)`), append(fails, false)
				const mark = "<end of cell>"
				script := strings.Join(cells, fmt.Sprintf("\n%%%%\nfmt.Fprint(os.Stderr, %q)\n%%%%\n", mark))
				got := run(t, "lesson.gpush", script, "gpush", "--keep-going", "--device", device)
				errors := strings.Split(got.stderr, mark)
				if len(errors) != len(cells) || strings.Count(got.stdout, "Passed.") != 1 || !strings.HasSuffix(got.stdout, "Passed.\non "+device+"\n") {
					t.Fatalf("%+v", got)
				}
				for i, message := range errors {
					if fails[i] != caught.MatchString(message) || !fails[i] && strings.Contains(message, "lesson.gpush:") {
						t.Errorf("should fail: %v\n%s\nprinted:\n%s", fails[i], cells[i], message)
					}
				}
			})
		}
	})
}

func TestDemoInTerminal(t *testing.T) {
	t.Parallel()
	s := startShell(t, "demo", "first")
	s.ask("", `\[1 2 3 4 5\]`)
	s.ask(`x.Set(0, 7); x.At(0) * 3`, "21")
	s.ask("", "gpu.Run")
	s.ask("", `\[49 4 9 16 25\]`)
	for _, next := range []string{"Mistakes", "Exercise", "Fill this in", "elements differ"} {
		s.ask("", next)
	}
	s.shows(up, "... check(distance)|")
	s.shows("\x03", "[9] |")
	s.ask("func distance(t gpu.Thread, out, a, b []float32) { if t.X < len(a) { out[t.X] = gpu.Abs(a[t.X] - b[t.X]) } }", `\n`)
	s.ask("check(distance)", "Passed")
}

func TestLessonInJupyter(t *testing.T) {
	t.Parallel()
	const script = `
import os, subprocess, nbclient, nbformat
os.environ["JUPYTER_DATA_DIR"] = os.environ["JUPYTER_RUNTIME_DIR"] = os.getcwd()
subprocess.run(["gpush", "jupyter", "install"], check=True)
subprocess.run(["gpush", "demo", "mandelbrot", "-o", "book.ipynb"], check=True)
book = nbformat.read("book.ipynb", 4)
nbformat.validate(book)
nbclient.execute(book)
outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
assert book.cells[0].cell_type == "markdown" and book.cells[0].source.startswith("# A picture")
assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
assert [output for output in outputs if output.output_type == "error"] == outputs[-1:]
`
	if got := run(t, "lesson.py", script, python(t, "nbclient")); got.status != 0 {
		t.Fatal(got.stderr)
	}
}
