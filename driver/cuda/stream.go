package cuda

import (
	"errors"
	"maps"
	"time"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
)

type stream struct {
	device *device
	handle cu.Stream
}

// NewStream makes a blocking stream, which CUDA orders against the default one in both directions.
func (d *device) NewStream() (driver.Stream, error) { return d.newStream(cu.StreamDefault) }

func (d *device) newStream(flags uint) (*stream, error) {
	s := &stream{device: d}
	return s, d.do(func() (err error) {
		s.handle, err = cu.StreamCreate(flags)
		return err
	})
}

func (s *stream) Copy(dst driver.Memory, offset int, src driver.Memory, srcOffset, size int) error {
	return s.device.do(func() error {
		return cu.MemcpyAsync(dst.(*memory).at(offset), src.(*memory).at(srcOffset), size, s.handle)
	})
}

func (s *stream) Write(dst driver.Memory, offset int, src []byte) error {
	return s.device.do(func() error { return cu.MemcpyHtoDAsync(dst.(*memory).at(offset), src, s.handle) })
}

func (s *stream) Read(src driver.Memory, offset int, dst []byte) error {
	return s.device.do(func() error { return cu.MemcpyDtoHAsync(dst, src.(*memory).at(offset), s.handle) })
}

func handleOf(s driver.Stream) cu.Stream {
	if s == nil {
		return 0
	}
	return s.(*stream).handle
}

func (s *stream) Record() (driver.Event, error) {
	return s.device.record(s.handle, cu.EventDisableTiming)
}

func (d *device) record(on cu.Stream, flags uint) (*event, error) {
	e := &event{device: d}
	return e, d.do(func() (err error) {
		if e.handle, err = cu.EventCreate(flags); err != nil {
			return err
		}
		return cu.EventRecord(e.handle, on)
	})
}

func (s *stream) Wait(e driver.Event) error {
	return s.device.do(func() error { return cu.StreamWaitEvent(s.handle, e.(*event).handle, 0) })
}

func (s *stream) Sync() error {
	return s.device.await(func() error { return cu.StreamSynchronize(s.handle) })
}

func (s *stream) Release() error {
	return s.device.do(func() error { return cu.StreamDestroy(s.handle) })
}

// await waits for a part of the work. What kernels have reported can be read only once all of it is done.
func (d *device) await(wait func() error) error {
	if err := d.wait(wait); err != nil || len(d.printers) == 0 && d.notified.Load() == 0 {
		return err
	}
	return d.Sync()
}

type event struct {
	device *device
	handle cu.Event
}

func (e *event) Sync() error {
	return e.device.await(func() error { return cu.EventSynchronize(e.handle) })
}

func (e *event) Release() error {
	return e.device.do(func() error { return cu.EventDestroy(e.handle) })
}

type graph struct {
	device   *device
	handle   cu.GraphExec
	printers map[*loaded]bool
}

func (d *device) Capture(work func(driver.Stream) error) (driver.Graph, error) {
	s, err := d.newStream(cu.StreamNonBlocking)
	if err != nil {
		return nil, err
	}
	g := &graph{device: d}
	err = d.do(func() error {
		if err := cu.StreamBeginCapture(s.handle, cu.StreamCaptureModeRelaxed); err != nil {
			return err
		}
		d.capturing = true
		failure := work(s)
		d.capturing, g.printers = false, maps.Clone(d.printers)
		captured, err := cu.StreamEndCapture(s.handle)
		if failure = errors.Join(failure, d.launches.Err()); err != nil {
			return errors.Join(failure, err)
		} else if failure == nil {
			g.handle, failure = cu.GraphInstantiate(captured, 0)
		}
		return errors.Join(failure, cu.GraphDestroy(captured))
	})
	return g, errors.Join(err, s.Release())
}

func (g *graph) Launch() error {
	maps.Copy(g.device.printers, g.printers)
	return g.device.do(func() error { return cu.GraphLaunch(g.handle, 0) })
}

func (g *graph) Release() error {
	return g.device.do(func() error { return cu.GraphExecDestroy(g.handle) })
}

// Mark implements driver.Timer.
func (d *device) Mark(on driver.Stream) (driver.Mark, error) {
	return d.record(handleOf(on), cu.EventDefault)
}

func (e *event) Since(earlier driver.Mark) (elapsed time.Duration, err error) {
	err = e.device.do(func() (err error) {
		if err = cu.EventSynchronize(e.handle); err == nil {
			elapsed, err = cu.EventElapsedTime(earlier.(*event).handle, e.handle)
		}
		return err
	})
	return elapsed, err
}
