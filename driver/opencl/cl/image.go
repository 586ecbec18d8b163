package cl

import (
	"cmp"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// ImageFormat is a cl_image_format, such as {RGBA, UnormInt8}.
type ImageFormat struct{ ChannelOrder, ChannelDataType uint32 }

// ImageDesc is a cl_image_desc, whose Type is one such as MemObjectImage2D.
type ImageDesc struct {
	Type                            uint32
	Width, Height, Depth, ArraySize int
	RowPitch, SlicePitch            int
	NumMipLevels, NumSamples        uint32
	MemObject                       Mem
}

var (
	createImage2D               = function{"clCreateImage2D", 15}
	createImage3D               = function{"clCreateImage3D", 16}
	getSupportedImageFormats    = function{"clGetSupportedImageFormats", 19}
	getImageInfo                = function{"clGetImageInfo", 21}
	createSampler               = function{"clCreateSampler", 22}
	releaseSampler              = function{"clReleaseSampler", 24}
	getSamplerInfo              = function{"clGetSamplerInfo", 25}
	enqueueReadImage            = function{"clEnqueueReadImage", 51}
	enqueueWriteImage           = function{"clEnqueueWriteImage", 52}
	enqueueCopyImageToBuffer    = function{"clEnqueueCopyImageToBuffer", 54}
	enqueueCopyBufferToImage    = function{"clEnqueueCopyBufferToImage", 55}
	enqueueMapImage             = function{"clEnqueueMapImage", 57}
	createImage                 = function{"clCreateImage", 96}
	createSamplerWithProperties = function{"clCreateSamplerWithProperties", 133}
	createImageWithProperties   = function{"clCreateImageWithProperties", 147}
)

// size is the bytes of a pixel.
func (f ImageFormat) size() int {
	channels := 4
	switch f.ChannelOrder {
	case R, A, Intensity, Luminance, Depth:
		channels = 1
	case RG, RA, Rx:
		channels = 2
	case RGB, RGx, SRGB:
		channels = 3
	}
	switch f.ChannelDataType {
	case UnormShort565, UnormShort555:
		return 2
	case UnormInt101010, UnormInt1010102:
		return 4
	case SnormInt8, UnormInt8, SignedInt8, UnsignedInt8:
		return channels
	case SnormInt16, UnormInt16, SignedInt16, UnsignedInt16, HalfFloat:
		return 2 * channels
	}
	return 4 * channels
}

// size is the bytes of host memory that the image is made from.
func (d ImageDesc) size(f ImageFormat) int {
	row := cmp.Or(d.RowPitch, d.Width*f.size())
	switch d.Type {
	case MemObjectImage2D:
		return row * d.Height
	case MemObjectImage3D:
		return cmp.Or(d.SlicePitch, row*d.Height) * d.Depth
	case MemObjectImage1DArray:
		return cmp.Or(d.SlicePitch, row) * d.ArraySize
	case MemObjectImage2DArray:
		return cmp.Or(d.SlicePitch, row*d.Height) * d.ArraySize
	}
	return row
}

// CreateImage is clCreateImage. host is nil unless flags has MemCopyHostPtr or MemUseHostPtr.
func CreateImage(c Context, flags uint64, format ImageFormat, desc ImageDesc, host any) (Mem, error) {
	return createImage.createOver(host, desc.size(format), flags, func(host unsafe.Pointer) (uintptr, error) {
		return createImage.create(uintptr(c), uintptr(flags), uintptr(unsafe.Pointer(&format)), uintptr(unsafe.Pointer(&desc)), uintptr(host))
	})
}

// CreateImageWithProperties is clCreateImageWithProperties.
func CreateImageWithProperties(c Context, properties []int, flags uint64, format ImageFormat, desc ImageDesc, host any) (Mem, error) {
	return createImageWithProperties.createOver(host, desc.size(format), flags, func(host unsafe.Pointer) (uintptr, error) {
		return createImageWithProperties.create(uintptr(c), uintptr(terminated(properties)), uintptr(flags),
			uintptr(unsafe.Pointer(&format)), uintptr(unsafe.Pointer(&desc)), uintptr(host))
	})
}

// CreateImage2D is clCreateImage2D.
func CreateImage2D(c Context, flags uint64, format ImageFormat, width, height, rowPitch int, host any) (Mem, error) {
	desc := ImageDesc{Type: MemObjectImage2D, Width: width, Height: height, RowPitch: rowPitch}
	return createImage2D.createOver(host, desc.size(format), flags, func(host unsafe.Pointer) (uintptr, error) {
		return createImage2D.create(uintptr(c), uintptr(flags), uintptr(unsafe.Pointer(&format)), uintptr(width), uintptr(height), uintptr(rowPitch), uintptr(host))
	})
}

// CreateImage3D is clCreateImage3D.
func CreateImage3D(c Context, flags uint64, format ImageFormat, width, height, depth, rowPitch, slicePitch int, host any) (Mem, error) {
	desc := ImageDesc{Type: MemObjectImage3D, Width: width, Height: height, Depth: depth, RowPitch: rowPitch, SlicePitch: slicePitch}
	return createImage3D.createOver(host, desc.size(format), flags, func(host unsafe.Pointer) (uintptr, error) {
		return createImage3D.create(uintptr(c), uintptr(flags), uintptr(unsafe.Pointer(&format)),
			uintptr(width), uintptr(height), uintptr(depth), uintptr(rowPitch), uintptr(slicePitch), uintptr(host))
	})
}

// GetSupportedImageFormats is clGetSupportedImageFormats.
func GetSupportedImageFormats(c Context, flags uint64, imageType uint32) ([]ImageFormat, error) {
	formats, count := make([]ImageFormat, 1024), new(uint32)
	err := getSupportedImageFormats.call(uintptr(c), uintptr(flags), uintptr(imageType), uintptr(len(formats)), uintptr(first(formats)), uintptr(unsafe.Pointer(count)))
	return formats[:min(int(*count), len(formats))], err
}

// GetImageInfo is clGetImageInfo.
func GetImageInfo(image Mem, query int) (Info, error) {
	return getImageInfo.info(uintptr(image), uintptr(query))
}

func (f function) transferImage(q CommandQueue, image Mem, origin, region [3]int, memory any, wait []Event) error {
	pixel, err := GetImageInfo(image, ImageElementSize)
	if err != nil {
		return err
	}
	host, err := f.host(memory, pixel.Int()*region[0]*region[1]*region[2])
	if err != nil {
		return err
	}
	return f.call(uintptr(q), uintptr(image), True, uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)), 0, 0,
		uintptr(first(host)), uintptr(len(wait)), uintptr(first(wait)), 0)
}

// EnqueueReadImage is clEnqueueReadImage, blocking, into host memory with no gaps between its rows.
func EnqueueReadImage(q CommandQueue, image Mem, origin, region [3]int, dst any, wait ...Event) error {
	return enqueueReadImage.transferImage(q, image, origin, region, dst, wait)
}

// EnqueueWriteImage is clEnqueueWriteImage, blocking, from host memory with no gaps between its rows.
func EnqueueWriteImage(q CommandQueue, image Mem, origin, region [3]int, src any, wait ...Event) error {
	return enqueueWriteImage.transferImage(q, image, origin, region, src, wait)
}

// EnqueueCopyImageToBuffer is clEnqueueCopyImageToBuffer.
func EnqueueCopyImageToBuffer(q CommandQueue, image, buffer Mem, origin, region [3]int, offset int, wait ...Event) (Event, error) {
	return enqueueCopyImageToBuffer.enqueue(wait, uintptr(q), uintptr(image), uintptr(buffer), uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)), uintptr(offset))
}

// EnqueueCopyBufferToImage is clEnqueueCopyBufferToImage.
func EnqueueCopyBufferToImage(q CommandQueue, buffer, image Mem, offset int, origin, region [3]int, wait ...Event) (Event, error) {
	return enqueueCopyBufferToImage.enqueue(wait, uintptr(q), uintptr(buffer), uintptr(image), uintptr(offset), uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)))
}

// EnqueueMapImage is clEnqueueMapImage, blocking. The bytes are valid until they are unmapped.
func EnqueueMapImage(q CommandQueue, image Mem, flags uint64, origin, region [3]int, wait ...Event) (mapped []byte, rowPitch, slicePitch int, err error) {
	pixel, err := GetImageInfo(image, ImageElementSize)
	if err != nil {
		return nil, 0, 0, err
	}
	address, err := enqueueMapImage.create(uintptr(q), uintptr(image), True, uintptr(flags), uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)),
		uintptr(unsafe.Pointer(&rowPitch)), uintptr(unsafe.Pointer(&slicePitch)), uintptr(len(wait)), uintptr(first(wait)), 0)
	if err != nil {
		return nil, 0, 0, err
	}
	return dl.Bytes(address, (region[2]-1)*slicePitch+(region[1]-1)*rowPitch+region[0]*pixel.Int()), rowPitch, slicePitch, nil
}

// CreateSampler is clCreateSampler, with modes such as AddressClampToEdge and FilterLinear.
func CreateSampler(c Context, normalizedCoords bool, addressingMode, filterMode int) (Sampler, error) {
	return as[Sampler](createSampler.create(uintptr(c), flag(normalizedCoords), uintptr(addressingMode), uintptr(filterMode)))
}

// CreateSamplerWithProperties is clCreateSamplerWithProperties, with names and values in turn.
func CreateSamplerWithProperties(c Context, properties ...int) (Sampler, error) {
	return as[Sampler](createSamplerWithProperties.create(uintptr(c), uintptr(terminated(properties))))
}

// GetSamplerInfo is clGetSamplerInfo.
func GetSamplerInfo(s Sampler, query int) (Info, error) {
	return getSamplerInfo.info(uintptr(s), uintptr(query))
}

// ReleaseSampler is clReleaseSampler.
func ReleaseSampler(s Sampler) error { return releaseSampler.call(uintptr(s)) }
