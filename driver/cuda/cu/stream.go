package cu

// Flags of streams and events.
const (
	StreamNonBlocking  = 1
	EventDisableTiming = 2
)

var (
	streamCreate      = bind("cuStreamCreate")
	streamSynchronize = bind("cuStreamSynchronize")
	eventCreate       = bind("cuEventCreate")
	eventRecord       = bind("cuEventRecord")
	eventSynchronize  = bind("cuEventSynchronize")
)

// StreamCreate is cuStreamCreate.
func StreamCreate(flags uint) (Stream, error) { return get[Stream](streamCreate, uintptr(flags)) }

// StreamSynchronize is cuStreamSynchronize.
func StreamSynchronize(s Stream) error { return streamSynchronize.call(uintptr(s)) }

// EventCreate is cuEventCreate.
func EventCreate(flags uint) (Event, error) { return get[Event](eventCreate, uintptr(flags)) }

// EventRecord is cuEventRecord.
func EventRecord(e Event, s Stream) error { return eventRecord.call(uintptr(e), uintptr(s)) }

// EventSynchronize is cuEventSynchronize.
func EventSynchronize(e Event) error { return eventSynchronize.call(uintptr(e)) }
