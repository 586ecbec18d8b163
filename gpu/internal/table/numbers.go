package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver"
)

// isMissing reports whether a cell is what a spreadsheet, R or a database writes for no value.
func isMissing(cell string) bool {
	switch cell {
	case "NA", "N/A", "n/a", "#N/A", "NULL", "null":
		return true
	}
	return false
}

// withPoint replaces a decimal comma, and the minus sign of typography.
func withPoint(cell string) string {
	return strings.Replace(strings.Replace(cell, ",", ".", 1), "−", "-", 1)
}

// isNumber reports whether a cell is meant as a number, even one that cannot be read.
func isNumber(cell string) bool {
	cell = strings.TrimSpace(cell)
	_, err := strconv.ParseFloat(withPoint(cell), 64)
	return !errors.Is(err, strconv.ErrSyntax) || isMissing(cell) || hasGroups(cell)
}

func isWord(cell string) bool { return strings.TrimSpace(cell) != "" && !isNumber(cell) }

// hasGroups reports whether a cell is digits with several marks among them, as in 1,234.5 or 1.234.567.
func hasGroups(cell string) bool {
	marks := strings.Count(cell, ",") + strings.Count(cell, ".")
	return marks > 1 && strings.Trim(cell, "+-0123456789,.") == "" && strings.ContainsAny(cell, "0123456789")
}

// A sighting is the first cell of some kind.
type sighting struct {
	cell string
	row  int
}

// A mark is what has been seen of points, or of commas.
type mark struct {
	first     sighting
	isDecimal bool // in some number it cannot be between thousands
}

func (m *mark) see(cell string, at, row int) {
	if m.first.row == 0 {
		m.first = sighting{strings.Clone(cell), row}
	}
	if !m.isDecimal {
		whole := strings.TrimLeft(cell[:at], "+-−")
		m.isDecimal = len(cell)-at-1 != 3 || whole == "" || len(whole) > 3 || whole[0] == '0'
	}
}

type decimalMarks struct{ point, comma mark }

func (m *decimalMarks) add(later decimalMarks) {
	join := func(a, b mark) mark { return mark{cmp.Or(a.first, b.first), a.isDecimal || b.isDecimal} }
	m.point, m.comma = join(m.point, later.point), join(m.comma, later.comma)
}

// check refuses numbers in which a mark may be between thousands. Semicolons between the cells go with decimal commas.
func (m *decimalMarks) check(l *layout) error {
	const advice = "save the numbers without a separator between thousands"
	point, comma := m.point.first, m.comma.first
	switch {
	case point.row != 0 && comma.row != 0:
		return fmt.Errorf("row %d has %.40s and row %d has %.40s, so the decimal mark is ambiguous: %s, and with one mark", point.row, point.cell, comma.row, comma.cell, advice)
	case comma.row != 0 && !m.comma.isDecimal && l.separator != ';':
		return fmt.Errorf("row %d has %.40s, which is ambiguous, since its comma may be a decimal one or between thousands: %s, and with points", comma.row, comma.cell, advice)
	case point.row != 0 && !m.point.isDecimal && l.separator == ';' && l.hasCommas:
		return fmt.Errorf("row %d has %.40s, which is ambiguous, since other columns have decimal commas: %s", point.row, point.cell, advice)
	}
	return nil
}

func (p *part) addNumber(cell string, row int) error {
	var room [1]uint64
	if err := p.parse(&room[0], cell, row); err != nil {
		return err
	}
	p.numbers = append(p.numbers, driver.Bytes(room[:])[:p.elem.Size]...)
	return nil
}

func (p *part) parse(bits *uint64, cell string, row int) error {
	if cell == "" || isMissing(cell) {
		if p.elem.IsInteger() {
			return fmt.Errorf("the cell is empty, and %s has no NaN: load it as float64", p.elem)
		}
		cell = "NaN"
	}
	text, precision := cell, 64
	if at := strings.IndexByte(cell, '.'); at >= 0 {
		p.marks.point.see(cell, at, row)
	} else if at := strings.IndexByte(cell, ','); at >= 0 {
		p.marks.comma.see(cell, at, row)
		text = withPoint(cell)
	} else if p.elem.IsInteger() && p.parseInteger(bits, cell) {
		return nil
	}
	if p.elem.IsFloat() {
		precision = 8 * p.elem.Size
	}
	f, err := strconv.ParseFloat(text, precision)
	if err != nil && strings.HasPrefix(text, "−") {
		f, err = strconv.ParseFloat("-"+strings.TrimPrefix(text, "−"), precision)
	}
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return p.notANumber(cell)
	case err == nil && !p.elem.IsInteger() && p.elem.SetNumber(unsafe.Pointer(bits), f):
		return nil
	case err == nil && p.elem.IsInteger() && math.Abs(f) < 1<<53 && p.parseInteger(bits, strconv.FormatFloat(f+0, 'f', -1, 64)):
		return nil // such as 3.0
	}
	return fmt.Errorf("%s cannot hold %.40s: load it as a type that can, such as float64", p.elem, cell)
}

func (p *part) parseInteger(bits *uint64, text string) bool {
	if p.elem.IsSigned() {
		n, err := strconv.ParseInt(text, 10, 8*p.elem.Size)
		*bits = uint64(n)
		return err == nil
	}
	n, err := strconv.ParseUint(text, 10, 8*p.elem.Size)
	*bits = n
	return err == nil
}

func (p *part) notANumber(cell string) error {
	switch {
	case hasGroups(cell):
		return fmt.Errorf("%.40q is not a number: if it has separators between thousands, save it without them", cell)
	case p.end-p.first > 1 && p.header != nil:
		return fmt.Errorf("%.40q is not a number: to load one column, give its name after the file's", cell)
	}
	return fmt.Errorf("%.40q is not a number", cell)
}
