// Package exif finds which way up a JPEG is, and turns its pixels upright.
package exif

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"image"
	"image/draw"
	"io"
)

// An Orientation is the value of the Orientation tag, from 1 to 8.
type Orientation int

// Upright is the orientation of pixels that are stored as they are to be seen.
const Upright Orientation = 1

// Read returns the orientation of a JPEG. As in a browser, a file whose EXIF data is missing or damaged is upright.
func Read(jpeg io.Reader) Orientation {
	const startOfImage, startOfScan, app1 = 0xd8, 0xda, 0xe1
	r := bufio.NewReader(jpeg)
	for {
		marker, err := nextMarker(r)
		if err != nil || marker == startOfScan {
			return Upright
		}
		if marker == startOfImage {
			continue // it has no content
		}
		var length uint16 // which counts its own two bytes
		if err := binary.Read(r, binary.BigEndian, &length); err != nil || length < 2 {
			return Upright
		}
		content := make([]byte, length-2)
		if _, err := io.ReadFull(r, content); err != nil {
			return Upright
		}
		if tiff, isEXIF := bytes.CutPrefix(content, []byte("Exif\x00\x00")); marker == app1 && isEXIF {
			return inTIFF(tiff)
		}
	}
}

// nextMarker skips padding, as decoders do.
func nextMarker(r io.ByteReader) (byte, error) {
	for previous := byte(0); ; {
		b, err := r.ReadByte()
		if err != nil || previous == 0xff && b != 0xff && b != 0 {
			return b, err
		}
		previous = b
	}
}

// inTIFF looks only in the first directory, because the second describes the thumbnail.
func inTIFF(tiff []byte) Orientation {
	const headerSize, entrySize, orientationTag, typeShort, typeLong = 8, 12, 0x112, 3, 4
	var order binary.ByteOrder
	switch {
	case len(tiff) < headerSize:
		return Upright
	case string(tiff[:4]) == "II*\x00":
		order = binary.LittleEndian
	case string(tiff[:4]) == "MM\x00*":
		order = binary.BigEndian
	default:
		return Upright
	}
	start := int(order.Uint32(tiff[4:]))
	if start+2 > len(tiff) {
		return Upright
	}
	count, entries := int(order.Uint16(tiff[start:])), tiff[start+2:]
	for i := range min(count, len(entries)/entrySize) {
		entry := entries[i*entrySize:]
		if order.Uint16(entry) != orientationTag {
			continue
		}
		var value Orientation
		switch order.Uint16(entry[2:]) {
		case typeShort:
			value = Orientation(order.Uint16(entry[8:]))
		case typeLong:
			value = Orientation(order.Uint32(entry[8:]))
		}
		if 1 <= value && value <= 8 {
			return value
		}
	}
	return Upright
}

// Apply returns a decoded JPEG as it is to be seen.
func (o Orientation) Apply(stored image.Image) image.Image {
	if o == Upright {
		return stored
	}
	bounds := stored.Bounds()
	upright := image.Rect(0, 0, bounds.Dx(), bounds.Dy())
	if o.transposes() {
		upright = image.Rect(0, 0, bounds.Dy(), bounds.Dx())
	}
	if grey, ok := stored.(*image.Gray); ok {
		turned := image.NewGray(upright)
		o.place(turned.Pix, upright, 1, func(y int) []byte { return grey.Pix[y*grey.Stride:][:bounds.Dx()] })
		return turned
	}
	turned, line := image.NewRGBA(upright), image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	o.place(turned.Pix, upright, 4, func(y int) []byte {
		draw.Draw(line, line.Rect, stored, image.Pt(0, y), draw.Src)
		return line.Pix
	})
	return turned
}

// transposes reports whether a stored row is a column of the upright picture.
func (o Orientation) transposes() bool { return o >= 5 }

// place copies each stored row to where it belongs among the upright pixels, which have size bytes each.
func (o Orientation) place(pixels []byte, upright image.Rectangle, size int, storedRow func(y int) []byte) {
	// The first stored pixel goes in a corner, and the others follow across and down from there.
	corner, across, down := 0, size, upright.Dx()*size
	if startsRight := o == 2 || o == 3 || o == 6 || o == 7; startsRight {
		corner, across = corner+(upright.Dx()-1)*across, -across
	}
	if startsBelow := o == 3 || o == 4 || o == 7 || o == 8; startsBelow {
		corner, down = corner+(upright.Dy()-1)*down, -down
	}
	rows, pixelStep, rowStep := upright.Dy(), across, down
	if o.transposes() {
		rows, pixelStep, rowStep = upright.Dx(), down, across
	}
	for y := range rows {
		at := corner + y*rowStep
		for row := storedRow(y); len(row) > 0; row = row[size:] {
			copy(pixels[at:], row[:size])
			at += pixelStep
		}
	}
}
