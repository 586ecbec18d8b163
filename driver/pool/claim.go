package pool

import (
	"errors"
	"fmt"

	"github.com/gpush/gpush/driver"
)

// An imported slab is one of an earlier process, which had it at these addresses.
type imported struct {
	was  driver.Extent
	slab *Slab
}

// Claim takes over a block of size bytes from an earlier process. The rest of its slab is not used until Unseal.
func (p *Pool) Claim(at driver.Location, size int) (*Block, error) {
	if room := at.Size - at.Total(); size > room {
		return nil, fmt.Errorf("its memory has %d bytes, not %d", room, size)
	}
	from, err := p.importSlab(at.Extent)
	if err != nil {
		return nil, err
	}
	part := driver.Extent{Base: from.slab.Base + (at.Base - from.was.Base), Size: at.Size}
	hole, ok := p.holes.atOrBefore(part.Base)
	if !ok || !hole.Contains(part) {
		return nil, fmt.Errorf("its memory, at %#x, is another buffer's", at.Base)
	}
	return p.take(hole, part, at.Margins), nil
}

// importSlab returns the slab in which a block was.
func (p *Pool) importSlab(block driver.Extent) (imported, error) {
	for _, from := range p.imported {
		if from.was.Contains(block) {
			return from, nil
		}
	}
	// A process that died while splitting a slab has left both the whole and its pieces.
	var was driver.Extent
	for _, kept := range p.keeper.Inherited() {
		if kept.Contains(block) && kept.Size > was.Size {
			was = kept
		}
	}
	if was.Size == 0 {
		return imported{}, errors.New("its memory is gone")
	}
	at := was
	if !p.source.Region().Contains(was) {
		at = p.vacancy(was.Size)
	}
	file := p.keeper.Inherit(was)
	defer file.Close()
	s, err := p.source.Import(at, file)
	if err != nil {
		p.keeper.Drop(was)
		return imported{}, err
	}
	s.kept, s.sealed, s.reach = true, true, s.End()
	if s.Extent != was {
		p.keeper.Drop(was)
		s.kept = p.keeper.Keep(s.Extent, file)
	}
	p.add(s)
	p.holes.add(s.Extent, false)
	p.imported = append(p.imported, imported{was, s})
	return imported{was, s}, nil
}

// Unseal ends the claiming.
func (p *Pool) Unseal() {
	for _, from := range p.imported {
		s := from.slab
		for _, hole := range p.holes.in(s.Extent) {
			p.holes.add(hole, true)
		}
		if s.sealed = false; s.live == 0 {
			p.idle = append(p.idle, s)
		}
	}
	p.imported = nil
}
