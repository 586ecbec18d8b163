package cu

import "unsafe"

// Graph is a CUgraph.
type Graph uintptr

// GraphExec is a CUgraphExec.
type GraphExec uintptr

var (
	streamBeginCapture = bind("cuStreamBeginCapture_v2")
	streamEndCapture   = bind("cuStreamEndCapture")
	graphInstantiate   = bind("cuGraphInstantiateWithFlags")
	graphLaunch        = bind("cuGraphLaunch")
	graphDestroy       = bind("cuGraphDestroy")
	graphExecDestroy   = bind("cuGraphExecDestroy")
)

// StreamBeginCapture is cuStreamBeginCapture. Goroutines move between threads, so the mode to use is StreamCaptureModeRelaxed.
func StreamBeginCapture(s Stream, mode int) error {
	return streamBeginCapture.call(uintptr(s), uintptr(mode))
}

// StreamEndCapture is cuStreamEndCapture.
func StreamEndCapture(s Stream) (Graph, error) {
	g := new(Graph)
	err := streamEndCapture.call(uintptr(s), uintptr(unsafe.Pointer(g)))
	return *g, err
}

// GraphInstantiate is cuGraphInstantiateWithFlags.
func GraphInstantiate(g Graph, flags uint64) (GraphExec, error) {
	return get[GraphExec](graphInstantiate, uintptr(g), uintptr(flags))
}

// GraphLaunch is cuGraphLaunch.
func GraphLaunch(g GraphExec, s Stream) error { return graphLaunch.call(uintptr(g), uintptr(s)) }

// GraphDestroy is cuGraphDestroy.
func GraphDestroy(g Graph) error { return graphDestroy.call(uintptr(g)) }

// GraphExecDestroy is cuGraphExecDestroy.
func GraphExecDestroy(g GraphExec) error { return graphExecDestroy.call(uintptr(g)) }
