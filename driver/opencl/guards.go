package opencl

import (
	"bytes"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/opencl/cl"
)

// Margins implements driver.Margined.
func (m *memory) Margins() driver.Margins { return m.margins }

// inHostMemory returns a guard's margins with their offsets, if the host can reach them.
func inHostMemory(g driver.Guard) (margins map[int][]byte, ok bool) {
	b := g.Memory.(*memory).block
	if b == nil {
		return nil, false
	}
	return map[int][]byte{-b.Before: b.Bytes(-b.Before, b.Before), g.Bytes: b.Bytes(g.Bytes, b.After)}, true
}

// Arm implements driver.Guardian.
func (d *device) Arm(g driver.Guard, _ driver.Stream) error {
	if margins, ok := inHostMemory(g); ok {
		for offset, margin := range margins {
			for filled := copy(margin, g.Expected(offset, 8)); filled < len(margin); {
				filled += copy(margin[filled:], margin[:filled])
			}
		}
		return nil
	}
	m := g.Memory.(*memory)
	fill := func(offset, size, width int) error {
		return cl.Untracked(cl.EnqueueFillBuffer(d.queue, m.whole, patternOf(g.Expected(offset, width)), m.margins.Before+offset, size))
	}
	// A fill must start at a multiple of its pattern's size.
	offset := g.Bytes
	for width := 1; width < 8; width *= 2 {
		if offset&width != 0 {
			if err := fill(offset, width, width); err != nil {
				return err
			}
			offset += width
		}
	}
	if err := fill(offset, g.Bytes+m.margins.After-offset, 8); err != nil {
		return err
	}
	return fill(-m.margins.Before, m.margins.Before, 8)
}

func patternOf(b []byte) any {
	switch len(b) {
	case 1:
		return b[0]
	case 2:
		return [2]byte(b)
	case 4:
		return [4]byte(b)
	}
	return [8]byte(b)
}

// Intact implements driver.Guardian. It can tell only in the host's memory.
func (*device) Intact(guards []driver.Guard) (bool, error) {
	for _, g := range guards {
		margins, ok := inHostMemory(g)
		if !ok {
			return false, nil
		}
		for offset, margin := range margins {
			repeats := bytes.Equal(margin[8:], margin[:len(margin)-8])
			if !repeats || !bytes.Equal(margin[:8], g.Expected(offset, 8)) {
				return false, nil
			}
		}
	}
	return true, nil
}
