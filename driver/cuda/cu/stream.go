package cu

// Flags of streams and events.
const (
	StreamDefault      = 0
	StreamNonBlocking  = 1
	EventDisableTiming = 2
)

var (
	streamCreate      = bind("cuStreamCreate")
	streamSynchronize = bind("cuStreamSynchronize")
	streamWaitEvent   = bind("cuStreamWaitEvent")
	streamDestroy     = bind("cuStreamDestroy_v2")
	eventDestroy      = bind("cuEventDestroy_v2")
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

// StreamWaitEvent is cuStreamWaitEvent.
func StreamWaitEvent(s Stream, e Event, flags uint) error {
	return streamWaitEvent.call(uintptr(s), uintptr(e), uintptr(flags))
}

// StreamDestroy is cuStreamDestroy.
func StreamDestroy(s Stream) error { return streamDestroy.call(uintptr(s)) }

// EventDestroy is cuEventDestroy.
func EventDestroy(e Event) error { return eventDestroy.call(uintptr(e)) }
