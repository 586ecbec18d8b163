package eval

import (
	"go/parser"
	"strings"
	"testing"
)

// go/types and go/parser give no codes for their errors, so these are told apart by their wording.
// Each case here fails if one of the phrases changes.
func TestWordingOfErrors(t *testing.T) {
	for phrase, check := range map[string]func(s *tester){
		"declared and not used": func(s *tester) { s.want("func f() int { unused := 1; return 2 }\nf()", "2") },
		"missing function body": func(s *tester) {
			s.want("func f[T any]() int { return 3 }", "")
			s.want("f[int]()", "3") // in this unit f has no body
		},
		"is not used": func(s *tester) {
			s.want("1 + 2", "3")
			s.wantError("1 + 2\n4", "is not used")
		},
		"undefined: ": func(s *tester) {
			s.wantError("total := 1\ntotl", "undefined: totl (did you mean total?)")
			s.wantError("func f() int { return late }\nf()\nlate := 1", "f uses late, which has no value")
		},
		"has no field or method": func(s *tester) { s.wantError("struct{ total int }{}.totl", "(did you mean total?)") },
		", but does have": func(s *tester) {
			if got := s.try("struct{ Total int }{}.total"); !strings.Contains(got, "Total") || strings.Contains(got, "did you mean") {
				s.Errorf("got %q, want the checker's own hint alone", got)
			}
		},
		"a tab before more about an error": func(s *tester) {
			if got := s.try("func f(a, a int) {}"); strings.Count(got, "cell:1:") != 1 {
				s.Errorf("got %q, want one error", got)
			}
		},
		" in argument to ": func(s *tester) {
			if got := s.try("1 << 70"); !strings.Contains(got, "overflows") || strings.Contains(got, "show") {
				s.Errorf("got %q, want an overflow that names no function", got)
			}
		},
		"expected declaration": func(s *tester) { s.wantError("if true {}}", "unexpected }") },
		"'EOF'":                func(s *tester) { s.wantError("func f() {", "unexpected end of input") },
	} {
		t.Run(phrase, func(t *testing.T) { check(newTester(t)) })
	}
}

// A method expression's function must not be taken for the method, whose receiver may differ from its parameter.
func TestSSANamesMethodExpressionsAndWrappers(t *testing.T) {
	s := newTester(t)
	s.want("type T int\nfunc (t T) M() int { return int(t) }\ntype Outer struct{ T }", "")
	classify := func(expression string) (isExpression, wrapper bool) {
		x, err := parser.ParseExprFrom(s.fset, "", expression, 0)
		if err != nil {
			t.Fatal(err)
		}
		u := s.check(s.scope, func(u *unit) { u.add(returning(x)) })
		fn := returned(u.build())
		return isMethodExpression(fn), isWrapper(fn)
	}
	if isExpression, wrapper := classify("Outer.M"); !isExpression || !wrapper {
		t.Errorf("Outer.M: %t, %t", isExpression, wrapper)
	}
	s.want("func f() {}", "")
	if isExpression, wrapper := classify("f"); isExpression || wrapper {
		t.Errorf("f: %t, %t", isExpression, wrapper)
	}
}

// SSA runs the deferred calls of a range-over-func loop only in a function that has a defer of its own; see neverDefer.
func TestSSARunsDefersOfALoopBody(t *testing.T) {
	newTester(t).want("func f() (n int) { for range slices.Values([]int{1, 2}) { defer func() { n++ }() }; return 0 }\nf()", "2")
}
