package display

import (
	"html"
	"strings"

	"github.com/rivo/uniseg"
)

// Table returns rows as aligned text, and as HTML in which they stay text. header may be nil.
func Table(header []string, rows [][]string) Bundle {
	var markup strings.Builder
	markup.WriteString("<table>")
	if header != nil {
		markup.WriteString("<thead>" + htmlRow("th", header) + "</thead>")
	}
	markup.WriteString("<tbody>")
	for _, row := range rows {
		markup.WriteString(htmlRow("td", row))
	}
	markup.WriteString("</tbody></table>")
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	return Bundle{"text/plain": aligned(rows), "text/html": markup.String()}
}

func htmlRow(tag string, cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		// Jupyter aligns cells to the right, and takes text between dollar signs for TeX outside code.
		text := html.EscapeString(cell)
		if strings.ContainsAny(cell, `$\`) {
			text = "<code>" + text + "</code>"
		}
		b.WriteString("<" + tag + ` style="text-align:left">` + text + "</" + tag + ">")
	}
	return "<tr>" + b.String() + "</tr>"
}

func aligned(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
		}
		lines[r] = strings.TrimRight(line.String(), " ")
	}
	return strings.Join(lines, "\n")
}
