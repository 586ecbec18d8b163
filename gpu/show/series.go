package show

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gpush/gpush/gpu/internal/ops"
)

// How much a picture can hold. More is reduced on the device.
const (
	lineRuns     = 2048    // of a line over its indexes: several for each column of pixels
	curveRuns    = 1 << 14 // of a line that may turn back
	maxLength    = 5000    // of such a line, in widths of the figure
	maxDots      = 10_000
	cloudRows    = 200
	cloudColumns = 320
	maxBins      = 10_000
)

type style int

const (
	line  style = iota // through xs and ys, broken where they are not finite
	dots               // at xs and ys
	cloud              // counts in a grid over x and y, from the bottom row up
	bars               // counts in equal bins over x
)

// A series is one set of data, small enough to draw.
type series struct {
	style  style
	about  string
	x, y   span
	xs, ys []float64
	counts []int
}

// Line draws y over its indexes, or y over x: Line(y) or Line(x, y). Each is a buffer or a slice.
// A long line keeps its spikes. NaN and infinities leave gaps.
func Line(data ...any) *Figure { return new(Figure).Line(data...) }

// Scatter draws a dot at each (x[i], y[i]), or for over 10,000 points, how dense they are.
func Scatter(x, y any) *Figure { return new(Figure).Scatter(x, y) }

// Hist draws how many of the finite values fall in each of some equal bins. Their number may be given.
func Hist(values any, bins ...int) *Figure { return new(Figure).Hist(values, bins...) }

func (f *Figure) add(op string, s series) *Figure {
	if f.image != nil {
		fail(op, "nothing can be drawn over an image")
	}
	f.series = append(f.series, s)
	return f
}

// numbers takes a buffer or a slice with one number to an element.
func numbers(op, what string, data any) *ops.Numbers {
	n := ops.NumbersOf(op, what, data)
	if n.Parts > 1 {
		n.Release()
		fail(op, "each element of %s is %d numbers: use gpu.Map to pick one", what, n.Parts)
	}
	return n
}

// withPoints calls use with the coordinates of some points.
func withPoints(op string, xValues, yValues any, use func(x, y *ops.Numbers)) {
	x := numbers(op, "x", xValues)
	defer x.Release()
	y := numbers(op, "y", yValues)
	defer y.Release()
	if x.Len() != y.Len() {
		fail(op, "x has %d numbers and y has %d", x.Len(), y.Len())
	}
	use(x, y)
}

// Line adds a line to the figure.
func (f *Figure) Line(data ...any) *Figure {
	const op = "show.Line"
	s := series{style: line}
	switch len(data) {
	case 1:
		y := numbers(op, "y", data[0])
		defer y.Release()
		at := outline(lineRuns, y)
		for _, i := range at {
			s.xs = append(s.xs, float64(i))
		}
		s.ys, s.about = y.At(at), "a line through "+counted(y.Len(), "point")
		s.measure()
	case 2:
		withPoints(op, data[0], data[1], func(x, y *ops.Numbers) {
			// A curve that crosses the figure thousands of times fills it, so fewer strokes look the same.
			for runs := curveRuns; runs == curveRuns || s.length() > maxLength; runs /= 2 {
				at := outline(runs, x, y)
				s.xs, s.ys = x.At(at), y.At(at)
				s.measure()
			}
			s.about = "a line through " + counted(y.Len(), "point")
		})
	default:
		fail(op, "give y, or x and y, not %d arguments; .Line adds another line to a figure", len(data))
	}
	return f.add(op, s)
}

// outline returns, in order, the indexes of the two ends and of each run's extremes in every coordinate.
func outline(runs int, coordinates ...*ops.Numbers) []int {
	n := coordinates[0].Len()
	if n == 0 {
		return nil
	} else if n <= 2*runs {
		runs = n
	}
	at := []int{0, n - 1}
	for _, c := range coordinates {
		at = append(at, c.Extremes(runs)...)
	}
	slices.Sort(at)
	return slices.Compact(at)
}

// measure finds the ranges of the points that can be drawn.
func (s *series) measure() {
	s.x, s.y = nothing, nothing
	for i, x := range s.xs {
		if y := s.ys[i]; isFinite(x) && isFinite(y) {
			s.x, s.y = s.x.join(span{x, x}), s.y.join(span{y, y})
		}
	}
}

// length is how far the line goes, in widths and heights of the figure.
func (s *series) length() (total float64) {
	x, y := s.x.opened(), s.y.opened()
	for i := 1; i < len(s.xs); i++ {
		if step := math.Hypot(x.share(s.xs[i])-x.share(s.xs[i-1]), y.share(s.ys[i])-y.share(s.ys[i-1])); isFinite(step) {
			total += step
		}
	}
	return total
}

// Scatter adds dots to the figure.
func (f *Figure) Scatter(x, y any) *Figure {
	const op = "show.Scatter"
	s := series{style: dots}
	withPoints(op, x, y, func(x, y *ops.Numbers) {
		if s.about = "a scatter of " + counted(x.Len(), "point"); x.Len() <= maxDots {
			at := outline(maxDots, x)
			s.xs, s.ys = x.At(at), y.At(at)
			s.measure()
			return
		}
		s.style, s.x, s.y = cloud, rangeOf(x).opened(), rangeOf(y).opened()
		s.counts = ops.Count(s.y.bins(y, cloudRows), s.x.bins(x, cloudColumns))
	})
	return f.add(op, s)
}

// Hist adds a histogram to the figure.
func (f *Figure) Hist(values any, bins ...int) *Figure {
	const op = "show.Hist"
	if len(bins) > 1 || len(bins) == 1 && (bins[0] < 1 || bins[0] > maxBins) {
		fail(op, "give one number of bins, from 1 to %d, not %v", maxBins, bins)
	}
	v := numbers(op, "the data", values)
	defer v.Release()
	found := rangeOf(v)
	s, n := series{style: bars, x: found.opened()}, min(max(10, int(math.Sqrt(float64(v.Len())))), 80)|1 // odd, so that a constant is in the middle of one
	if len(bins) == 1 {
		n = bins[0]
	} else if v.Kind < reflect.Float32 && v.Len() > 0 && found.magnitude() < 1<<50 {
		// Each bin takes equally many integers, or some would stand out for that alone.
		count := found.high - found.low + 1
		width := 1.0
		if count > 256 {
			width = math.Ceil(count / float64(n))
		}
		n = int(math.Ceil(count / width))
		s.x = span{found.low - 0.5, found.low - 0.5 + float64(n)*width}
	}
	s.counts = ops.Count(s.x.bins(v, n))
	s.y = span{0, float64(max(1, slices.Max(s.counts)))}
	s.about = fmt.Sprintf("a histogram of %s in %s", counted(v.Len(), "value"), counted(n, "bin"))
	return f.add(op, s)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
