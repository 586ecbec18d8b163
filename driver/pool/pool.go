// Package pool carves allocations out of large slabs, which can outlive their process.
//
// A driver takes a fraction of a millisecond for each slab, and one that is kept
// for the next process costs a file descriptor, so buffers share them.
package pool

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gpush/gpush/driver"
)

const (
	alignment = 256       // of every block, as cuMemAlloc gives
	minSlab   = 16 << 20  // unless memory is short
	maxSlab   = 256 << 20 // unless one block needs more
	maxIdle   = 256 << 20 // of empty slabs, kept for reuse
)

// A Source gets slabs from a driver or the system.
type Source interface {
	Granularity() int
	// Create returns a slab, and if it is asked to and can, a file that stands for it.
	// If memory has run out, its error wraps driver.ErrOutOfMemory.
	Create(size int, export bool) (*Slab, *os.File, error)
	Import(file *os.File, size int) (*Slab, error)
	Destroy(*Slab) error
}

// A Slab is a stretch of addresses.
type Slab struct {
	Base   uintptr
	Size   int
	Handle uint64 // the source's own

	id     uint64 // with the keeper, or 0
	free   []span // in order, none adjacent
	sealed bool   // its blocks are still being claimed
	used   int    // no block has reached past this
}

type span struct{ offset, size int }

// A Block is one allocation.
type Block struct {
	slab *Slab
	span
	// Fresh says that no earlier block had this memory.
	Fresh bool
}

// Address is where b starts.
func (b *Block) Address() uintptr { return b.slab.Base + uintptr(b.offset) }

// Slab is where b lies.
func (b *Block) Slab() *Slab { return b.slab }

// Size is at least what was asked for.
func (b *Block) Size() int { return b.size }

// Location implements driver.Located.
func (b *Block) Location() (driver.Location, bool) {
	return driver.Location{Slab: b.slab.id, SlabSize: b.slab.Size, Offset: b.offset, Size: b.size}, b.slab.id != 0
}

// A Pool allocates from a Source. It reuses memory at once, so the first write to a block must wait for all earlier work.
type Pool struct {
	source Source
	keeper driver.Keeper
	slabs  []*Slab
	total  int
}

// New returns an empty pool.
func New(source Source) *Pool { return &Pool{source: source} }

// SetKeeper has keeper hold each slab that is made from now on.
func (p *Pool) SetKeeper(keeper driver.Keeper) { p.keeper = keeper }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (s *Slab) isEmpty() bool { return !s.sealed && len(s.free) == 1 && s.free[0].size == s.Size }

// Alloc returns a block of at least size bytes.
func (p *Pool) Alloc(size int) (*Block, error) {
	size = roundUp(max(size, 1), alignment)
	var best *Slab
	at := 0
	for _, s := range p.slabs {
		for i, free := range s.free {
			if !s.sealed && free.size >= size && (best == nil || free.size < best.free[at].size) {
				best, at = s, i
			}
		}
	}
	if best == nil {
		var err error
		if best, err = p.grow(size); err != nil {
			return nil, err
		}
	}
	return best.take(at, span{best.free[at].offset, size}), nil
}

// take makes a block of a part of the free span at index i.
func (s *Slab) take(i int, part span) *Block {
	whole, end := s.free[i], part.offset+part.size
	rest := []span{{whole.offset, part.offset - whole.offset}, {end, whole.offset + whole.size - end}}
	s.free = slices.Replace(s.free, i, i+1, slices.DeleteFunc(rest, func(s span) bool { return s.size == 0 })...)
	b := &Block{s, part, part.offset >= s.used}
	s.used = max(s.used, end)
	return b
}

// grow adds a slab. They get larger as the pool does, and when memory is short, only as large as is needed.
func (p *Pool) grow(size int) (*Slab, error) {
	unit, export := p.source.Granularity(), p.keeper != nil
	s, file, err := p.source.Create(roundUp(max(size, min(max(p.total/2, minSlab), maxSlab)), unit), export)
	if errors.Is(err, driver.ErrOutOfMemory) {
		if err = p.trim(0); err == nil {
			s, file, err = p.source.Create(roundUp(size, unit), export)
		}
	}
	if err != nil {
		return nil, err
	}
	if file != nil {
		s.id = p.keeper.Keep(file)
		err = file.Close()
	}
	p.add(s)
	return s, err
}

func (p *Pool) add(s *Slab) {
	s.free = []span{{0, s.Size}}
	p.slabs, p.total = append(p.slabs, s), p.total+s.Size
}

// Free gives a block back.
func (p *Pool) Free(b *Block) error {
	s, freed := b.slab, b.span
	i, _ := slices.BinarySearchFunc(s.free, freed.offset, func(free span, offset int) int { return free.offset - offset })
	if i < len(s.free) && freed.offset+freed.size == s.free[i].offset {
		freed.size += s.free[i].size
		s.free = slices.Delete(s.free, i, i+1)
	}
	if i > 0 && s.free[i-1].offset+s.free[i-1].size == freed.offset {
		s.free[i-1].size += freed.size
	} else {
		s.free = slices.Insert(s.free, i, freed)
	}
	if s.isEmpty() {
		return p.trim(maxIdle)
	}
	return nil
}

// trim gives empty slabs back, but for keep bytes of them.
func (p *Pool) trim(keep int) (err error) {
	p.slabs = slices.DeleteFunc(p.slabs, func(s *Slab) bool {
		if !s.isEmpty() {
			return false
		} else if s.Size <= keep {
			keep -= s.Size
			return false
		}
		if err, p.total = errors.Join(err, p.source.Destroy(s)), p.total-s.Size; s.id != 0 {
			p.keeper.Drop(s.id)
		}
		return true
	})
	return err
}

// Claim takes over a block of an earlier process. The rest of its slab is not used until Unseal.
func (p *Pool) Claim(at driver.Location) (*Block, error) {
	i := slices.IndexFunc(p.slabs, func(s *Slab) bool { return s.id == at.Slab })
	if i < 0 {
		file := p.keeper.Inherit(at.Slab)
		if file == nil {
			return nil, errors.New("its memory is gone")
		}
		s, err := p.source.Import(file, at.SlabSize)
		if err = errors.Join(err, file.Close()); err != nil {
			p.keeper.Drop(at.Slab)
			return nil, err
		}
		i, s.id, s.sealed, s.used = len(p.slabs), at.Slab, true, s.Size
		p.add(s)
	}
	s := p.slabs[i]
	i = slices.IndexFunc(s.free, func(free span) bool { return free.offset <= at.Offset && at.Offset+at.Size <= free.offset+free.size })
	if i < 0 {
		return nil, fmt.Errorf("its memory, at %d, is another buffer's", at.Offset)
	}
	return s.take(i, span{at.Offset, at.Size}), nil
}

// Unseal ends the claiming.
func (p *Pool) Unseal() {
	for _, s := range p.slabs {
		s.sealed = false
	}
}
