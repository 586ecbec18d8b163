package exif

import (
	"encoding/binary"
	"strings"
	"testing"
)

func segment(marker byte, content string) string {
	return string(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(content)+2))) + content
}

const (
	bigEndian    = "Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	littleEndian = "Exif\x00\x00II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x08\x00\x00\x00"
)

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		segments string
		want     Orientation
	}{
		"big-endian":         {segment(0xe1, bigEndian), 6},
		"little-endian":      {segment(0xe1, littleEndian), 8},
		"after XMP, padded":  {segment(0xe1, "http://ns.adobe.com/xap/1.0/\x00") + "\xff\xff" + segment(0xe1, bigEndian), 6},
		"inside a comment":   {segment(0xfe, segment(0xe1, bigEndian)), Upright},
		"after the scan":     {segment(0xda, "") + segment(0xe1, bigEndian), Upright},
		"out of range":       {segment(0xe1, strings.Replace(bigEndian, "\x06", "\x09", 1)), Upright},
		"directory is past":  {segment(0xe1, strings.Replace(bigEndian, "\x00\x08", "\xff\x08", 1)), Upright},
		"count is too large": {segment(0xe1, strings.Replace(bigEndian, "\x08\x00\x01", "\x08\xff\xff", 1)), 6},
		"entry is cut short": {segment(0xe1, bigEndian[:len(bigEndian)-5]), Upright},
	} {
		if got := Read(strings.NewReader("\xff\xd8" + c.segments)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(bigEndian)
	f.Add(littleEndian)
	f.Fuzz(func(t *testing.T, content string) {
		for _, file := range []string{content, "\xff\xd8" + segment(0xe1, content)} {
			if got := Read(strings.NewReader(file)); got < 1 || got > 8 {
				t.Error(got)
			}
		}
	})
}
