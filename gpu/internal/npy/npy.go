// Package npy reads and writes the headers of NumPy's .npy files, versions 1 to 3.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

const (
	magic         = "\x93NUMPY"
	maxHeader     = 1 << 20
	maxDimensions = 64 // as in NumPy
)

// A Header describes the data that follows it.
type Header struct {
	Descr   string // the element type as Python: '<f4', or a list of fields
	Fortran bool
	Shape   []int
}

var (
	descrEntry = regexp.MustCompile(`'descr'\s*:\s*('[^']*'|\[.*\])`)
	orderEntry = regexp.MustCompile(`'fortran_order'\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`'shape'\s*:\s*\(([\d,\sL]*)\)`)
)

// ErrFormat is a file that does not start with a header.
var ErrFormat = errors.New("not a .npy file")

// ReadHeader reads up to the data, and returns how many bytes that took.
func ReadHeader(r io.Reader) (h Header, size int, err error) {
	start := make([]byte, len(magic)+4, len(magic)+6)
	if _, err := io.ReadFull(r, start); err != nil || string(start[:len(magic)]) != magic {
		return h, 0, ErrFormat
	}
	length := int(binary.LittleEndian.Uint16(start[8:]))
	if version := start[len(magic)]; version < 1 || version > 3 {
		return h, 0, fmt.Errorf("version %d of .npy is not supported", version)
	} else if version > 1 {
		start = start[:cap(start)]
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return h, 0, ErrFormat
		}
		length = int(binary.LittleEndian.Uint32(start[8:]))
	}
	text := make([]byte, min(length, maxHeader))
	if _, err := io.ReadFull(r, text); err != nil || length > maxHeader {
		return h, 0, errors.New("the .npy header is cut short or too long")
	}
	if start[len(magic)] < 3 {
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // every byte is a character
	}
	descr, order, shape := descrEntry.FindSubmatch(text), orderEntry.FindSubmatch(text), shapeEntry.FindSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return h, 0, errors.New("the .npy header is damaged")
	}
	h = Header{Descr: string(descr[1]), Fortran: string(order[1]) == "True"}
	for _, digits := range strings.FieldsFunc(string(shape[1]), func(r rune) bool { return r < '0' || r > '9' }) {
		extent, err := strconv.Atoi(digits)
		if err != nil {
			return h, 0, fmt.Errorf("the .npy header is damaged: %w", err)
		}
		if h.Shape = append(h.Shape, extent); len(h.Shape) > maxDimensions {
			return h, 0, fmt.Errorf("the .npy header has over %d dimensions", maxDimensions)
		}
	}
	return h, len(start) + length, nil
}

// Tuple writes a shape as Python.
func Tuple(shape []int) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		text += ","
	}
	return "(" + text + ")"
}

// Bytes returns h as a file has it, in the oldest version that can hold it.
func (h Header) Bytes() []byte {
	order := "False"
	if h.Fortran {
		order = "True"
	}
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }", h.Descr, order, Tuple(h.Shape))
	b, lengthSize := []byte(magic+"\x01\x00"), 2
	if len(text) > 60000 || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		b[len(magic)], lengthSize = 3, 4
	}
	text += strings.Repeat(" ", 63-(len(b)+lengthSize+len(text))%64) + "\n"
	return append(binary.LittleEndian.AppendUint32(b, uint32(len(text)))[:len(b)+lengthSize], text...)
}
