package worker

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// However reads divide the pipe's content, each character comes out whole, on its stream and in its place.
func TestStreamsKeepTheirOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pipe bytes.Buffer
		var want, got strings.Builder
		note := func(into *strings.Builder, stream, text string) {
			for _, r := range text {
				into.WriteString(stream[3:4] + string(r))
			}
		}
		mark := []byte("\xffrandom mark")
		marking := &markingWriter{mark: mark, stdout: &pipe}
		for range rapid.IntRange(0, 8).Draw(t, "writes") {
			text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(1, 300).Draw(t, "times"))
			if rapid.Bool().Draw(t, "to stderr") {
				note(&want, "stderr", text)
				_, _ = marking.Write([]byte(text))
			} else {
				note(&want, "stdout", text)
				pipe.WriteString(text)
			}
		}
		deliver := func(stream, text string) { note(&got, stream, text) }
		stdout, stderr := &textStream{name: "stdout", deliver: deliver}, &textStream{name: "stderr", deliver: deliver}
		var rest []byte
		for read := range slices.Chunk(pipe.Bytes(), rapid.IntRange(1, 2000).Draw(t, "size of a read")) {
			rest = unmark(slices.Concat(rest, read), mark, true, stdout.write, stderr.write)
		}
		if len(rest) > 0 || got.String() != want.String() {
			t.Fatalf("got %q and %q, want %q", got.String(), rest, want.String())
		}
	})
}
