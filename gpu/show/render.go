package show

import (
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// px is one pixel of a PNG.
const px = vg.Inch / vgimg.DefaultDPI

const (
	chartWidth, chartHeight = 720 * px, 420 * px
	margin                  = 12 * px
	titleHeight             = 30 * px
)

// render writes f in the format that a file's extension names.
func (f *Figure) render(w io.Writer, extension string) error {
	size, paint := vg.Point{X: chartWidth, Y: chartHeight}, f.paintChart
	if f.image != nil && f.image.heat {
		size, paint = f.layOutHeatMap()
	} else if f.image != nil {
		size, paint = f.image.fit(960*px, 720*px), func(c draw.Canvas) { drawPixels(c, c.Rectangle, f.image.pixels) }
	}
	var top, side vg.Length
	heading := lettering(12, text.XCenter, text.YTop)
	if f.title != "" { // it may be wider than a small image
		missing := max(0, min(heading.Width(f.title)+2*margin, chartWidth)-size.X)
		top, side = titleHeight, vg.Length(int(missing/2/px))*px
	}
	size = size.Add(vg.Point{X: 2 * side, Y: top})
	paintAll := func(c draw.Canvas) {
		c.SetColor(color.White)
		c.Fill(c.Path())
		c.FillText(heading, vg.Point{X: c.Center().X, Y: c.Max.Y - 6*px}, f.title)
		paint(draw.Crop(c, side, -side, 0, -top))
	}
	if extension == ".svg" {
		canvas := vgsvg.New(size.X, size.Y)
		paintAll(draw.New(canvas))
		_, err := canvas.WriteTo(w)
		return err
	}
	canvas := vgimg.New(size.X, size.Y)
	if paintAll(draw.New(canvas)); extension == ".png" {
		return png.Encode(w, canvas.Image())
	}
	return jpeg.Encode(w, canvas.Image(), &jpeg.Options{Quality: 95})
}

func (f *Figure) paintChart(c draw.Canvas) {
	x, y, onlyBars := nothing, nothing, true
	var all []marks
	for i, s := range f.series {
		x, y, onlyBars = x.join(s.x), y.join(s.y), onlyBars && s.style == bars
		all = append(all, marks{&s, seriesColours[i%len(seriesColours)], len(f.series) == 1})
	}
	x, y, finest := x.opened(), y.opened(), 0.0
	if x, y = x.grown(x.radius()/25), y.grown(y.radius()/12); onlyBars {
		y.low, finest = 0, 1
	}
	across, up := newAxis(x, 9, 0, f.xLabel), newAxis(y, 8, finest, f.yLabel)
	c = draw.Crop(c, margin+up.width(), -2*margin, margin+across.height(), -margin)
	c.Max.X -= drawLegend(c, f.legend[:min(len(f.legend), len(all))], all)
	for _, t := range across.ticks {
		x := across.place(t.value, c.Min.X, c.Max.X)
		c.StrokeLine2(grid, x, c.Min.Y, x, c.Max.Y)
	}
	for _, t := range up.ticks {
		y := up.place(t.value, c.Min.Y, c.Max.Y)
		c.StrokeLine2(grid, c.Min.X, y, c.Max.X, y)
	}
	for _, m := range all {
		m.draw(c, across, up)
	}
	across.drawBelow(c)
	up.drawBeside(c, true)
}

// drawLegend takes the right of c, where it hides no data, and returns its width.
func drawLegend(c draw.Canvas, names []string, all []marks) (width vg.Length) {
	const sample, line = 24 * px, 20 * px
	style := lettering(10, text.XLeft, text.YCenter)
	for _, name := range names {
		width = min(max(width, margin+sample+2*gap+style.Width(name)), chartWidth/3)
	}
	for i, name := range names {
		left, y := c.Max.X-width+margin, c.Max.Y-line*(vg.Length(i)+0.5)
		key := vg.Rectangle{Min: vg.Point{X: left, Y: y - line/4}, Max: vg.Point{X: left + sample, Y: y + line/4}}
		all[i].drawSample(draw.Canvas{Canvas: c.Canvas, Rectangle: key})
		c.FillText(style, vg.Point{X: key.Max.X + 2*gap, Y: y}, name)
	}
	return width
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
	p := f.image
	area := p.fit(640*px, 480*px)
	across := newAxis(span{-0.5, float64(p.width) - 0.5}, int(area.X/(60*px)), 1, f.xLabel)
	down := newAxis(span{-0.5, float64(p.height) - 0.5}, int(area.Y/(45*px)), 1, f.yLabel)
	down.reversed = true
	scale := newAxis(p.values, int(area.Y/(50*px)), 0, "")
	left, right, bottom := margin+down.width(), margin+barWidth+scale.width()+margin, margin+across.height()
	return area.Add(vg.Point{X: left + right, Y: bottom + margin}), func(c draw.Canvas) {
		c = draw.Crop(c, left, -right, bottom, -margin)
		drawPixels(c, c.Rectangle, p.pixels)
		across.drawBelow(c)
		down.drawBeside(c, true)

		c.Min.X, c.Max.X = c.Max.X+margin, c.Max.X+margin+barWidth
		ramp := image.NewNRGBA(image.Rect(0, 0, 1, len(heatColours())))
		for i, colour := range heatColours() {
			ramp.SetNRGBA(0, ramp.Rect.Dy()-1-i, colour)
		}
		drawPixels(c, c.Rectangle, ramp)
		scale.drawBeside(c, false)
	}
}
