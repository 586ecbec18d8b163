package mpi

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/internal/buffer"
)

// Data goes through the host a piece at a time, which also keeps each call under MPI's limit of 2^31.
const pieceSize = 8 << 20

// Unlike a sync.Pool, this keeps its pages through a collection.
var pieces = make(chan *[pieceSize]byte, 2)

// A data is a buffer or a slice.
type data struct {
	op     string
	elem   reflect.Type
	bytes  int
	buffer *buffer.Array // of bytes
	host   []byte
}

func dataOf(op string, value any) data {
	if holder, ok := value.(gpu.AnyBuffer); ok {
		a := holder.Untyped()
		if a == nil {
			fail(op, "the buffer is nil")
		}
		return data{op: op, elem: a.Elem(), bytes: a.Bytes(), buffer: a.AsBytes()}
	}
	host, err := dl.Memory(value)
	if err != nil || reflect.TypeOf(value).Kind() != reflect.Slice || reflect.TypeOf(value).Elem().Size() == 0 {
		fail(op, "a %T is not a buffer, or a slice of what a buffer can hold", value)
	}
	return data{op: op, elem: reflect.TypeOf(value).Elem(), bytes: len(host), host: host}
}

// describe is what must match on the other side: parts equal parts of d.
func (d data) describe(parts int) string {
	name := strings.ReplaceAll(d.elem.String(), "main.", "")
	if len(name) > 40 { // messages have room for little more
		name = fmt.Sprintf("%s...%08x", strings.ToValidUTF8(name[:28], ""), crc32.ChecksumIEEE([]byte(name)))
	}
	return fmt.Sprintf("%d of %s (%d bytes)", d.bytes/parts/int(d.elem.Size()), name, d.bytes/parts)
}

func (d data) read(offset int, into []byte) []byte {
	if d.buffer == nil {
		copy(into, d.host[offset:])
	} else {
		d.buffer.Slice(offset, offset+len(into)).Read(d.op, unsafe.Pointer(unsafe.SliceData(into)), len(into))
	}
	return into
}

func (d data) write(offset int, from []byte) {
	if d.buffer == nil {
		copy(d.host[offset:], from)
	} else {
		d.buffer.Slice(offset, offset+len(from)).Write(d.op, unsafe.Pointer(unsafe.SliceData(from)), len(from))
	}
}

// inPieces calls move with room for each piece of a length, the last perhaps shorter, and as much again for each of spares.
func inPieces(length, spares int, move func(offset int, piece, spare []byte)) {
	var room *[pieceSize]byte
	select {
	case room = <-pieces:
	default:
		room = new([pieceSize]byte)
	}
	step := pieceSize / (1 + spares) &^ 7
	for offset := 0; offset < length; offset += step {
		n := min(step, length-offset)
		move(offset, room[:n], room[step:step+n*spares])
	}
	select { // not after a panic, when the library may still be using it
	case pieces <- room:
	default:
	}
}

// copyFrom is for a rank that is its own partner.
func (d data) copyFrom(src data) {
	if d.describe(1) != src.describe(1) {
		fail(d.op, "%s is sent, and %s expected", src.describe(1), d.describe(1))
	}
	src = src.apartFrom(d)
	inPieces(d.bytes, 0, func(offset int, piece, _ []byte) { d.write(offset, src.read(offset, piece)) })
}

// apartFrom returns d, or a copy if writing to other would change it.
func (d data) apartFrom(other data) data {
	start, otherStart := uintptr(unsafe.Pointer(unsafe.SliceData(d.host))), uintptr(unsafe.Pointer(unsafe.SliceData(other.host)))
	if d.buffer != nil && other.buffer != nil && d.buffer.Overlaps(other.buffer) {
		d.buffer = d.buffer.Clone()
	} else if start < otherStart+uintptr(len(other.host)) && otherStart < start+uintptr(len(d.host)) {
		d.host = append([]byte(nil), d.host...)
	}
	return d
}
