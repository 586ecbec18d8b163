package npy

import (
	"go/parser"
	"testing"
)

var (
	someScalars = map[string]string{"'<f4'": "float32", "'|u1'": "uint8"}
	goTypes     = map[string]string{
		"'<f4'": "float32",
		"[('a', '|u1'), ('', '|V3'), ('B', '<f4', (2, 3))]": "struct{ a uint8; _ [3]byte; B [2][3]float32 }",
		"[('P', [('X', '<f4')], (2,))]":                     "struct{ P [2]struct{ X float32 } }",
		"'|O'":                                              "",
		"[('two words', '<f4')]":                            "",
		"[('X', '<f4')":                                     "",
	}
)

func TestGoType(t *testing.T) {
	for descr, want := range goTypes {
		if got, ok := GoType(descr, someScalars); ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %q, %v; want %q", descr, got, ok, want)
		}
	}
}

func FuzzGoType(f *testing.F) {
	for descr := range goTypes {
		f.Add(descr)
	}
	f.Fuzz(func(t *testing.T, descr string) {
		if text, ok := GoType(descr, someScalars); ok {
			if _, err := parser.ParseExpr(text); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	})
}
