package buffer

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

const (
	edge       = 3   // elements shown at each end of a dimension
	shownWhole = 100 // elements, up to which a buffer is shown in full
	maxShown   = 512
)

// Header is a's type, shape and device.
func (a *Array) Header() string {
	return fmt.Sprintf("gpu.Buffer[%s] %v on %s", TypeName(a.Element.Host), a.shape, a.Device())
}

// Texts fetches the elements from low up to high, and returns each as fmt prints it.
func (a *Array) Texts(low, high int) []string {
	texts := make([]string, high-low)
	values := reflect.MakeSlice(reflect.SliceOf(a.Element.Host), len(texts), len(texts))
	a.View(low, high).Read("String", values.UnsafePointer(), len(texts))
	for i := range texts {
		texts[i] = fmt.Sprint(values.Index(i).Interface())
	}
	return texts
}

// String shows a's header and the values at its edges, and fetches only those.
func (a *Array) String() string {
	switch {
	case a == nil:
		return "<nil>"
	case a.Freed():
		return a.Header() + ", freed"
	case a.N == 0:
		return a.Header() + "\n[]"
	}
	// fmt would print a panic and carry on, so a kernel's fault is left for the next wait.
	d := a.On()
	d.Lock()
	hasFailed := a.Allocation.HasFailed()
	d.Unlock()
	if hasFailed {
		return a.Header() + ", after a kernel failed"
	}
	f := formatter{array: a}
	f.dimension(0, 0)
	var b strings.Builder
	b.WriteString(a.Header() + "\n")
	for i, piece := range f.pieces {
		if f.isValue[i] && len(a.shape) > 1 {
			b.WriteString(strings.Repeat(" ", f.width-utf8.RuneCountInString(piece)))
		}
		b.WriteString(piece)
	}
	return b.String()
}

type formatter struct {
	array   *Array
	pieces  []string
	isValue []bool
	values  int
	width   int
}

func (f *formatter) add(piece string, isValue bool) {
	f.pieces, f.isValue = append(f.pieces, piece), append(f.isValue, isValue)
	if isValue {
		f.values, f.width = f.values+1, max(f.width, utf8.RuneCountInString(piece))
	}
}

// dimension writes the part of the array that starts at element first.
func (f *formatter) dimension(axis, first int) {
	a := f.array
	extent, stride, separator := a.shape[axis], 1, " "
	for _, inner := range a.shape[axis+1:] {
		stride, separator = stride*inner, "\n"+strings.Repeat(" ", axis+1)
	}
	runs := [][2]int{{0, extent}}
	if a.N > shownWhole && extent > 2*edge {
		runs = [][2]int{{0, edge}, {extent - edge, extent}}
	}
	f.add("[", false)
	for r, run := range runs {
		if r > 0 {
			f.add(separator+"...", false)
		}
		var row []string
		if axis == len(a.shape)-1 {
			row = a.Texts(first+run[0], first+run[1])
		}
		for i := run[0]; i < run[1] && f.values < maxShown; i++ {
			if i > 0 {
				f.add(separator, false)
			}
			if row != nil {
				f.add(row[i-run[0]], true)
			} else {
				f.dimension(axis+1, first+i*stride)
			}
		}
		if f.values >= maxShown {
			f.add(" ...", false)
			break
		}
	}
	f.add("]", false)
}
