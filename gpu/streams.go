package gpu

import (
	"unsafe"

	"github.com/gpush/gpush/gpu/core"
)

type (
	// Stream is a sequence of launches and copies that may overlap those of other streams.
	Stream = core.Stream
	// Event is a point in a stream's work.
	Event = core.Event
	// Graph is recorded launches and copies.
	Graph = core.Graph
)

// NewStream returns a stream on the current device. Its work waits for earlier work that
// was given to no stream, and such work waits for every stream.
func NewStream() *Stream { return core.NewStream() }

// Pinned returns a zeroed slice that the current device can copy to and from while other work goes on.
func Pinned[T any](n int) []T { return unsafe.Slice((*T)(core.Pinned(typeOf[T](), n)), n) }

// Record calls work, and records the launches and copies of its goroutine without running them.
func Record(work func()) *Graph { return core.Record(work) }
