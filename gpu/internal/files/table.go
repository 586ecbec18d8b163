package files

import (
	"io"
	"unsafe"

	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/internal/table"
)

func (t transfer) readTable(file *io.SectionReader, elem *buffer.Element, isTabbed bool, column []string) (*buffer.Array, error) {
	parts, shape, err := table.Read(device.Active().Interruption(), file, isTabbed, elem, column)
	if err != nil {
		return nil, err
	}
	return buffer.Create(t.op, elem.Host, shape, func(a *buffer.Array) {
		at := 0
		for _, part := range parts {
			if n := len(part) / elem.Size; n > 0 {
				a.View(at, at+n).WriteLocked(t.op, unsafe.Pointer(&part[0]))
				at += n
			}
		}
	}), nil
}
