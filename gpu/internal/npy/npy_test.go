package npy

import (
	"bytes"
	"reflect"
	"testing"
)

// Whatever header is read is written so that it reads back the same, with its data aligned.
func FuzzHeader(f *testing.F) {
	f.Add(Header{Descr: "'<f4'", Shape: []int{3}}.Bytes())
	f.Add(Header{Descr: "[('π', '<f8', (2,))]", Fortran: true}.Bytes())
	f.Add([]byte(magic + "\x02\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, _, err := ReadHeader(bytes.NewReader(data))
		if err != nil || bytes.Contains([]byte(h.Descr), []byte(":")) { // a key within the type is not a header's
			return
		}
		again, size, err := ReadHeader(bytes.NewReader(h.Bytes()))
		if err != nil || size%64 != 0 || !reflect.DeepEqual(again, h) {
			t.Fatalf("%+v came back as %+v in %d bytes: %v", h, again, size, err)
		}
	})
}
