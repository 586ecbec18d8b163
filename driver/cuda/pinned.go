package cuda

import (
	"slices"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// A span is pinned memory. It holds no pointer, so that the collector can find that memory unused.
type span struct{ start, end cu.DevicePtr }

func (s span) asRange() cu.Range { return cu.Range{Start: s.start, Size: int(s.end - s.start)} }

func spanOf(host []byte) span {
	return span{cu.HostPtr(host), cu.HostPtr(host) + cu.DevicePtr(len(host))}
}

func (d *device) Pin(host []byte) (unpin func() error, err error) {
	if err := d.do(func() error { return cu.MemHostRegister(spanOf(host).asRange(), cu.MemhostregisterPortable) }); err != nil {
		return nil, err
	}
	pinned := spanOf(host)
	d.pinned = append(d.pinned, pinned)
	return func() error {
		d.pinned = slices.DeleteFunc(d.pinned, func(other span) bool { return other == pinned })
		return d.do(func() error { return cu.MemHostUnregister(pinned.asRange()) })
	}, nil
}

func (d *device) Pinned(host []byte) bool {
	part := spanOf(host)
	return slices.ContainsFunc(d.pinned, func(whole span) bool { return whole.start <= part.start && part.end <= whole.end })
}
