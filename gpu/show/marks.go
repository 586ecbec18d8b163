package show

import (
	"image"
	"image/color"
	"math"
	"slices"

	scaler "golang.org/x/image/draw"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var seriesColours = []color.NRGBA{rgb(0x2468b4), rgb(0xe67817), rgb(0x2a9a58), rgb(0xcc3344), rgb(0x8659b8), rgb(0x17a2b0), rgb(0x8a6a45)}

// marks is how a series is drawn.
type marks struct {
	*series
	colour color.NRGBA
	alone  bool
}

func (m marks) draw(c draw.Canvas, across, up axis) {
	place := func(x, y float64) vg.Point {
		return vg.Point{X: across.place(x, c.Min.X, c.Max.X), Y: up.place(y, c.Min.Y, c.Max.Y)}
	}
	switch m.style {
	case line, dots:
		var points []vg.Point
		for i, x := range m.xs {
			if y := m.ys[i]; isFinite(x) && isFinite(y) {
				points = append(points, place(x, y))
			} else {
				m.drawPoints(c, points)
				points = nil
			}
		}
		m.drawPoints(c, points)
	case cloud:
		drawPixels(c, vg.Rectangle{Min: place(m.x.low, m.y.low), Max: place(m.x.high, m.y.high)}, m.shade())
	case bars:
		for i, count := range m.counts {
			n := float64(len(m.counts))
			bar := vg.Rectangle{Min: place(m.x.at(float64(i)/n), 0), Max: place(m.x.at(float64(i+1)/n), float64(count))}
			if width := bar.Size().X; width > 5*px {
				bar.Min.X, bar.Max.X = bar.Min.X+px/2, bar.Max.X-px/2
			} else {
				bar.Max.X += px // or seams show between them
			}
			if bar.Max.Y = max(bar.Max.Y, bar.Min.Y+px); count > 0 { // a lone outlier is still seen
				m.drawBar(c, bar)
			}
		}
	}
}

// drawSample draws the series' key in a legend.
func (m marks) drawSample(c draw.Canvas) {
	switch middle := c.Center(); m.style {
	case line:
		m.drawPoints(c, []vg.Point{{X: c.Min.X, Y: middle.Y}, {X: c.Max.X, Y: middle.Y}})
	case bars:
		m.drawBar(c, c.Rectangle)
	default:
		m.drawPoints(c, []vg.Point{middle})
	}
}

func (m marks) drawBar(c draw.Canvas, bar vg.Rectangle) {
	colour := m.colour
	if !m.alone {
		colour.A = 150
	}
	c.SetColor(colour)
	c.Fill(bar.Path())
}

func (m marks) drawPoints(c draw.Canvas, points []vg.Point) {
	if m.style == line { // one that goes nowhere is a dot
		points = slices.Compact(points)
	}
	if m.style == line && len(points) > 1 {
		// The rasterizer's time grows with the square of a path's crossings, so a long one goes in pieces.
		const piece = 32
		for i := 0; i < len(points)-1; i += piece - 2 {
			c.StrokeLines(draw.LineStyle{Color: m.colour, Width: 1.6 * px}, points[i:min(i+piece, len(points))])
		}
		return
	}
	dot := draw.GlyphStyle{Color: m.colour, Radius: 3 * px, Shape: draw.CircleGlyph{}}
	if len(points) > 200 {
		see := m.colour
		see.A = 150
		dot.Color, dot.Radius = see, 1.8*px
	}
	for _, point := range points {
		c.DrawGlyphNoClip(dot, point)
	}
}

// shade returns a cloud's counts as pixels, on a log scale that leaves one point visible.
func (m marks) shade() *image.NRGBA {
	pixels := image.NewNRGBA(image.Rect(0, 0, cloudColumns, cloudRows))
	most := math.Log(float64(max(2, slices.Max(m.counts))))
	for i, count := range m.counts {
		if count > 0 {
			share := math.Log(float64(count)) / most
			darken := func(v uint8) uint8 { return uint8(float64(v) * (1 - 0.6*share*share)) }
			colour := color.NRGBA{darken(m.colour.R), darken(m.colour.G), darken(m.colour.B), uint8(110 + 145*share)}
			pixels.SetNRGBA(i%cloudColumns, cloudRows-1-i/cloudColumns, colour)
		}
	}
	return pixels
}

// drawPixels enlarges an image with sharp edges. The canvas would blur them.
func drawPixels(c draw.Canvas, area vg.Rectangle, pixels *image.NRGBA) {
	size := area.Size()
	sharp := image.NewNRGBA(image.Rect(0, 0, max(pixels.Rect.Dx(), int(size.X/px+0.5)), max(pixels.Rect.Dy(), int(size.Y/px+0.5))))
	scaler.NearestNeighbor.Scale(sharp, sharp.Rect, pixels, pixels.Rect, scaler.Src, nil)
	c.DrawImage(area, sharp)
}
