package cu

import (
	"errors"
	"time"
)

var (
	streamCreate      = bind("cuStreamCreate")
	streamQuery       = bind("cuStreamQuery")
	eventQuery        = bind("cuEventQuery")
	eventElapsedTime  = bind("cuEventElapsedTime")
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

// StreamQuery is cuStreamQuery. It returns false, and no error, while s has work to do.
func StreamQuery(s Stream) (done bool, err error) { return ready(streamQuery.call(uintptr(s))) }

// EventQuery is cuEventQuery. It returns false, and no error, until e has happened.
func EventQuery(e Event) (done bool, err error) { return ready(eventQuery.call(uintptr(e))) }

func ready(err error) (bool, error) {
	if errors.Is(err, ErrorNotReady) {
		return false, nil
	}
	return err == nil, err
}

// EventElapsedTime is cuEventElapsedTime.
func EventElapsedTime(start, end Event) (time.Duration, error) {
	ms, err := get[float32](eventElapsedTime, uintptr(start), uintptr(end))
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}
