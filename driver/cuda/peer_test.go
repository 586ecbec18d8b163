package cuda

import (
	"bytes"
	"errors"
	"testing"

	"github.com/gpush/gpush/driver"
)

// With one GPU, both ends are that one: the calls are the same, but no link is crossed.
func TestCopyFromAPeer(t *testing.T) {
	all, err := devices()
	if err != nil {
		t.Skip("needs an NVIDIA GPU:", err)
	}
	var ends [2]*memory
	for i, index := range []int{0, len(all) - 1} {
		d, err := Backend{}.Open(index, driver.Host{})
		if err != nil {
			t.Fatal(err)
		}
		m, err := d.Alloc(8)
		if err != nil {
			t.Fatal(err)
		}
		ends[i] = m.(*memory)
	}
	got := make([]byte, 4)
	err = errors.Join(ends[0].Write(0, []byte{1, 2, 3, 4}), ends[0].device.Sync(), ends[1].Zero(), ends[1].copyPeer(1, ends[0], 2, 2), ends[1].Read(0, got))
	if err != nil || !bytes.Equal(got, []byte{0, 3, 4, 0}) {
		t.Error(got, err)
	}
}
