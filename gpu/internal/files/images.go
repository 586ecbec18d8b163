package files

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/internal/exif"
	"github.com/gpush/gpush/gpu/internal/ops"
	"github.com/gpush/gpush/internal/detach"
)

// The codecs hold a whole image on the host, so its size has a limit.
const maxPixels = 1 << 28

// A raster is the rows of an image, as package image lays them out: 1 or 4 samples to a pixel, of 1 byte or 2, high byte first.
type raster struct {
	row      func(y int) []byte
	stored   int // samplesOf in a pixel
	channels int // how many of them are used
	depth    int // bytes in a sample

	rest       []byte // of the current row, from the current pixel
	y, channel int
}

func rowsOf(pixels []byte, stride int, bounds image.Rectangle, stored, channels, depth int) *raster {
	row := func(y int) []byte { return pixels[y*stride:][:bounds.Dx()*stored*depth] }
	return &raster{row: row, stored: stored, channels: channels, depth: depth}
}

// rasterOf takes a decoded image, or one about to be encoded. Those with premultiplied alpha are all opaque.
func rasterOf(picture image.Image) *raster {
	bounds := picture.Bounds()
	switch p := picture.(type) {
	case *image.Gray:
		return rowsOf(p.Pix, p.Stride, bounds, 1, 1, 1)
	case *image.Gray16:
		return rowsOf(p.Pix, p.Stride, bounds, 1, 1, 2)
	case *image.RGBA:
		return rowsOf(p.Pix, p.Stride, bounds, 4, 3, 1)
	case *image.RGBA64:
		return rowsOf(p.Pix, p.Stride, bounds, 4, 3, 2)
	case *image.NRGBA:
		return rowsOf(p.Pix, p.Stride, bounds, 4, 4, 1)
	case *image.NRGBA64:
		return rowsOf(p.Pix, p.Stride, bounds, 4, 4, 2)
	}
	line := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	r := &raster{stored: 4, channels: 3, depth: 1, row: func(y int) []byte {
		draw.Draw(line, line.Rect, picture, image.Pt(0, y), draw.Src)
		return line.Pix
	}}
	if p, ok := picture.(*image.Paletted); ok {
		var palette [256][4]byte // drawing would lose the colour of what is transparent
		for i, entry := range p.Palette {
			c := color.NRGBAModel.Convert(entry).(color.NRGBA)
			if palette[i] = [4]byte{c.R, c.G, c.B, c.A}; c.A != 255 {
				r.channels = 4
			}
		}
		r.row = func(y int) []byte {
			for x, index := range p.Pix[y*p.Stride:][:bounds.Dx()] {
				copy(line.Pix[4*x:], palette[index][:])
			}
			return line.Pix
		}
	}
	return r
}

// next returns the bytes of the next sample.
func (r *raster) next() []byte {
	if len(r.rest) == 0 {
		r.rest, r.y = r.row(r.y), r.y+1
	}
	sample := r.rest[r.channel*r.depth:][:r.depth]
	if r.channel++; r.channel == r.channels {
		r.rest, r.channel = r.rest[r.stored*r.depth:], 0
	}
	return sample
}

// A sampleType converts between a buffer's numbers and a raster's samples.
type sampleType struct {
	depth       int // that it is saved with
	float       bool
	read, write func(r *raster, host []byte)
}

func sampleTypeOf[T uint8 | uint16 | float32 | float64](depth int, full float64) sampleType {
	numbers := func(host []byte) []T {
		return unsafe.Slice((*T)(unsafe.Pointer(&host[0])), len(host)/int(unsafe.Sizeof(T(0))))
	}
	read := func(r *raster, host []byte) {
		dst := numbers(host)
		for i := range dst {
			sample := r.next() // one byte b stands for the two bytes b, b
			dst[i] = T(float64(uint16(sample[0])<<8|uint16(sample[r.depth-1])) * full / 0xffff)
		}
	}
	write := func(r *raster, host []byte) {
		greatest := float64(int(1)<<(8*depth) - 1)
		for _, v := range numbers(host) {
			level := 0
			if v > 0 { // and so not NaN
				level = int(min(float64(v), full)*greatest/full + 0.5)
			}
			sample := r.next()
			sample[0], sample[depth-1] = byte(level>>(8*depth-8)), byte(level)
		}
	}
	return sampleType{depth, full == 1, read, write}
}

// samplesOf returns how the numbers in e are kept in an image, and how many e has.
func samplesOf(e *buffer.Element) (t sampleType, scalar *buffer.Element, parts int, err error) {
	if scalar, parts = e.Scalars(); scalar != nil && e.Leaves()[0].Kind == scalar.Kind {
		switch scalar.Host.Kind() {
		case reflect.Uint8:
			return sampleTypeOf[uint8](1, 0xff), scalar, parts, nil
		case reflect.Uint16:
			return sampleTypeOf[uint16](2, 0xffff), scalar, parts, nil
		case reflect.Float32:
			return sampleTypeOf[float32](1, 1), scalar, parts, nil
		case reflect.Float64:
			return sampleTypeOf[float64](1, 1), scalar, parts, nil
		}
	}
	return t, nil, 0, fmt.Errorf("an image holds uint8, uint16, or floats from 0 to 1, not %s", buffer.TypeName(e.Host))
}

// decodeImage refuses a size that is past the limit, or that the file is too short for, before it allocates.
func decodeImage(file *io.SectionReader) (image.Image, error) {
	config, format, err := image.DecodeConfig(io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	pixels, densest := float64(config.Width)*float64(config.Height), 1024.0 // a JPEG spends a bit on each block, at the least
	var header [26]byte
	if _, err := file.ReadAt(header[:], 0); err == nil && format == "png" {
		const depth, colourType = 24, 25
		samples := map[byte]float64{0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[header[colourType]]
		densest = maxDeflation * 8 / (samples * float64(header[depth]))
	}
	switch {
	case pixels > densest*float64(file.Size()):
		return nil, fmt.Errorf("it is cut short: %d bytes cannot hold %d x %d pixels", file.Size(), config.Height, config.Width)
	case pixels > maxPixels:
		return nil, fmt.Errorf("%d x %d pixels is over the limit of %d", config.Height, config.Width, maxPixels)
	}
	picture, _, err := image.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	if format == "jpeg" {
		picture = exif.Read(io.NewSectionReader(file, 0, file.Size())).Apply(picture)
	}
	return picture, nil
}

func (t transfer) readImage(file *io.SectionReader, elem *buffer.Element) (*buffer.Array, error) {
	if elem.Half() != nil {
		wide, err := t.readImage(file, buffer.For[float32]())
		if err != nil {
			return wide, err
		}
		defer wide.Free()
		return ops.ConvertFor(t.op, wide, elem), nil
	}
	samples, scalar, parts, err := samplesOf(elem)
	if err != nil {
		return nil, err
	}
	var picture image.Image
	err = detach.Run(device.Active().Interruption(), func() (err error) {
		picture, err = decodeImage(file)
		return err
	})
	if err != nil {
		return nil, err
	}
	r, shape := rasterOf(picture), []int{picture.Bounds().Dy(), picture.Bounds().Dx()}
	if !samples.float && samples.depth != r.depth || parts != 1 && parts != r.channels {
		return nil, fmt.Errorf("it holds uint%d, %d to a pixel, not %s", 8*r.depth, r.channels, buffer.TypeName(elem.Host))
	} else if parts != r.channels {
		shape = append(shape, r.channels)
	}
	a := buffer.Create(t.op, elem.Host, shape, func(*buffer.Array) {})
	return a, t.load(a.As(scalar), func(host []byte) error {
		return detach.Run(device.Active().Interruption(), func() error {
			samples.read(r, host)
			return nil
		})
	})
}

// keepAlpha stops the PNG encoder from dropping an alpha channel that is all opaque.
type keepAlpha struct{ image.Image }

func (keepAlpha) Opaque() bool { return false }

func newImage(height, width, channels, depth int) image.Image {
	switch bounds := image.Rect(0, 0, width, height); [2]int{channels, depth} {
	case [2]int{1, 1}:
		return image.NewGray(bounds)
	case [2]int{1, 2}:
		return image.NewGray16(bounds)
	case [2]int{4, 1}:
		return image.NewNRGBA(bounds)
	case [2]int{4, 2}:
		return image.NewNRGBA64(bounds)
	case [2]int{3, 1}:
		p := image.NewRGBA(bounds)
		draw.Draw(p, bounds, image.Black, image.Point{}, draw.Src)
		return p
	default:
		p := image.NewRGBA64(bounds)
		draw.Draw(p, bounds, image.Black, image.Point{}, draw.Src)
		return p
	}
}

func (t transfer) writeImage(w io.Writer, a *buffer.Array, isPNG bool) error {
	if a.Element.Half() != nil {
		a = ops.ConvertFor(t.op, a, buffer.For[float32]())
		defer a.Free()
	}
	samples, scalar, parts, err := samplesOf(a.Element)
	if err != nil {
		return fmt.Errorf("%w; show.Image(b).Save draws any numbers", err)
	}
	shape := a.Shape()
	if parts > 1 || len(shape) == 2 {
		shape = append(shape, parts)
	}
	switch {
	case len(shape) != 3 || !slices.Contains([]int{1, 3, 4}, shape[2]) || a.N == 0:
		return fmt.Errorf("the shape is %v, not height x width, or height x width x 3 or 4, with at least one pixel", a.Shape())
	case shape[0]*shape[1] > maxPixels:
		return fmt.Errorf("%d x %d pixels is over the limit of %d", shape[0], shape[1], maxPixels)
	case !isPNG && (shape[2] == 4 || samples.depth == 2):
		return errors.New("a JPEG has no alpha, and only 8 bits to a sample: save a PNG")
	}
	// Each step takes seconds for a large image, and none can be interrupted.
	cell := device.Active().Interruption()
	var picture image.Image
	err = detach.Run(cell, func() error {
		picture = newImage(shape[0], shape[1], shape[2], samples.depth)
		return nil
	})
	if err != nil {
		return err
	}
	r := rasterOf(picture)
	number, sampled, over := buffer.Leaf{Type: scalar.Type}, 0, 0
	err = t.save(a.As(scalar), func(host []byte) error {
		return detach.Run(cell, func() error {
			samples.write(r, host)
			for at := 0; samples.float && at < len(host); at += 7 * scalar.Size {
				if v, _ := number.Number(unsafe.Pointer(&host[at])); v >= 2 {
					over++
				}
				sampled++
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	if over > sampled/2 {
		fmt.Fprintf(os.Stderr, "%s: most values are over 1, and are saved as 1: divide them, perhaps by 255\n", display.Printable(t.path))
	}
	return detach.Run(cell, func() error {
		if !isPNG {
			return jpeg.Encode(w, picture, &jpeg.Options{Quality: 95})
		}
		if shape[2] == 4 && picture.(interface{ Opaque() bool }).Opaque() {
			picture = keepAlpha{picture}
		}
		return png.Encode(w, picture)
	})
}
