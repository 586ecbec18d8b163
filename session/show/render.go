package show

import (
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// px is one pixel of a PNG.
const px = vg.Inch / vgimg.DefaultDPI

const (
	chartWidth, chartHeight = 720 * px, 420 * px
	margin                  = 12 * px
	titleHeight             = 30 * px
)

var ink, faint = rgb(0x30343a), rgb(0xe6e8eb)

// render writes f in the format that a file's extension names.
func (f *Figure) render(w io.Writer, extension string) error {
	size, paint := vg.Point{X: chartWidth, Y: chartHeight}, f.paintChart
	if f.image != nil && f.image.heat {
		size, paint = f.layOutHeatMap()
	} else if f.image != nil {
		size, paint = f.image.fit(960*px, 720*px), func(c draw.Canvas) { drawPixels(c, c.Rectangle, f.image.pixels) }
	}
	top := vg.Length(0)
	if f.title != "" {
		top = titleHeight
	}
	canvas, err := draw.NewFormattedCanvas(size.X, size.Y+top, extension[1:])
	if err != nil {
		return err
	}
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	title := lettering(12)
	title.XAlign, title.YAlign = draw.XCenter, draw.YTop
	c.FillText(title, vg.Point{X: c.Center().X, Y: c.Max.Y - 6*px}, f.title)
	paint(draw.Crop(c, 0, 0, 0, -top))
	switch canvas := canvas.(type) {
	case vgimg.JpegCanvas:
		return jpeg.Encode(w, canvas.Image(), &jpeg.Options{Quality: 95})
	case vgimg.PngCanvas:
		return png.Encode(w, canvas.Image())
	}
	_, err = canvas.WriteTo(w)
	return err
}

func lettering(size vg.Length) draw.TextStyle {
	return draw.TextStyle{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func newPlot(x, y span, xRuler, yRuler ruler) *plot.Plot {
	p := plot.New()
	p.BackgroundColor, p.Legend.TextStyle = nil, lettering(10)
	setAxis(&p.X, x, xRuler)
	setAxis(&p.Y, y, yRuler)
	return p
}

func setAxis(a *plot.Axis, s span, r ruler) {
	a.Min, a.Max, a.Scale, a.Tick.Marker = s.low, s.high, r, r
	a.Padding, a.Label.Padding, a.Tick.Length = 0, 6*px, 5*px
	a.Color, a.Tick.Color, a.Tick.Label.Color, a.Label.TextStyle.Color = ink, ink, ink, ink
	a.Tick.Label.Font, a.Label.TextStyle.Font = lettering(9).Font, lettering(10).Font
}

func (f *Figure) paintChart(c draw.Canvas) {
	x, y, yRuler := nothing, nothing, ruler{ticks: 8}
	onlyBars := true
	for _, s := range f.series {
		x, y, onlyBars = x.join(s.x), y.join(s.y), onlyBars && s.style == bars
	}
	x, y = x.opened(), y.opened()
	x, y = x.grown(x.radius()/25), y.grown(y.radius()/12)
	if onlyBars {
		y.low, yRuler.finest = 0, 1
	}
	p := newPlot(x, y, ruler{ticks: 9}, yRuler)
	p.X.Label.Text, p.Y.Label.Text = f.xLabel, f.yLabel
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)
	legend := plot.NewLegend()
	legend.TextStyle, legend.Top, legend.Left, legend.Padding = lettering(10), true, true, 4*px
	for i := range f.series {
		m := marks{&f.series[i], seriesColours[i%len(seriesColours)], len(f.series) == 1}
		if p.Add(m); i < len(f.legend) {
			legend.Add(f.legend[i], m)
		}
	}
	c = draw.Crop(c, margin, -2*margin, margin, -margin)
	if len(f.legend) > 0 { // beside the data, where it hides none
		width := min(legend.Rectangle(c).Size().X, chartWidth/3)
		legend.Draw(draw.Crop(c, c.Size().X-width, 0, 0, 0))
		c = draw.Crop(c, 0, -width-margin, 0, 0)
	}
	p.Draw(c)
}

// fit returns the size at which to draw p. Pixels are square, unless that would leave a sliver.
func (p *picture) fit(maxWidth, maxHeight vg.Length) vg.Point {
	width, height := vg.Length(p.width)*px, vg.Length(p.height)*px
	scale := min(maxWidth/width, maxHeight/height)
	if !p.heat && scale >= 1 { // by a whole factor, and only a small image
		scale = max(1, vg.Length(int(scale/2)))
	}
	if min(width, height)*scale >= 32*px {
		return vg.Point{X: width * scale, Y: height * scale}
	}
	return vg.Point{X: max(width*scale, 96*px), Y: max(height*scale, 96*px)}
}

func (f *Figure) layOutHeatMap() (size vg.Point, paint func(draw.Canvas)) {
	const barWidth = 14 * px
	pic := f.image
	area := pic.fit(640*px, 480*px)
	steps := func(length vg.Length, apart vg.Length) int { return max(2, int(length/apart)) }
	p := newPlot(span{-0.5, float64(pic.width) - 0.5}, span{-0.5, float64(pic.height) - 0.5},
		ruler{ticks: steps(area.X, 60*px), finest: 1}, ruler{ticks: steps(area.Y, 45*px), finest: 1, reversed: true})
	p.X.Label.Text, p.Y.Label.Text = f.xLabel, f.yLabel
	p.Add(backdrop{pic.pixels})

	ticks, labels, labelWidth := ruler{ticks: steps(area.Y, 50*px)}.Ticks(pic.values.low, pic.values.high), lettering(9), vg.Length(0)
	labels.YAlign = draw.YCenter
	for _, tick := range ticks {
		labelWidth = max(labelWidth, labels.Width(tick.Label))
	}
	right := margin + barWidth + 5*px + labelWidth + margin
	trial := draw.Canvas{Rectangle: vg.Rectangle{Max: area}}
	axes := area.Sub(p.DataCanvas(trial).Size())
	size = area.Add(axes).Add(vg.Point{X: margin + right, Y: 2 * margin})
	return size, func(c draw.Canvas) {
		c = draw.Crop(c, margin, -right, margin, -margin)
		p.Draw(c)
		bar := p.DataCanvas(c).Rectangle
		bar.Min.X, bar.Max.X = c.Max.X+margin, c.Max.X+margin+barWidth
		ramp := image.NewNRGBA(image.Rect(0, 0, 1, len(heatColours())))
		for i, colour := range heatColours() {
			ramp.SetNRGBA(0, ramp.Rect.Dy()-1-i, colour)
		}
		drawPixels(c, bar, ramp)
		for _, tick := range ticks {
			y := bar.Min.Y + bar.Size().Y*vg.Length(pic.values.share(tick.Value))
			c.StrokeLine2(p.Y.Tick.LineStyle, bar.Max.X, y, bar.Max.X+3*px, y)
			c.FillText(labels, vg.Point{X: bar.Max.X + 5*px, Y: y}, tick.Label)
		}
	}
}
