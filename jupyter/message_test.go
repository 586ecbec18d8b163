package jupyter

import (
	"bufio"
	"bytes"
	"slices"
	"testing"
)

// Any bytes either fail to parse, or give frames that survive encoding and that only the right key accepts.
func FuzzWire(f *testing.F) {
	f.Add(newSigner("key").encode([][]byte{[]byte("route")}, nil, "kind", object{"text": string(make([]byte, 300))}))
	f.Add([]byte{flagLong, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, _, err := readMessage(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		again, _, err := readMessage(bufio.NewReader(bytes.NewReader(encodeMessage(frames))))
		if err != nil || !slices.EqualFunc(frames, again, bytes.Equal) {
			t.Fatalf("%q came back as %q: %v", frames, again, err)
		}
		if _, err := newSigner("another key").decode(frames); err == nil {
			t.Fatalf("accepted %q", frames)
		}
	})
}
