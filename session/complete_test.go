package session

import (
	"os"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cpu"
	"github.com/gpush/gpush/session/cell"
)

func sessionWithNames(t testing.TB) *Session {
	s := New(Options{Backends: driver.Backends{cpu.Backend{}}, Device: "cpu"})
	const names = `
type inner struct{ depth int }
type point struct { inner; Left, größe float32 }
// Norm is how far p is.
func (p *point) Norm() float32 { return p.Left }
// double doubles.
func double(t gpu.Thread, x []float32) {}
weights, where := gpu.Zeros[float32](4), []point{{}};`
	if err := s.Run(t.Context(), cell.Cell{Text: names}, func(Event) {}); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCompletion(t *testing.T) {
	s := sessionWithNames(t)
	t.Chdir(t.TempDir())
	for _, name := range []string{"my data/a.npy", "my data/.hidden", "main.gpush"} {
		if os.MkdirAll("my data", 0o700) != nil || os.WriteFile(name, nil, 0o600) != nil {
			t.Fatal("cannot make", name)
		}
	}
	// Each answer is what is replaced, and then the matches.
	for before, want := range map[string]string{
		"wei": "wei weights", "gpu.Ara": "Ara Arange", "gpu.ara": "ara Arange", "strco": "strco strconv", "fallt": "fallt fallthrough",
		"weights.Cop": "Cop CopyFrom CopyTo", "weights.Unt": "Unt", "where[0].": " Left Norm depth größe inner", "where[0].grö": "grö größe",
		"gpu.NewStream().Re": "Re Record", "weights.Reshape(2, 2).\n\tSh": "Sh Shape", "nosuch.": "", "1.": "", "point{Le": "Le Left",
		"b := &strings.Builder{}\r\nb.Gr": "Gr Grow", "weights := time.Now()\nweights.Yea": "Yea Year YearDay",
		"import str \"strings\"\nstr.ToUpperS": "ToUpperS ToUpperSpecial", "type T struct{ size int }\nvar v T\nv.": " size",
		"func k(t gpu.Thread, values []int) {\n\tif i := t.Block":                 "Block BlockDim BlockIdx",
		"func k(t gpu.Thread, values []int) {\n\tfor index := 0; index < len(val": "val values",
		"func k(t gpu.Thread) {\n\tswitch {\n\tcase t.ThreadIdx.":                 " X Y Z",
		"p := point{}\nfunc f() { p.No":                                           "No Norm",
		"for _, each := range where { fmt.Println(each.Le":                        "Le Left",
		"gpu.Map(weights, func(value float32) float32 { return valu":              "valu value",
		"{ hiddenName := 1 }\nhiddenN":                                            "hiddenN",
		"broken (]\n!ls (\n%%\n%timeit weights.Fi":                                "Fi Fill",
		"%%profile\ndou": "dou double", "// wei": "", "%%cuda\nwei": "", "7 %wei": "wei weights",
		"%ti": "%ti %time %timeit", "%%p": "%%p %%profile", "%help gpu.Lau": "Lau Launch LaunchCooperative", "%help %wh": "%wh %who", "?gpu.Lau": "Lau Launch LaunchCooperative",
		"%free w": "w weights", "%device c": "c cpu", "%kernel dou": "dou double",
		"%run m": `m main.gpush my\ data/`, `%restore my\ data/`: " a.npy", `!cat "my d`: "my d my data/", `gpu.Load[int]("my data/.`: ". .hidden",
	} {
		c := s.Complete(t.Context(), before)
		words := []string{before[len(before)-c.Typed:]}
		for _, match := range c.Matches {
			words = append(words, match.Text)
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("after %q: got %q, want %q", before, got, want)
		}
	}
	if names := s.eval.Names(); len(names) != 5 {
		t.Errorf("completing changed the session's names: %v", names)
	}
}

func TestInspect(t *testing.T) {
	s := sessionWithNames(t)
	for text, want := range map[string]string{
		"gpu.R|un":                          "func Run(k any, n any, args ...any)\n    Run launches",
		"gpu.Run(double, 4, |":              "func Run(",
		"gpu.Zeros[float32](1|)":            "func Zeros[T any](shape ...int) *Buffer[T]\n    Zeros returns",
		"fmt.Println(strings.Repeat(\"a|\"": "func Repeat(s string, count int) string\n    Repeat returns",
		"gpu.NewStream().Wait|":             "func (*Stream) Wait(e *Event)\n    Wait ",
		"gpu.SharedMemory|":                 "type SharedMemory struct\n    SharedMemory is what SharedMem returns.",
		"weights.Host|":                     "Host() []float32\n    Host waits",
		"show.Figure|":                      "\n    func (*Figure) Title(",
		"func k(t gpu.Thread) { t.X| }":     "field X int\n    the global index",
		"do|uble":                           "func double(t gpu.Thread, x []float32)\n    double doubles.",
		"where[0].Norm|":                    "func (*point) Norm() float32\n    Norm is how far",
		"|weights":                          "var weights *gpu.Buffer[float32]",
		"len|":                              "The len built-in",
		"sort|":                             "Package sort provides",
		"%fr|ee x":                          "%free NAME...\n",
		"nosuch|":                           "",
		"(|":                                "",
	} {
		before, after, _ := strings.Cut(text, "|")
		if got := s.Inspect(t.Context(), before, after); !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "core.") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

// Half-typed text never panics, and a completion replaces only what was typed.
func FuzzCompletion(f *testing.F) {
	s := sessionWithNames(f)
	f.Add("type T[E any] struct{ e E }\nv := T[nosuch]{}\nfunc (t T[E]) m() { for range 3 { v.e.")
	f.Add("import . \"math\"\nconst c = len(a)\nvar a [2]point\n%time gpu.Run(double, a[0].")
	f.Fuzz(func(t *testing.T, text string) {
		if c := s.Complete(t.Context(), text); c.Typed > len(text) {
			t.Errorf("%+v after %q", c, text)
		}
		s.Inspect(t.Context(), text, "")
	})
}
