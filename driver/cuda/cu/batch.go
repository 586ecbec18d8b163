package cu

import "slices"

// The driver takes about 3 µs for a launch, but about 1 µs for each node of a graph, even if every node's arguments are set anew.
// So launches that have piled up in a Queue go as a graph: a chain of the same kernels in the same order.
//
// A pattern is such a sequence of kernels on one stream. A loop has only a few, one for each place in its body where a batch can start.
const (
	longBatch  = 32
	shortBatch = 8

	graphsInTurn = 4   // for a pattern, so that the one being changed is seldom still running
	graphCost    = 128 // how many single launches take as much longer as making a graph does
	maxPatterns  = 1024
	maxGraphs    = 256

	// The driver makes a caller wait once about a thousand launches are pending, and an interrupted cell waits for those.
	// It counts a graph as one, so here a mark follows so many batched launches, and no more marks are left pending than this.
	markSpacing  = 256
	pendingMarks = 3
)

// A sender makes the driver's calls for a Queue, on one thread at a time.
type sender interface {
	launch(s *slot) error
	newChain(launches []*slot) (chain, error)
	// pace waits for the mark of this number, if one has been set, and then sets it on a stream.
	pace(mark int, s Stream) error
}

// A chain is a graph whose kernels run one after another.
type chain interface {
	set(node int, s *slot) error
	launch(s Stream) error
	destroy()
}

type patternKey struct {
	stream    Stream
	functions [longBatch]Function // 0 after the last
}

type pattern struct {
	graphs  []*patternGraph
	turn    int
	uses    int  // launches since a graph was last made
	refused bool // by the driver
}

type patternGraph struct {
	chain
	settings [][]uint64 // of each node
}

// A batcher turns launches into graphs.
type batcher struct {
	sender
	patterns map[patternKey]*pattern
	graphs   int
	unmarked int // launches since the last mark
	marks    int
}

// send gives the driver launches for one stream as a graph. It reports false if they are to go singly,
// which is also how the one that is at fault is found, if the driver refuses the graph.
func (b *batcher) send(launches []*slot) bool {
	key := patternKey{stream: launches[0].stream()}
	for i, s := range launches {
		key.functions[i] = s.function()
	}
	p := b.patternOf(&key)
	if p.refused {
		return false
	}
	g, err := b.graphFor(p, launches)
	if g != nil && err == nil {
		err = g.launch(key.stream)
	}
	if p.refused = err != nil; g == nil || p.refused {
		return false
	}
	if b.unmarked += len(launches); b.unmarked >= markSpacing {
		_ = b.pace(b.marks%pendingMarks, key.stream) // it fails only on a lost context, which the next wait reports
		b.unmarked, b.marks = 0, b.marks+1
	}
	return true
}

func (b *batcher) patternOf(key *patternKey) *pattern {
	if p := b.patterns[*key]; p != nil {
		return p
	}
	if b.patterns == nil || len(b.patterns) >= maxPatterns || b.graphs >= maxGraphs {
		b.forget()
	}
	p := &pattern{}
	b.patterns[*key] = p
	return p
}

// graphFor returns a graph that is set to these launches, or nil if the pattern has not yet earned one.
func (b *batcher) graphFor(p *pattern, launches []*slot) (*patternGraph, error) {
	if len(p.graphs) < graphsInTurn {
		if p.uses += len(launches); p.uses > graphCost {
			return b.addGraph(p, launches)
		} else if len(p.graphs) == 0 {
			return nil, nil
		}
	}
	p.turn = (p.turn + 1) % len(p.graphs)
	g := p.graphs[p.turn]
	for node, s := range launches {
		if slices.Equal(g.settings[node], s.settings()) {
			continue
		} else if err := g.set(node, s); err != nil {
			return nil, err
		}
		g.settings[node] = append(g.settings[node][:0], s.settings()...)
	}
	return g, nil
}

func (b *batcher) addGraph(p *pattern, launches []*slot) (*patternGraph, error) {
	made, err := b.newChain(launches)
	if err != nil {
		return nil, err
	}
	g := &patternGraph{chain: made}
	for _, s := range launches {
		g.settings = append(g.settings, slices.Clone(s.settings()))
	}
	p.graphs, p.turn, p.uses = append(p.graphs, g), len(p.graphs), 0
	b.graphs++
	return g, nil
}

// forget destroys every graph. One that is running still finishes.
func (b *batcher) forget() {
	for _, p := range b.patterns {
		for _, g := range p.graphs {
			g.destroy()
		}
	}
	b.patterns, b.graphs = map[patternKey]*pattern{}, 0
}
