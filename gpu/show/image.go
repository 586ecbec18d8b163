package show

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"os"
	"reflect"
	"slices"
	"sync"

	"gonum.org/v1/plot/palette/moreland"

	"github.com/gpush/gpush/gpu/internal/ops"
)

// A larger image is averaged down on the device, to this many pixels a side.
const maxSide = 1024

// A picture is an image, or a heat map and its scale.
type picture struct {
	about         string
	height, width int // of the data
	pixels        *image.NRGBA
	heat          bool
	values        span
}

// Image draws height x width numbers as a heat map, and height x width x 3 or 4 as colours: from 0 to 1
// for floats and bools, to 65535 for uint16, and otherwise to 255. The data is a buffer, a slice of rows, or a flat
// slice followed by its shape. What is not finite is left blank.
func Image(data any, shape ...int) *Figure {
	const op = "show.Image"
	data, rows := flatten(op, data)
	n := ops.NumbersOf(op, "the image", data)
	defer n.Release()
	if shape = slices.Clone(shape); shape == nil && rows != nil {
		shape = rows
	} else if shape == nil {
		shape = n.Shape
	}
	if n.Parts > 1 {
		shape = append(shape, n.Parts)
	}
	if len(shape) == 2 {
		shape = append(shape, 1)
	}
	if len(shape) != 3 || !slices.Contains([]int{1, 3, 4}, shape[2]) {
		fail(op, "the shape is %v, not height x width or height x width x 3 or 4: give it, as in show.Image(data, height, width)", shape)
	}
	p, channels := &picture{height: shape[0], width: shape[1]}, shape[2]
	if n.Len() == 0 {
		fail(op, "the image is empty")
	} else if p.height <= 0 || float64(p.height)*float64(p.width)*float64(channels) != float64(n.Len()) {
		fail(op, "there are %d numbers, which do not make %d x %d pixels of %d", n.Len(), p.height, p.width, channels)
	}
	p.pixels = image.NewNRGBA(image.Rect(0, 0, min(p.width, maxSide), min(p.height, maxSide)))
	means := n.Shrink(p.height, p.width, p.pixels.Rect.Dy(), p.pixels.Rect.Dx())
	if channels == 1 {
		p.paintHeat(means, rangeOf(n))
	} else {
		p.paintColours(means, channels, n.Kind)
	}
	return &Figure{image: p}
}

// flatten joins a slice of rows, and returns its height and width. Anything else is left as it is.
func flatten(op string, data any) (flat any, shape []int) {
	v := reflect.ValueOf(data)
	if v.Kind() != reflect.Slice || v.Type().Elem().Kind() != reflect.Slice {
		return data, nil
	}
	all, width := reflect.Zero(v.Type().Elem()), 0
	for i := range v.Len() {
		row := v.Index(i)
		if i > 0 && row.Len() != width {
			fail(op, "row %d has %d elements and row 0 has %d", i, row.Len(), width)
		}
		all, width = reflect.AppendSlice(all, row), row.Len()
	}
	return all.Interface(), []int{v.Len(), width}
}

func (p *picture) paintColours(means []float64, channels int, kind reflect.Kind) {
	p.about = fmt.Sprintf("an image of %d x %d pixels", p.height, p.width)
	scale := 1.0
	switch kind {
	case reflect.Bool, reflect.Float32, reflect.Float64:
		scale = 255
	case reflect.Uint16:
		scale = 255.0 / 65535
	}
	over := 0
	for i := range len(means) / channels {
		pixel := p.pixels.Pix[4*i:][:4]
		pixel[3] = 255
		for c, mean := range means[i*channels:][:channels] {
			if math.IsNaN(mean) {
				clear(pixel)
				break
			}
			pixel[c] = uint8(min(max(mean*scale, 0), 255) + 0.5)
			if mean*scale >= 2*255 {
				over++
			}
		}
	}
	if over > len(means)/2 {
		fmt.Fprintf(os.Stderr, "show.Image: most values are over %.0f, and are drawn as %.0[1]f: scale them down\n", 255/scale)
	}
}

func (p *picture) paintHeat(means []float64, values span) {
	p.about = fmt.Sprintf("a heat map of %d x %d values", p.height, p.width)
	p.heat, p.values = true, values.opened()
	colours, columns := heatColours(), p.pixels.Rect.Dx()
	for i, mean := range means {
		if !math.IsNaN(mean) {
			share := min(max(p.values.share(mean), 0), 1)
			p.pixels.SetNRGBA(i%columns, i/columns, colours[int(share*float64(len(colours)-1)+0.5)])
		}
	}
}

// heatColours grow evenly lighter, so that they keep their order in grey and for colour-blind readers.
var heatColours = sync.OnceValue(func() (colours []color.NRGBA) {
	ramp, err := moreland.NewLuminance([]color.Color{rgb(0x140b3c), rgb(0x3a3f94), rgb(0x1f8496), rgb(0x4cc072), rgb(0xfbe93c)})
	if err != nil {
		panic(err)
	}
	ramp.SetMax(1)
	for _, c := range ramp.Palette(256).Colors() {
		colours = append(colours, color.NRGBAModel.Convert(c).(color.NRGBA))
	}
	return colours
})

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}
