package cl

import (
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Info is the answer to a query.
type Info []byte

// info calls a query function, whose last three arguments it adds.
func (f function) info(args ...uintptr) (Info, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	size := new(int)
	pinner.Pin(size)
	if err := f.call(append(args, 0, 0, uintptr(unsafe.Pointer(size)))...); err != nil || *size == 0 {
		return nil, err
	}
	info := make(Info, *size)
	pinner.Pin(&info[0])
	return info, f.call(append(args, uintptr(*size), uintptr(unsafe.Pointer(&info[0])), 0)...)
}

// String returns the text that i holds.
func (i Info) String() string { return strings.TrimRight(string(i), "\x00") }

// Int returns the number, the bits or the handle that i holds.
func (i Info) Int() int {
	var word [8]byte
	copy(word[:], i)
	return int(binary.NativeEndian.Uint64(word[:]))
}

// Ints returns the sizes or the handles that i holds.
func (i Info) Ints() (all []int) {
	for word := range slices.Chunk(i, 8) {
		all = append(all, word.Int())
	}
	return all
}

// Dims returns the three sizes that i holds.
func (i Info) Dims() (dims [3]int) {
	copy(dims[:], i.Ints())
	return dims
}
