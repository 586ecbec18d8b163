package cl

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"github.com/gpush/gpush/driver/internal/headers"
)

func TestAgainstTheHeader(t *testing.T) {
	var d ImageDesc
	facts := []string{
		fmt.Sprint("sizeof(cl_image_desc) == ", unsafe.Sizeof(d)), fmt.Sprint("sizeof(cl_image_format) == ", unsafe.Sizeof(ImageFormat{})),
		fmt.Sprint("offsetof(cl_image_format, image_channel_data_type) == ", unsafe.Offsetof(ImageFormat{}.ChannelDataType)),
	}
	for field, offset := range map[string]uintptr{
		"image_width": unsafe.Offsetof(d.Width), "image_height": unsafe.Offsetof(d.Height), "image_depth": unsafe.Offsetof(d.Depth),
		"image_array_size": unsafe.Offsetof(d.ArraySize), "image_row_pitch": unsafe.Offsetof(d.RowPitch), "image_slice_pitch": unsafe.Offsetof(d.SlicePitch),
		"num_mip_levels": unsafe.Offsetof(d.NumMipLevels), "num_samples": unsafe.Offsetof(d.NumSamples), "buffer": unsafe.Offsetof(d.MemObject),
	} {
		facts = append(facts, fmt.Sprintf("offsetof(cl_image_desc, %s) == %d", field, offset))
	}
	entry := func(name string, index any) {
		facts = append(facts, fmt.Sprintf("offsetof(cl_icd_dispatch, %s) == %v * sizeof(void *)", name, index))
	}
	for _, match := range headers.Matches(t, `function\{"(\w+)", (\d+)\}`) {
		entry(match[1], match[2])
	}
	for version, last := range map[string]string{"1.2": "clCreateFromGLTexture", "2.0": "clGetKernelSubGroupInfoKHR", "2.1": "clSetDefaultDeviceCommandQueue", "3.0": "clSetContextDestructorCallback"} {
		entry(last, entriesFor("OpenCL "+version+" vendor")-1)
	}
	headers.Check(t, "CL/cl_icd.h", facts)
}

func TestEveryCallIsRun(t *testing.T) { headers.RunByCases(t, "cl") }

func TestACallThatThePlatformLacksIsAnError(t *testing.T) {
	table := new([entriesIn12]uintptr) // of a platform that has nothing, and is older than pipes
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&table)
	context := Context(unsafe.Pointer(&table))
	_, emptyEntry := CreateUserEvent(context)
	_, pastTheEnd := CreatePipe(context, 0, 4, 4)
	if !errors.Is(emptyEntry, InvalidOperation) || !errors.Is(pastTheEnd, InvalidOperation) {
		t.Error(emptyEntry, pastTheEnd)
	}
}
