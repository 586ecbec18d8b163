package opencl

import (
	"errors"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/internal/need"
)

// PoCL works in the host's memory, so it is made to do here as a GPU does.
func TestGuardsInTheDevicesMemory(t *testing.T) {
	opened, err := Backend{}.Open(0, driver.Host{})
	need.Tool(t, "OpenCL", err)
	d := opened.(*device)
	d.onHost = false
	for _, size := range []int{0, 1, 6, 4096, 1<<20 + 3} {
		m, err := d.Alloc(size)
		if err != nil {
			t.Fatal(err)
		}
		g := driver.Guard{Memory: m.(driver.Margined), Bytes: size, Pattern: 0x8877665544332211}
		last := g.Memory.Margins().After
		for offset, want := range map[int]driver.Damage{-1: {Before: 1}, -300: {Before: 300}, size: {After: 1}, size + last - 1: {After: last, Beyond: true}} {
			err := errors.Join(d.Arm(g, nil), m.Zero())
			wasIntact, failure := d.Intact([]driver.Guard{g})
			err = errors.Join(err, failure, m.Write(offset, []byte{0}))
			isIntact, failure := d.Intact([]driver.Guard{g})
			got, unread := g.Inspect()
			if err = errors.Join(err, failure, unread); err != nil || !wasIntact || isIntact || got != want {
				t.Errorf("byte %d of %d: intact %v and then %v, with %+v: %v", offset, size, wasIntact, isIntact, got, err)
			}
		}
		if err := m.Free(); err != nil {
			t.Error(err)
		}
	}
}
