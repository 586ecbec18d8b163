package driver

import "time"

// A Streamer is a Device that can run several sequences of work at once. On any other, all work is one sequence.
type Streamer interface {
	// NewStream returns a stream that waits for the device's earlier work, and that its later work waits for.
	NewStream() (Stream, error)
	// Capture turns the launches and copies that work gives a stream into a graph. It runs none of them.
	Capture(work func(Stream) error) (Graph, error)
	// Pin lets the device reach whole pages of host memory, until unpin is called.
	Pin(host []byte) (unpin func() error, err error)
	Pinned(host []byte) bool
}

// A Stream runs its work in order, after its calls return. Host memory must be pinned, and stay alive until then.
type Stream interface {
	Copy(dst Memory, offset int, src Memory, srcOffset, bytes int) error
	Write(dst Memory, offset int, src []byte) error
	Read(src Memory, offset int, dst []byte) error
	Record() (Event, error)
	Wait(Event) error
	// Sync is Device.Sync for this stream. If a kernel has failed or printed, it waits for the others too.
	Sync() error
	Release() error
}

// An Event is a point in a stream's work.
type Event interface {
	// Sync is like Stream.Sync.
	Sync() error
	Release() error
}

// A Timer is a Device that can time its work without being waited for.
type Timer interface {
	// Mark notes when the work given to a stream so far ends. on may be nil.
	Mark(on Stream) (Mark, error)
}

// A Mark is a time on a device's clock.
type Mark interface {
	// Since waits for the mark.
	Since(earlier Mark) (time.Duration, error)
	Release() error
}

// A Graph is work that can be given to its device again and again.
type Graph interface {
	Launch() error
	Release() error
}
