package opencl

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/opencl/cl"
)

// The objects that users make with package cl.

var objectType = regexp.MustCompile(`^(image\w+|sampler|queue)_t$`)

var imageTypes = map[int]string{
	cl.MemObjectImage1D: "image1d_t", cl.MemObjectImage1DArray: "image1d_array_t", cl.MemObjectImage1DBuffer: "image1d_buffer_t",
	cl.MemObjectImage2D: "image2d_t", cl.MemObjectImage2DArray: "image2d_array_t", cl.MemObjectImage3D: "image3d_t",
}

func (d *device) owns(context cl.Info, err error) error {
	if err == nil && cl.Context(context.Int()) != d.context {
		return errors.New("it belongs to another context: make it in the one that cl.Session returns")
	}
	return err
}

// Object implements driver.ObjectTaker.
func (d *device) Object(p *driver.Param, object any) (uintptr, error) {
	switch object := object.(type) {
	case cl.Sampler:
		if p.C == "sampler_t" {
			return uintptr(object), d.owns(cl.GetSamplerInfo(object, cl.SamplerContext))
		}
	case cl.CommandQueue:
		if p.C == "queue_t" {
			return uintptr(object), d.owns(cl.GetCommandQueueInfo(object, cl.QueueContext))
		}
	case cl.Mem:
		kind, err := cl.GetMemObjectInfo(object, cl.MemType)
		if err != nil {
			return 0, err
		} else if imageTypes[kind.Int()] == p.C || kind.Int() == cl.MemObjectPipe && !objectType.MatchString(p.C) {
			return uintptr(object), d.owns(cl.GetMemObjectInfo(object, cl.MemContext))
		}
	}
	return 0, errors.New("make one of that kind with package cl")
}

// Wrap implements driver.Wrapper. The memory holds a reference, so the user may release theirs.
func (d *device) Wrap(handle uintptr, size int) (driver.Memory, error) {
	id := cl.Mem(handle)
	if err := d.owns(cl.GetMemObjectInfo(id, cl.MemContext)); err != nil {
		return nil, err
	}
	kind, err := cl.GetMemObjectInfo(id, cl.MemType)
	whole, failure := cl.GetMemObjectInfo(id, cl.MemSize)
	switch err = errors.Join(err, failure); {
	case err != nil:
		return nil, err
	case kind.Int() != cl.MemObjectBuffer:
		return nil, errors.New("it is an image or a pipe, not a buffer")
	case whole.Int() < size:
		return nil, fmt.Errorf("%d bytes are asked for, and the buffer has %d", size, whole.Int())
	}
	return d.count(&memory{device: d, id: id, size: size}), cl.RetainMemObject(id)
}

// Origin implements driver.Wrapper.
func (*device) Origin(handle uintptr) (driver.Origin, error) {
	parent, err := cl.GetMemObjectInfo(cl.Mem(handle), cl.MemAssociatedMemobject)
	if err != nil || parent.Int() == 0 {
		return driver.Origin{Object: handle}, err
	}
	offset, err := cl.GetMemObjectInfo(cl.Mem(handle), cl.MemOffset)
	return driver.Origin{Object: uintptr(parent.Int()), Offset: offset.Int()}, err
}
