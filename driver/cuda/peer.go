package cuda

import (
	"errors"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

// CopyPeer implements driver.PeerCopier.
func (m *memory) CopyPeer(offset int, src driver.Memory, srcOffset, size int) (bool, error) {
	from, ok := src.(*memory)
	if !ok {
		return false, nil
	}
	if can, err := cu.DeviceCanAccessPeer(m.device.id, from.device.id); !can {
		return false, err
	}
	return true, m.copyPeer(offset, from, srcOffset, size)
}

func (m *memory) copyPeer(offset int, src *memory, srcOffset, size int) error {
	return m.device.do(func() error {
		if err := m.device.reach(src); err != nil {
			return err
		}
		if err := cu.MemcpyPeer(m.at(offset), m.device.context, src.at(srcOffset), src.device.context, size); err != nil {
			return err
		}
		return cu.CtxSynchronize()
	})
}

// reach lets d read a peer's memory. Memory that was mapped needs that granted slab by slab.
func (d *device) reach(m *memory) error {
	if m.block != nil && m.device.SlabOf(m.block).Handle != 0 {
		slab, reader := m.device.SlabOf(m.block), cu.MemLocation{Type: cu.MemLocationTypeDevice, ID: int32(d.id)}
		return cu.MemSetAccess(cu.DevicePtr(slab.Base), slab.Size, &cu.MemAccessDesc{Location: reader, Flags: cu.MemAccessFlagsProtReadwrite})
	}
	if err := cu.CtxEnablePeerAccess(m.device.context, 0); !errors.Is(err, cu.ErrorPeerAccessAlreadyEnabled) {
		return err
	}
	return nil
}
