package display

import (
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	got := Table([]string{"NAME", "SIZE"}, [][]string{{"日本語", "1"}, {"<b>", "22", "more"}, {}})
	if want := "NAME    SIZE\n日本語  1\n<b>     22    more\n"; got["text/plain"] != want {
		t.Errorf("got %q, want %q", got["text/plain"], want)
	}
	if markup := got["text/html"]; strings.Contains(markup, "<b>") || !strings.Contains(markup, "&lt;b&gt;") {
		t.Errorf("the text was not escaped: %s", markup)
	}
}
