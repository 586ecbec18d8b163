package pool

import (
	"errors"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpush/gpush/driver"
)

// A limited source has so much memory, and no real addresses.
type limited struct{ free, next int }

func (*limited) Granularity() int                    { return 2 << 20 }
func (*limited) Import(*os.File, int) (*Slab, error) { return nil, errors.ErrUnsupported }
func (l *limited) Destroy(s *Slab) error             { l.free += s.Size; return nil }

func (l *limited) Create(size int, _ bool) (*Slab, *os.File, error) {
	if size > l.free {
		return nil, nil, driver.ErrOutOfMemory
	}
	l.free, l.next = l.free-size, l.next+size
	return &Slab{Base: uintptr(l.next - size), Size: size}, nil, nil
}

func TestBlocksNeverOverlapAndAllComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const total = 1 << 30
		p := New(&limited{free: total})
		var live []*Block
		free := func(i int) {
			if err := p.Free(live[i]); err != nil {
				t.Fatal(err)
			}
			live = slices.Delete(live, i, i+1)
		}
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, total/4), 0, 100).Draw(t, "sizes") {
			if len(live) > 0 && rapid.Bool().Draw(t, "free one") {
				free(size % len(live))
			}
			b, err := p.Alloc(size)
			if errors.Is(err, driver.ErrOutOfMemory) {
				continue
			}
			overlaps := func(o *Block) bool {
				return b.Address() < o.Address()+uintptr(o.size) && o.Address() < b.Address()+uintptr(b.size)
			}
			if err != nil || b.size < size || b.Address()%alignment != 0 || slices.ContainsFunc(live, overlaps) {
				t.Fatalf("%+v, %v", b, err)
			}
			live = append(live, b)
		}
		for len(live) > 0 {
			free(0)
		}
		if _, err := p.Alloc(total); err != nil {
			t.Fatal(err)
		}
	})
}
