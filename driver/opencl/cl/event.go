package cl

import (
	"runtime"
	"unsafe"
)

var (
	waitForEvents             = function{"clWaitForEvents", 41}
	getEventInfo              = function{"clGetEventInfo", 42}
	releaseEvent              = function{"clReleaseEvent", 44}
	getEventProfilingInfo     = function{"clGetEventProfilingInfo", 45}
	createUserEvent           = function{"clCreateUserEvent", 84}
	setUserEventStatus        = function{"clSetUserEventStatus", 85}
	enqueueMarkerWithWaitList = function{"clEnqueueMarkerWithWaitList", 105}
)

// enqueue calls a function whose last three arguments, which it adds, are the events to wait for and its own.
//
//go:uintptrescapes
func (f function) enqueue(wait []Event, args ...uintptr) (Event, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	events := append([]Event{0}, wait...)
	pinner.Pin(&events[0])
	err := f.call(append(args, uintptr(len(wait)), uintptr(first(events[1:])), uintptr(unsafe.Pointer(&events[0])))...)
	return events[0], err
}

// Untracked releases the event of a command that nothing will wait for: Untracked(EnqueueCopyBuffer(...)).
func Untracked(e Event, err error) error {
	if err != nil {
		return err
	}
	return ReleaseEvent(e)
}

// CreateUserEvent is clCreateUserEvent.
func CreateUserEvent(c Context) (Event, error) { return as[Event](createUserEvent.create(uintptr(c))) }

// SetUserEventStatus is clSetUserEventStatus, to Complete or to a negative error.
func SetUserEventStatus(e Event, status int) error {
	return setUserEventStatus.call(uintptr(e), uintptr(status))
}

// EnqueueMarkerWithWaitList is clEnqueueMarkerWithWaitList.
func EnqueueMarkerWithWaitList(q CommandQueue, wait ...Event) (Event, error) {
	return enqueueMarkerWithWaitList.enqueue(wait, uintptr(q))
}

// WaitForEvents is clWaitForEvents.
func WaitForEvents(events ...Event) error {
	if len(events) == 0 {
		return nil
	}
	status, err := waitForEvents.raw(uintptr(events[0]), uintptr(len(events)), uintptr(first(events)))
	if err != nil {
		return err
	}
	return waitForEvents.check(Status(status))
}

// GetEventInfo is clGetEventInfo.
func GetEventInfo(e Event, query int) (Info, error) {
	return getEventInfo.info(uintptr(e), uintptr(query))
}

// GetEventProfilingInfo is clGetEventProfilingInfo: the device's clock, in nanoseconds, at a point such as ProfilingCommandStart.
func GetEventProfilingInfo(e Event, query int) (int, error) {
	info, err := getEventProfilingInfo.info(uintptr(e), uintptr(query))
	return info.Int(), err
}

// ReleaseEvent is clReleaseEvent.
func ReleaseEvent(e Event) error { return releaseEvent.call(uintptr(e)) }
