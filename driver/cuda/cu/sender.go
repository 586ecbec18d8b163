package cu

import (
	"errors"
	"unsafe"
)

// These are the first versions of the calls, which every driver has.
var (
	graphCreate                  = bind("cuGraphCreate")
	graphAddKernelNode           = bind("cuGraphAddKernelNode")
	graphExecKernelNodeSetParams = bind("cuGraphExecKernelNodeSetParams")
)

// kernelNodeParams is a CUDA_KERNEL_NODE_PARAMS_v1.
type kernelNodeParams struct {
	function      Function
	sizes         [7]uint32 // of the grid, the block and the shared memory
	params, extra uintptr
}

// A driverSender is the sender that calls the driver, on a thread that has the context. It allocates nothing for a launch.
type driverSender struct {
	launcher launcher
	node     kernelNodeParams
	params   [slotWords]uintptr
	args     [3]uintptr
	marks    [pendingMarks]Event
}

// point fills in d.params for s.
func (d *driverSender) point(s *slot) unsafe.Pointer {
	for i, start := range s.starts[:s.count] {
		d.params[i] = uintptr(unsafe.Pointer(&s.words[start]))
	}
	return unsafe.Pointer(&d.params)
}

func (d *driverSender) launch(s *slot) error {
	grid, block, sharedBytes := s.sizes()
	d.launcher.set(s.function(), grid, block, sharedBytes, s.stream(), d.point(s))
	return d.launcher.launch(launchKernel)
}

// describe returns the address of d.node, which it fills in for s.
func (d *driverSender) describe(s *slot) uintptr {
	d.node = kernelNodeParams{function: s.function(), sizes: *s.packedSizes(), params: uintptr(d.point(s))}
	return uintptr(unsafe.Pointer(&d.node))
}

func (d *driverSender) pace(mark int, s Stream) (err error) {
	event := &d.marks[mark]
	if *event == 0 {
		err = eventCreate.raw(uintptr(unsafe.Pointer(event)), EventDisableTiming)
	} else {
		err = eventSynchronize.raw(uintptr(*event))
	}
	if err != nil {
		return err
	}
	return eventRecord.raw(uintptr(*event), uintptr(s))
}

type driverChain struct {
	*driverSender
	graph Graph
	exec  GraphExec
	nodes []uintptr
}

func (d *driverSender) newChain(launches []*slot) (chain, error) {
	c := &driverChain{driverSender: d, nodes: make([]uintptr, len(launches))}
	if err := graphCreate.raw(uintptr(unsafe.Pointer(&c.graph)), 0); err != nil {
		return nil, err
	}
	var err error
	for i := 0; i < len(launches) && err == nil; i++ {
		var previous *uintptr
		if i > 0 {
			previous = &c.nodes[i-1]
		}
		err = graphAddKernelNode.raw(uintptr(unsafe.Pointer(&c.nodes[i])), uintptr(c.graph), uintptr(unsafe.Pointer(previous)), uintptr(min(i, 1)), d.describe(launches[i]))
	}
	if err == nil {
		err = graphInstantiate.raw(uintptr(unsafe.Pointer(&c.exec)), uintptr(c.graph), 0)
	}
	if err != nil {
		return nil, errors.Join(err, graphDestroy.raw(uintptr(c.graph)))
	}
	return c, nil
}

func (c *driverChain) set(node int, s *slot) error {
	c.args = [...]uintptr{uintptr(c.exec), c.nodes[node], c.describe(s)}
	return graphExecKernelNodeSetParams.raw(c.args[:]...)
}

func (c *driverChain) launch(s Stream) error {
	c.args = [...]uintptr{uintptr(c.exec), uintptr(s), 0}
	return graphLaunch.raw(c.args[:2]...)
}

func (c *driverChain) destroy() {
	_, _ = graphExecDestroy.raw(uintptr(c.exec)), graphDestroy.raw(uintptr(c.graph)) // they fail only on a lost context
}
