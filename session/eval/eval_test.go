package eval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpush/gpush/session/cell"
)

// A tester runs cells on an evaluator of its own.
type tester struct {
	*testing.T
	*Evaluator
	shown string
}

func newTester(t *testing.T) *tester {
	s := &tester{T: t}
	s.Evaluator = New(Options{
		Show: func(values []any) { s.shown = fmt.Sprint(values...) }, Report: func(err error) { t.Error(err) },
		Expected: func(error) bool { return false }, Stepped: func() {}, Exit: func(int) {},
	})
	return s
}

// try returns what a cell shows, or its error.
func (s *tester) try(text string) string {
	c := cell.Cell{Name: "cell", Line: 1, Text: text}
	s.shown = ""
	p, err := s.Prepare(c, c.Items())
	if err == nil {
		p.Declare()
		err = p.Run(s.Context(), nil)
	}
	if err != nil {
		return err.Error()
	}
	return s.shown
}

func (s *tester) want(text, want string) {
	s.Helper()
	if got := s.try(text); got != want {
		s.Errorf("%s: got %q, want %q", text, got, want)
	}
}

func (s *tester) wantError(text, want string) {
	s.Helper()
	if got := s.try(text); !strings.Contains(got, want) {
		s.Errorf("%s: got %q, want %q in it", text, got, want)
	}
}

func TestGenerationAndVersion(t *testing.T) {
	s := newTester(t)
	for _, step := range []struct {
		text                string
		generation, version bool // whether each changes
	}{
		{"x := 1", true, false},
		{"x := 2", false, false},
		{`x := "other"`, true, true},
		{"type T int", true, false},
		{"type T  int", false, false},
		{"func (T) M() {}", true, true},
		{"func f() {}", true, false},
		{"func f() {}", true, true},
		{"func f() { missing() }", false, false},
	} {
		generation, version := s.generation.Load(), s.version.Load()
		s.try(step.text)
		if (s.generation.Load() != generation) != step.generation || (s.version.Load() != version) != step.version {
			t.Errorf("%s: generation %d to %d, version %d to %d", step.text, generation, s.generation.Load(), version, s.version.Load())
		}
	}
}

func TestAUnitHoldsOnlyWhatItReaches(t *testing.T) {
	s := newTester(t)
	s.want("const k = 1\ntype T [k]int\nfunc unrelated() {}\nfunc hidden() {}\nfunc f() T { hidden(); return T{} }", "")
	u := s.check(s.scope, func(u *unit) { u.need([]string{"f"}) })
	if got := fmt.Sprint(u.pkg.Scope().Names()); got != "[T f k]" {
		t.Error("it holds", got)
	}
}

func TestASlotCompilesAgainOnlyForNamesThatItUses(t *testing.T) {
	s := newTester(t)
	s.want("const k = 1\nfunc f() int { return k }\nf()", "1")
	var f *slot
	for _, f = range s.slots {
	}
	first := f.code.Load()
	s.want("const other = 5\nf()", "1")
	if f.code.Load() != first {
		t.Error("an unrelated name made it compile again")
	}
	s.want("const k = 2\nf()", "2")
}

func TestATypeHasOneRunTimeTypeForEachDefinition(t *testing.T) {
	s := newTester(t)
	s.want("type T struct{ n int }\nfirst := reflect.TypeOf(T{})", "")
	s.want("func (T) M() {}\nfmt.Sprint(first == reflect.TypeOf(T{}), first.NumMethod())", "true 1")
	s.want("type T struct{ m int }\nfirst == reflect.TypeOf(T{})", "false")
}
