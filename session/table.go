package session

import (
	"html"
	"slices"
	"strconv"
	"strings"

	"github.com/gpush/gpush/gpu"
	"github.com/gpush/gpush/gpu/display"
	"github.com/gpush/gpush/gpu/host"
)

const gap = -1

// shownIndexes is all of 0 to n-1, or those at each end with a gap between.
func shownIndexes(n int) (indexes []int) {
	const edge = 5
	for i := 0; i < n; i++ {
		if indexes = append(indexes, i); i == edge-1 && n > 2*edge+2 {
			indexes, i = append(indexes, gap), n-edge-1
		}
	}
	return indexes
}

func fitsInTable(a *host.Array) bool {
	return !a.Freed() && a.Len() > 0 && len(a.Shape()) > 0 && a.Elem().Size() <= 64
}

// bufferHTML is a table of the values at a's edges. Its columns are the last dimension, and its rows all the others.
func bufferHTML(a *host.Array) string {
	shape := a.Shape()
	outer, width := shape[:len(shape)-1], shape[len(shape)-1]
	columns, header := shownIndexes(width), []string{""}
	for _, column := range columns {
		header = append(header, strings.Replace(strconv.Itoa(column), strconv.Itoa(gap), "…", 1))
	}
	var rows [][]string
	for _, r := range shownIndexes(a.Len() / width) {
		if r == gap {
			rows = append(rows, strings.Split(strings.Repeat("⋮", len(header)), ""))
			continue
		}
		row, start, end := []string{rowLabel(r, outer)}, r*width, (r+1)*width
		if edge := slices.Index(columns, gap); edge >= 0 {
			row, start = slices.Concat(row, a.Texts(start, start+edge), []string{"…"}), end-edge
		}
		rows = append(rows, append(row, a.Texts(start, end)...))
	}
	return "<code>" + html.EscapeString(a.Header()) + "</code>" + display.Table(header, rows)["text/html"]
}

func rowLabel(row int, extents []int) string {
	indexes := make([]string, len(extents))
	for i, extent := range slices.Backward(extents) {
		indexes[i], row = strconv.Itoa(row%extent), row/extent
	}
	if len(indexes) == 0 {
		return ""
	}
	return "[" + strings.Join(indexes, " ") + "]"
}

func devicesHTML(devices []gpu.DeviceInfo) string {
	var rows [][]string
	for _, d := range devices {
		rows = append(rows, []string{d.Name(), d.Model, host.Size(d.Memory), strconv.Itoa(d.Units)})
	}
	return display.Table([]string{"DEVICE", "MODEL", "MEMORY", "UNITS"}, rows)["text/html"]
}
