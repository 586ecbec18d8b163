package repl

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// pictureProtocol goes by the environment, since asking the terminal would take its answer from a cell's input.
func pictureProtocol() string {
	name, program := os.Getenv("TERM"), os.Getenv("TERM_PROGRAM")
	switch {
	case os.Getenv("TMUX") != "" || strings.HasPrefix(name, "screen") || strings.HasPrefix(name, "tmux"): // they drop images
	case name == "xterm-kitty" || name == "xterm-ghostty":
		return "kitty"
	case program == "iTerm.app" || program == "WezTerm" || os.Getenv("LC_TERMINAL") == "iTerm2":
		return "iterm"
	}
	return "blocks"
}

// picture returns what draws a PNG in base64 on w, in whole lines, or "" if w cannot show it.
func picture(w io.Writer, encoded string) string {
	if encoded == "" || !painterFor(w) {
		return ""
	}
	columns, rows, _ := sizeOf(w)
	data := func() io.Reader { return base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)) }
	size, err := png.DecodeConfig(data())
	if err != nil {
		return ""
	}
	switch cmp.Or(os.Getenv("GPUSH_PICTURES"), pictureProtocol()) {
	case "kitty":
		keys := "a=T,f=100,q=2,"
		if window, err := unix.IoctlGetWinsize(int(w.(*os.File).Fd()), unix.TIOCGWINSZ); err == nil && window.Xpixel > 0 && size.Width > int(window.Xpixel) {
			keys += fmt.Sprintf("c=%d,", columns) // or it would be cut off
		}
		return kittyPicture(keys, encoded)
	case "iterm":
		return "\x1b]1337;File=inline=1:" + encoded + "\a\n"
	case "none":
		return ""
	}
	source, err := png.Decode(data())
	if err != nil {
		return ""
	}
	return halfBlocks(source, columns, max(1, rows-3), os.Getenv("COLORTERM") == "truecolor" || os.Getenv("COLORTERM") == "24bit")
}

func kittyPicture(keys, encoded string) string {
	const chunk = 4096
	var b strings.Builder
	for ; len(encoded) > chunk; keys, encoded = "", encoded[chunk:] {
		b.WriteString("\x1b_G" + keys + "m=1;" + encoded[:chunk] + "\x1b\\")
	}
	return b.String() + "\x1b_G" + keys + "m=0;" + encoded + "\x1b\\\n"
}

// halfBlocks draws two pixels in each character, which makes them about square.
func halfBlocks(source image.Image, columns, rows int, trueColor bool) string {
	size := source.Bounds().Size()
	scale := min(float64(columns)/float64(size.X), float64(2*rows)/float64(size.Y), 1)
	width, lines := max(1, int(float64(size.X)*scale+0.5)), max(1, int(float64(size.Y)*scale+1)/2)
	pixel := func(x, y int) string {
		area := image.Rect(x*size.X/width, y*size.Y/(2*lines), (x+1)*size.X/width, (y+1)*size.Y/(2*lines))
		area.Max.Y = max(area.Max.Y, area.Min.Y+1)
		r, g, b := shrink(source, area)
		return colorCode(r, g, b, trueColor)
	}
	var b strings.Builder
	for y := range lines {
		for x := range width {
			fmt.Fprintf(&b, "\x1b[38;%s;48;%sm▀", pixel(x, 2*y), pixel(x, 2*y+1))
		}
		b.WriteString("\x1b[0m\n")
	}
	return b.String()
}

// shrink returns the mean colour of an area on white. In one that is mostly blank, the darkest point
// counts for most, or a plot's lines would fade away.
func shrink(source image.Image, area image.Rectangle) (r, g, b int) {
	var sum [3]int
	darkest, blank, n := [3]int{255, 255, 255}, 0, area.Dx()*area.Dy()
	for i := range n {
		r, g, b, a := source.At(area.Min.X+i%area.Dx(), area.Min.Y+i/area.Dx()).RGBA()
		var c [3]int
		for j, v := range [...]uint32{r, g, b} {
			c[j] = int(v+0xffff-a) >> 8
			sum[j] += c[j]
		}
		if light := c[0] + c[1] + c[2]; light == 3*255 {
			blank++
		} else if light < darkest[0]+darkest[1]+darkest[2] {
			darkest = c
		}
	}
	for j := range sum {
		if sum[j] /= n; 2*blank >= n {
			sum[j] = (sum[j] + 3*darkest[j]) / 4
		}
	}
	return sum[0], sum[1], sum[2]
}

// colorCode gives a colour itself, or the nearest of xterm's 6x6x6 colours and 24 greys.
func colorCode(r, g, b int, trueColor bool) string {
	if trueColor {
		return fmt.Sprintf("2;%d;%d;%d", r, g, b)
	}
	if grey := (r + g + b) / 3; max(r, g, b)-min(r, g, b) < 12 && grey > 3 && grey < 247 {
		return fmt.Sprint("5;", 232+min((grey-3)/10, 23))
	}
	level := func(v int) int { // of 0, 95, 135, 175, 215 and 255
		if v < 115 {
			return min(v/48, 1)
		}
		return (v - 35) / 40
	}
	return fmt.Sprint("5;", 16+36*level(r)+6*level(g)+level(b))
}
