package show

import (
	"image/color"
	"math"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figures use gonum's canvases and text, but not its root package, which has the axes:
// that parses twelve fonts whenever the binary starts, and its ticks overflow on wide ranges.

const (
	tickLength = 5 * px
	gap        = 3 * px
	labelRoom  = 24 * px
)

var (
	ink  = rgb(0x30343a)
	rule = draw.LineStyle{Color: ink, Width: 0.7 * px}
	grid = draw.LineStyle{Color: color.Gray{0xe6}, Width: 0.7 * px}
	sans = font.Font{Typeface: "Liberation", Variant: "Sans"}
)

var fonts = sync.OnceValue(func() *font.Cache {
	face, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err)
	}
	return font.NewCache(font.Collection{{Font: sans, Face: face}})
})

func lettering(size vg.Length, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{Color: ink, Font: font.From(sans, size), XAlign: x, YAlign: y, Handler: text.Plain{Fonts: fonts()}}
}

// An axis is a range with its ticks and its name.
type axis struct {
	span
	ticks    []tick
	name     string
	reversed bool
}

// newAxis has at most about that many ticks, which are at least finest apart.
func newAxis(s span, ticks int, finest float64, name string) axis {
	return axis{span: s, ticks: s.ticks(ticks, finest), name: name}
}

// place returns where v lies between two coordinates.
func (a axis) place(v float64, low, high vg.Length) vg.Length {
	if a.reversed {
		low, high = high, low
	}
	return low + (high-low)*vg.Length(a.share(v))
}

// width is the room that a vertical axis needs beside the data.
func (a axis) width() (width vg.Length) {
	for _, t := range a.ticks {
		width = max(width, lettering(9, 0, 0).Width(t.label))
	}
	return tickLength + gap + width + a.nameRoom()
}

// height is the room that a horizontal axis needs below the data.
func (a axis) height() vg.Length { return tickLength + gap + 14*px + a.nameRoom() }

func (a axis) nameRoom() vg.Length {
	if a.name == "" {
		return 0
	}
	return labelRoom
}

// drawBelow draws a horizontal axis under the data, which fills c.
func (a axis) drawBelow(c draw.Canvas) {
	c.StrokeLine2(rule, c.Min.X, c.Min.Y, c.Max.X, c.Min.Y)
	free := vg.Length(math.Inf(-1))
	for _, t := range a.ticks {
		x, style := a.place(t.value, c.Min.X, c.Max.X), lettering(9, text.XCenter, text.YTop)
		c.StrokeLine2(rule, x, c.Min.Y, x, c.Min.Y-tickLength)
		if half := style.Width(t.label) / 2; x-half > free { // long labels would run together
			c.FillText(style, vg.Point{X: x, Y: c.Min.Y - tickLength - gap}, t.label)
			free = x + half + 2*gap
		}
	}
	c.FillText(lettering(10, text.XCenter, text.YBottom), vg.Point{X: c.Center().X, Y: c.Min.Y - a.height()}, a.name)
}

// drawBeside draws a vertical axis to the left of the data, which fills c, or else to its right.
func (a axis) drawBeside(c draw.Canvas, left bool) {
	x, outwards, align := c.Max.X, vg.Length(1), text.XLeft
	if left {
		x, outwards, align = c.Min.X, -1, text.XRight
	}
	c.StrokeLine2(rule, x, c.Min.Y, x, c.Max.Y)
	for _, t := range a.ticks {
		y := a.place(t.value, c.Min.Y, c.Max.Y)
		c.StrokeLine2(rule, x, y, x+outwards*tickLength, y)
		c.FillText(lettering(9, align, text.YCenter), vg.Point{X: x + outwards*(tickLength+gap), Y: y}, t.label)
	}
	style := lettering(10, text.XCenter, text.YCenter)
	style.Rotation = math.Pi / 2
	c.FillText(style, vg.Point{X: x + outwards*(a.width()-labelRoom/3), Y: c.Center().Y}, a.name)
}
