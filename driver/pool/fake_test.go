package pool

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

const (
	mib  = 1 << 20
	unit = 2 * mib
)

// A card has so much memory, which outlives a process while the front end holds a file for it. It has no real addresses.
// Of the contents it keeps only the bytes that tests have written.
type card struct {
	size, free int
	kept       map[driver.Extent]*physical // by the front end
	exported   *physical                   // what the latest file stands for
}

type physical struct {
	size, users int
	bytes       map[int]byte
}

func newCard(size int) *card {
	return &card{size: size, free: size, kept: map[driver.Extent]*physical{}}
}

func (c *card) release(m *physical) {
	if m.users--; m.users == 0 {
		c.free += m.size
	}
}

// file returns a token for m, which is good until the next one is made.
func (c *card) file(m *physical) *os.File {
	c.exported = m
	file, err := os.Open(os.DevNull)
	if err != nil {
		panic(err)
	}
	return file
}

// A process is a Source and a Keeper on a card. It panics where a driver would fault.
type process struct {
	*card
	region    driver.Extent
	mapped    map[*Slab]*physical
	inherited map[driver.Extent]bool
	steps     int // calls until it dies, or 0
}

type death struct{}

func (c *card) start(regionBase uintptr) (*process, *Pool) {
	p := &process{card: c, region: driver.Extent{Base: regionBase, Size: regionSize}, mapped: map[*Slab]*physical{}, inherited: map[driver.Extent]bool{}}
	for at := range c.kept {
		p.inherited[at] = true
	}
	pool := New(p, c.size).WithMargins()
	pool.SetKeeper(p)
	return p, pool
}

func (p *process) step() {
	if p.steps--; p.steps == 0 {
		panic(death{})
	}
}

func (p *process) exit() {
	for _, m := range p.mapped {
		p.release(m)
	}
}

func (p *process) dropUnclaimed() {
	for at := range p.inherited {
		p.Drop(at)
	}
	clear(p.inherited)
}

func (*process) Granularity() int        { return unit }
func (p *process) Region() driver.Extent { return p.region }

func (p *process) place(s *Slab, m *physical) *Slab {
	for other := range p.mapped {
		if other != s && other.Base < s.End() && s.Base < other.End() {
			panic(fmt.Sprintf("%x is mapped over %x", s.Extent, other.Extent))
		}
	}
	if !p.region.Contains(s.Extent) || s.Base%unit != 0 || s.Size%unit != 0 || s.Size != m.size {
		panic(fmt.Sprintf("%x cannot be mapped", s.Extent))
	}
	p.mapped[s] = m
	return s
}

func (p *process) Create(at driver.Extent, _ bool) (*Slab, *os.File, error) {
	if p.step(); at.Size > p.free {
		return nil, nil, driver.ErrOutOfMemory
	}
	p.free -= at.Size
	m := &physical{size: at.Size, users: 1, bytes: map[int]byte{}}
	return p.place(&Slab{Extent: at}, m), p.file(m), nil
}

func (p *process) Import(at driver.Extent, _ *os.File) (*Slab, error) {
	p.exported.users++
	return p.place(&Slab{Extent: at}, p.exported), nil
}

func (p *process) Destroy(s *Slab) error {
	p.step()
	p.release(p.mapped[s])
	delete(p.mapped, s)
	return nil
}

func (p *process) Remap(s *Slab, base uintptr) error {
	p.step()
	s.Base = base
	p.place(s, p.mapped[s])
	return nil
}

// at returns the bytes of the memory that has an address, and the address's place among them.
func (p *process) at(address uintptr) (bytes map[int]byte, offset int) {
	for s, m := range p.mapped {
		if s.Contains(driver.Extent{Base: address, Size: 1}) {
			return m.bytes, int(address - s.Base)
		}
	}
	panic(fmt.Sprintf("%#x is not mapped", address))
}

// Copy stores bytes in the host's memory as a count, and then each offset and value.
func (p *process) Copy(dst, src uintptr, size int) error {
	p.step()
	isHost := func(address uintptr) bool { return !p.region.Contains(driver.Extent{Base: address}) }
	var list []int
	if isHost(src) {
		words := (*[unit / 8]int)(dl.Pointer(src))
		list = words[1 : 1+words[0]]
	} else {
		bytes, start := p.at(src)
		for offset, value := range bytes {
			if start <= offset && offset < start+size {
				list = append(list, offset-start, int(value))
			}
		}
	}
	if isHost(dst) {
		copy((*[unit / 8]int)(dl.Pointer(dst))[:], append([]int{len(list)}, list...))
		return nil
	}
	bytes, start := p.at(dst)
	for pair := range slices.Chunk(list, 2) {
		bytes[start+pair[0]] = byte(pair[1])
	}
	return nil
}

func (p *process) Keep(at driver.Extent, _ *os.File) bool {
	if p.step(); p.kept[at] != nil {
		panic(fmt.Sprintf("%x is kept twice", at))
	}
	p.kept[at] = p.exported
	p.exported.users++
	return true
}

func (p *process) Drop(at driver.Extent) {
	p.step()
	p.release(p.kept[at])
	delete(p.kept, at)
}

func (p *process) Inherited() []driver.Extent { return slices.Collect(maps.Keys(p.inherited)) }

func (p *process) Inherit(at driver.Extent) *os.File {
	delete(p.inherited, at)
	return p.file(p.kept[at])
}
