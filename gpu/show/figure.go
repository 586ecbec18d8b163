package show

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/internal/files"
)

// A Figure is a picture of data as it was when the figure was made. It keeps no buffer alive.
// Its methods change it and return it, so that calls can be chained.
type Figure struct {
	title, xLabel, yLabel string
	legend                []string
	series                []series
	image                 *picture // in place of series
}

// Title sets the text above the figure.
func (f *Figure) Title(text string) *Figure {
	f.title = display.Printable(text)
	return f
}

// XLabel names the horizontal axis.
func (f *Figure) XLabel(text string) *Figure {
	f.xLabel = display.Printable(text)
	return f
}

// YLabel names the vertical axis.
func (f *Figure) YLabel(text string) *Figure {
	f.yLabel = display.Printable(text)
	return f
}

// Legend names the figure's lines, scatters and histograms, in the order they were added.
func (f *Figure) Legend(names ...string) *Figure {
	f.legend = nil
	for _, name := range names {
		f.legend = append(f.legend, display.Printable(name))
	}
	return f
}

// Save writes a .png, .jpg or .svg file. A failed write leaves the old file whole.
func (f *Figure) Save(path string) {
	files.Replace("Save", path, []string{".png", ".jpg", ".jpeg", ".svg"}, func(w io.Writer) error {
		return f.render(w, strings.ToLower(filepath.Ext(path)))
	})
}

// String says what the figure is, for where it cannot be drawn.
func (f *Figure) String() string {
	var parts []string
	if f.image != nil {
		parts = append(parts, f.image.about)
	}
	for _, s := range f.series {
		parts = append(parts, s.about)
	}
	name := "Figure"
	if f.title != "" {
		name += fmt.Sprintf(" %q", f.title)
	}
	return fmt.Sprintf(`%s: %s (.Save("NAME.png") writes it)`, name, strings.Join(parts, "; "))
}

// Bundle is how a front end gets at the figure.
func (f *Figure) Bundle() display.Bundle {
	var png bytes.Buffer
	if err := f.render(&png, ".png"); err != nil {
		fail("show", "drawing the figure: %w", err)
	}
	return display.Bundle{"text/plain": f.String(), "image/png": base64.StdEncoding.EncodeToString(png.Bytes())}
}
