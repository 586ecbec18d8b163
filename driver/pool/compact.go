package pool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpush/gpush/driver"
)

// A driver takes a slab back only whole, so one small block can hold a large slab. To win back the rest, the slab is split:
// each stretch that has blocks is copied to a slab of its own, a piece, which is then mapped at the addresses that the stretch had.

// A Remapper is a Source that can move a slab to other addresses in its region.
type Remapper interface {
	// Remap moves s to base, where there is no slab.
	Remap(s *Slab, base uintptr) error
	// Copy waits for all work, and then for the copy. Either address may be the host's.
	Copy(dst, src uintptr, size int) error
}

// A split is the plan for one slab.
type split struct {
	slab   *Slab
	pieces []driver.Extent
	gain   int
}

// Compact implements driver.Compactor. It splits the slabs that give the most memory for the fewest descriptors.
func (p *Pool) Compact(size int) error {
	remapper, ok := p.source.(Remapper)
	if !ok {
		return nil
	}
	live := 0
	for _, s := range p.slabs {
		live += s.live
	}
	if size > p.capacity-live {
		return nil
	}
	if err := p.trim(0); err != nil {
		return err
	}
	wanted := size + maxSlab // the driver needs some too, for code and for threads' stacks
	for _, plan := range p.planSplits() {
		if wanted <= 0 {
			break
		} else if plan.slab.kept && len(plan.pieces) > 1 && len(p.slabs)+len(plan.pieces) > maxKeptSlabs() {
			continue
		}
		if err := p.split(remapper, plan); err != nil {
			return err
		}
		wanted -= plan.gain
	}
	return nil
}

// maxKeptSlabs leaves descriptors for everything else, and for the copies that starting a process makes.
func maxKeptSlabs() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		limit.Cur = 1024
	}
	return int(min(limit.Cur, 8192)) * 5 / 8
}

func (p *Pool) planSplits() (plans []split) {
	for _, s := range p.slabs {
		plan, start := split{slab: s}, s.Base
		addPiece := func(end uintptr) {
			if end > start {
				plan.pieces = append(plan.pieces, between(start, end))
			}
		}
		for _, hole := range p.holes.in(s.Extent) {
			if free := p.wholeUnits(hole); free.Size > 0 {
				addPiece(free.Base)
				plan.gain, start = plan.gain+free.Size, free.End()
			}
		}
		if addPiece(s.End()); plan.gain > 0 && s.live > 0 && !s.sealed {
			plans = append(plans, plan)
		}
	}
	slices.SortStableFunc(plans, func(a, b split) int { return cmp.Compare(b.gain/len(b.pieces), a.gain/len(a.pieces)) })
	return plans
}

// A piece is the memory that takes the place of a part of a slab.
type piece struct {
	at   driver.Extent
	slab *Slab
}

func (p *Pool) split(r Remapper, plan split) error {
	holes := p.holes.in(plan.slab.Extent)
	pieces, err := p.copyBeside(r, plan)
	switch {
	case errors.Is(err, errNotKept):
		return nil
	case errors.Is(err, driver.ErrOutOfMemory):
		pieces, err = p.copyThroughHost(r, plan)
	case err == nil:
		err = p.destroy(plan.slab)
		for _, piece := range pieces {
			err = errors.Join(err, r.Remap(piece.slab, piece.at.Base))
		}
		err = asLost(err)
	}
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		s := piece.slab
		s.live, s.reach = s.Size, s.End()
		p.add(s)
		for _, hole := range holes {
			if start, end := max(hole.Base, s.Base), min(hole.End(), s.End()); start < end {
				p.holes.add(between(start, end), true)
				s.live -= int(end - start)
			}
		}
	}
	return nil
}

// asLost marks a failure that has left blocks without their memory.
func asLost(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w, as buffers could not be given new memory: %v", driver.ErrLost, err) //nolint:errorlint // it must not pass for ErrOutOfMemory
}

var errNotKept = errors.New("a piece would not outlive the process")

// copyBeside makes the pieces while the slab is still there, so that a crash at any moment loses nothing.
func (p *Pool) copyBeside(r Remapper, plan split) (pieces []piece, err error) {
	spare := p.vacancy(plan.slab.Size)
	for _, at := range plan.pieces {
		var s *Slab
		var file *os.File
		if s, file, err = p.source.Create(driver.Extent{Base: spare.Base + (at.Base - plan.slab.Base), Size: at.Size}, plan.slab.kept); err != nil {
			break
		}
		pieces = append(pieces, piece{at, s})
		err = r.Copy(s.Base, at.Base, at.Size)
		if file != nil {
			s.kept = err == nil && p.keeper.Keep(at, file)
			_ = file.Close() // nothing was written through it
		}
		if err == nil && s.kept != plan.slab.kept {
			err = errNotKept
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		return pieces, nil
	}
	for _, piece := range pieces {
		if err = errors.Join(err, p.source.Destroy(piece.slab)); piece.slab.kept {
			p.keeper.Drop(piece.at)
		}
	}
	return nil, err
}

// copyThroughHost is for a device that has no room for the pieces until the slab is gone.
func (p *Pool) copyThroughHost(r Remapper, plan split) (pieces []piece, err error) {
	host, _, err := Host{}.Create(driver.Extent{Size: plan.slab.Size}, false)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, Host{}.Destroy(host)) }()
	onHost := func(at driver.Extent) uintptr { return host.Base + (at.Base - plan.slab.Base) }
	for _, at := range plan.pieces {
		if err := r.Copy(onHost(at), at.Base, at.Size); err != nil {
			return nil, err
		}
	}
	if err := p.destroy(plan.slab); err != nil {
		return nil, asLost(err)
	}
	for _, at := range plan.pieces {
		s, file, err := p.createPatiently(at, plan.slab.kept)
		if err == nil {
			err = r.Copy(at.Base, onHost(at), at.Size)
		}
		if err != nil {
			return nil, asLost(err)
		}
		p.keep(s, file)
		pieces = append(pieces, piece{at, s})
	}
	return pieces, nil
}

// createPatiently waits for memory that has just been given back, in case another process got to it first.
func (p *Pool) createPatiently(at driver.Extent, export bool) (*Slab, *os.File, error) {
	for delay := time.Millisecond; ; delay *= 2 {
		s, file, err := p.source.Create(at, export)
		if !errors.Is(err, driver.ErrOutOfMemory) || delay > 4*time.Second {
			return s, file, err
		}
		time.Sleep(delay)
	}
}
