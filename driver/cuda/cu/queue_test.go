package cu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// A fakeSender notes the launches that a device would run.
type fakeSender struct {
	ran                  []string
	singles, sets, marks int
	chains, made         int
	refused              Function
}

var errRefused = errors.New("refused")

func spell(s *slot) string {
	grid, block, sharedBytes := s.sizes()
	var args []uint64
	for _, start := range s.starts[:s.count] {
		args = append(args, s.words[start])
	}
	return fmt.Sprint(s.function(), grid, block, sharedBytes, args)
}

func (f *fakeSender) launch(s *slot) error {
	if s.function() == f.refused {
		return errRefused
	}
	f.ran, f.singles = append(f.ran, fmt.Sprint(s.stream(), " ", spell(s))), f.singles+1
	return nil
}

func (f *fakeSender) pace(int, Stream) error { f.marks++; return nil }

type fakeChain struct {
	*fakeSender
	nodes []string
}

func (f *fakeSender) newChain(launches []*slot) (chain, error) {
	c := &fakeChain{fakeSender: f}
	for _, s := range launches {
		if s.function() == f.refused {
			return nil, errRefused
		}
		c.nodes = append(c.nodes, spell(s))
	}
	f.chains, f.made = f.chains+1, f.made+1
	return c, nil
}

func (c *fakeChain) set(node int, s *slot) error { c.nodes[node] = spell(s); c.sets++; return nil }
func (c *fakeChain) destroy()                    { c.nodes = nil; c.chains-- }

func (c *fakeChain) launch(s Stream) error {
	for _, node := range c.nodes {
		c.ran = append(c.ran, fmt.Sprint(s, " ", node))
	}
	return nil
}

// A loop gives a queue launches, and notes what the device should run.
type loop struct {
	*Queue
	fake *fakeSender
	want []string
}

func newLoop() *loop {
	fake := &fakeSender{}
	return &loop{Queue: &Queue{bind: func() error { return nil }, batcher: batcher{sender: fake}}, fake: fake}
}

func (l *loop) give(f Function, s Stream, blocks int, scalar uint32) {
	grid, block := [3]int{blocks, 1, 1}, [3]int{32, 2, 1}
	l.enqueue(f, grid, block, 16, s, [][]byte{binary.LittleEndian.AppendUint64(nil, 1<<40), binary.LittleEndian.AppendUint32(nil, scalar)})
	l.want = append(l.want, fmt.Sprint(s, " ", fmt.Sprint(f, grid, block, 16, []uint64{1 << 40, uint64(scalar)})))
}

// pileUp has work give its launches before the queue's thread looks at them.
func (l *loop) pileUp(work func()) {
	for !l.running.CompareAndSwap(false, true) {
	}
	work()
	go l.serve()
	l.catchUp()
}

func TestBatchesRunWhatWasGivenInOrder(t *testing.T) {
	for seed := range uint64(20) {
		r, l := rand.New(rand.NewPCG(seed, 0)), newLoop()
		period, streams := 1+r.IntN(9), 1+r.IntN(2)
		some := func() {
			stream, isRegular := Stream(r.IntN(streams)), r.IntN(4) > 0
			for i := range 1 + r.IntN(200) {
				f := Function(1 + i%period)
				if !isRegular {
					f, stream = Function(1+r.IntN(3)), stream^Stream(r.IntN(20)/19)
				}
				l.give(f, stream, 1+r.IntN(50)/49, uint32(r.IntN(3)))
			}
		}
		for range 60 {
			switch r.IntN(30) {
			case 0:
				l.Forget()
			case 1, 2, 3, 4, 5, 6:
				some() // while the thread runs
				l.catchUp()
			default:
				l.pileUp(some)
			}
		}
		if l.Forget(); !slices.Equal(l.fake.ran, l.want) || l.fake.made == 0 || l.fake.chains != 0 || l.Err() != nil {
			t.Fatalf("seed %d: %d of %d launches ran; %d of %d graphs are left", seed, len(l.fake.ran), len(l.want), l.fake.chains, l.fake.made)
		}
	}
}

func TestASteadyLoopGoesInGraphs(t *testing.T) {
	l := newLoop()
	const rounds, each = 100, 192
	for round := range rounds {
		l.pileUp(func() {
			for i := range each {
				changes := map[bool]int{true: round*each + i}[i%3 == 0]
				l.give(Function(1+i%3), 0, 1, uint32(changes))
			}
		})
	}
	f, all := l.fake, rounds*each
	if !slices.Equal(f.ran, l.want) || f.singles > all/40 || f.sets > all/3 || f.made != 3*graphsInTurn || f.marks != (all-f.singles)/markSpacing {
		t.Errorf("of %d launches %d went singly; %d nodes were set, in %d graphs, with %d marks", all, f.singles, f.sets, f.made, f.marks)
	}
}

func TestLaunchesThatNeverRepeatMakeNoGraphs(t *testing.T) {
	r, l := rand.New(rand.NewPCG(1, 0)), newLoop()
	for range 200 {
		l.pileUp(func() {
			for range 192 {
				l.give(Function(1+r.IntN(100)), 0, 1, 0)
			}
		})
	}
	if l.fake.made > 0 || len(l.batcher.patterns) > maxPatterns {
		t.Errorf("%d graphs for %d patterns", l.fake.made, len(l.batcher.patterns))
	}
}

func TestARefusedLaunchEndsItsBatchWhereItStands(t *testing.T) {
	l := newLoop()
	l.fake.refused = 2
	for range 10 { // the first few go singly in any case
		l.want, l.fake.ran = nil, nil
		l.pileUp(func() {
			for i := range 40 {
				l.give(Function(1+i/20%2), 0, 1, uint32(i))
			}
		})
		if err := l.Err(); !errors.Is(err, errRefused) || l.Err() != nil || !slices.Equal(l.fake.ran, l.want[:20]) {
			t.Fatalf("%d launches ran: %v", len(l.fake.ran), err)
		}
	}
}
