package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"ulplab/inspector/view"
)

// The size of a chart in characters.
const (
	textCols = 60
	textRows = 12
	barCols  = 36
	glyphs   = "*o+x#@%&"
)

// text is the chart in characters.
func (c *chart) text() []string {
	var lines []string
	var curves []*series
	if c.cells != nil {
		lines = c.cells.text(c.X, c.Y)
	}
	for _, s := range c.drawn {
		if s.Kind == view.Bars || s.Kind == view.Histogram {
			lines = append(lines, c.barText(s)...)
		} else {
			curves = append(curves, s)
		}
	}
	if curves != nil && c.up.seen && c.cells == nil {
		lines = append(lines, c.curveText(curves)...)
	}
	for _, s := range curves {
		lines = append(lines, fmt.Sprintf("%c %s", glyphs[s.index%len(glyphs)], c.summary(s)))
	}
	for _, r := range c.Rules {
		axis := map[bool]string{true: "x", false: "y"}[r.Vertical]
		lines = append(lines, fmt.Sprintf("- %s at %s = %s", cmp.Or(r.Label, "line"), axis, brief(r.At, 4)))
	}
	for _, note := range c.notes {
		if c.cells == nil || !slices.Contains(c.cells.notes(), note) {
			lines = append(lines, note)
		}
	}
	return lines
}

// name spells a place on an axis, with the digits that tell it from the rest.
func (s *scale) name(v float64) string {
	switch {
	case v >= 0 && v < float64(len(s.Names)) && v == math.Trunc(v):
		return shorten(s.Names[int(v)], 40)
	case s.hi-s.lo < 1e-2*math.Abs(s.lo):
		return brief(v, -1)
	}
	return brief(v, 4)
}

func (s *scale) caption(otherwise string) string {
	if s.Log {
		return cmp.Or(s.Label, otherwise) + " (log)"
	}
	return cmp.Or(s.Label, otherwise)
}

func (c *chart) barText(s *series) []string {
	var names, values []string
	var lengths []int
	for i, y := range s.Y {
		if s.edges != nil && y == 0 && (i == 0 || s.Y[i-1] == 0) {
			continue // one empty bin stands for a run of them
		}
		switch {
		case s.whole:
			names = append(names, brief(math.Round(s.edges[i]/2+s.edges[i+1]/2)+0, -1))
		case s.edges != nil:
			names = append(names, c.across.name(s.edges[i])+" to "+c.across.name(s.edges[i+1]))
		default:
			names = append(names, c.across.name(s.x(i)))
		}
		length := 0
		if c.up.admits(y) && y != 0 {
			base := 0.0
			if !c.up.Log {
				base = c.up.share(0)
			}
			length = min(max(int(math.Abs(c.up.share(y)-base)*barCols), 1), barCols)
		}
		lengths, values = append(lengths, length), append(values, s.detail(i, brief(y, 4)))
	}
	lines := []string{c.up.caption("value")}
	if c.X.Label != "" {
		lines[0] += " by " + c.X.Label
	}
	if s.Name != "" {
		lines[0] = s.Name + ": " + lines[0]
	}
	for i, name := range names {
		lines = append(lines, fmt.Sprintf("%*s │%s %s", widest(names), name, strings.Repeat("█", lengths[i]), values[i]))
	}
	return lines
}

// detail adds the interval and the label of point i to its value.
func (s *series) detail(i int, value string) string {
	var label string
	if i < len(s.Labels) {
		label = s.Labels[i]
	}
	if spells(label, s.Y[i]) {
		value, label = label, ""
	}
	if low, high, ok := s.interval(i); ok {
		value += fmt.Sprintf(" [%s, %s]", brief(low, 4), brief(high, 4))
	}
	if label != "" && label != value {
		value += " (" + label + ")"
	}
	return value
}

// spells reports whether a label is just y, to as many decimals as it has.
func spells(label string, y float64) bool {
	digits := strings.ReplaceAll(label, ",", "")
	_, decimals, _ := strings.Cut(digits, ".")
	return digits == strconv.FormatFloat(y, 'f', len(decimals), 64) && (decimals != "" || y == math.Trunc(y))
}

func widest(texts []string) (n int) {
	for _, t := range texts {
		n = max(n, len([]rune(t)))
	}
	return n
}

// sketch marks a series' points in a grid of characters, and joins those of a line with dots.
func (c *chart) sketch(cells []byte, s *series) {
	cell := func(at point) *byte { return &cells[int(at.y+0.501)*textCols+int(at.x+0.501)] }
	var last *point
	for i, y := range s.Y {
		u, v := c.across.unit(s.x(i)), c.up.unit(y)
		if !c.across.admits(s.x(i)) || !c.up.admits(y) || !within(u) || !within(v) {
			last = nil
			continue
		}
		at := point{u * (textCols - 1), (1 - v) * (textRows - 1)}
		for k := 1.0; last != nil && k < at.x-last.x; k++ {
			between := point{last.x + k, last.y}
			if s.Kind == view.Lines {
				between.y += (at.y - last.y) * k / (at.x - last.x)
			}
			if *cell(between) == ' ' {
				*cell(between) = '.'
			}
		}
		*cell(at) = glyphs[s.index%len(glyphs)]
		if s.Kind != view.Scatter && len(s.Y) < textCols {
			last = new(at)
		}
	}
}

func (c *chart) curveText(curves []*series) []string {
	cells := []byte(strings.Repeat(" ", textRows*textCols))
	for _, s := range curves {
		c.sketch(cells, s)
	}
	var names [textRows]string
	names[0], names[textRows-1] = c.up.name(c.up.hi), c.up.name(c.up.lo)
	margin := widest(names[:])
	lines := []string{c.up.caption("y")}
	for r, name := range names {
		lines = append(lines, fmt.Sprintf("%*s │%s", margin, name, cells[r*textCols:][:textCols]))
	}
	first, last := c.across.name(c.across.lo), c.across.name(c.across.hi)
	return append(lines,
		fmt.Sprintf("%*s └%s %s", margin, "", strings.Repeat("─", textCols), c.across.caption("x")),
		fmt.Sprintf("%*s  %s %*s", margin, "", first, max(textCols-1-len([]rune(first)), 0), last))
}

// summary lists a few points, or gives the range of many.
func (c *chart) summary(s *series) string {
	name := cmp.Or(s.Name, c.Y.Label, "y") + ": "
	if len(s.Y) > 0 && len(s.Y) <= 16 {
		var points []string
		for i, y := range s.Y {
			points = append(points, c.across.name(s.x(i))+" → "+s.detail(i, c.up.name(y)))
		}
		return name + strings.Join(points, ", ")
	}
	var span scale
	for _, y := range s.Y {
		span.include(y)
	}
	name += view.Count(len(s.Y), "point")
	if !span.seen {
		return name
	}
	return fmt.Sprintf("%s, least %s, greatest %s, last %s", name, c.up.name(span.lo), c.up.name(span.hi), c.up.name(s.Y[len(s.Y)-1]))
}

func (h *heat) text(x, y view.Axis) []string {
	symbols, legend := h.symbols()
	rows, cols := min(h.Rows, 16), min(h.Cols, 64)
	img := h.shrink(rows, cols)
	_, up := h.axes(x, y)
	names := make([]string, rows)
	for r := range names {
		names[r] = up.name(float64(r * h.Rows / rows * h.SpanRows / h.Rows))
	}
	lines := []string{fmt.Sprintf("%d×%d, %s down and %s across", h.SpanRows, h.SpanCols, cmp.Or(y.Label, "row"), cmp.Or(x.Label, "column"))}
	if len(x.Names) > 0 {
		lines[0] += " (" + strings.Join(x.Names, ", ") + ")"
	}
	if rows < h.Rows || cols < h.Cols {
		lines[0] += "; each character is the extreme of its block"
	}
	for r, name := range names {
		var row strings.Builder
		for c := range cols {
			if h.Cols <= 10 && rows == h.Rows && len(h.Classes) == 0 {
				fmt.Fprintf(&row, "%9s ", brief(h.Values[r*h.Cols+c], 3))
				legend = h.Label
			} else {
				row.WriteRune(symbols[img.ColorIndexAt(c, r)])
			}
		}
		lines = append(lines, fmt.Sprintf("%*s │%s│", widest(names), name, &row))
	}
	if legend != "" {
		lines = append(lines, legend)
	}
	return lines
}

// symbols gives a character for each entry of the palette, and says what they mean.
func (h *heat) symbols() (symbols []rune, legend string) {
	symbols = []rune{blank: ' ', infinite: 'I', notANumber: 'N'}
	var meanings []string
	for i, c := range h.Classes {
		const marks = ".#o+x*@%&=abcdefghijklmnpqrstuvwyz"
		symbols = append(symbols, rune(marks[i%len(marks)]))
		meanings = append(meanings, fmt.Sprintf("'%c' %s", symbols[firstShade+i], c.Name))
	}
	if len(h.Classes) == 0 {
		ramp := []rune("·░▒▓█")
		if h.diverging {
			ramp = []rune("=-·+#")
		}
		for i := range shades {
			symbols = append(symbols, ramp[i*len(ramp)/shades])
		}
		if s := h.scale; s.seen {
			meanings = append(meanings, fmt.Sprintf("%s: %s from %s to %s", s.caption(cmp.Or(h.Label, "value")), string(ramp), s.name(s.lo), s.name(s.hi)))
		}
	}
	for i := range specials {
		if name := h.special(i); name != "" {
			meanings = append(meanings, fmt.Sprintf("'%c' %s", symbols[i], name))
		}
	}
	return symbols, strings.Join(meanings, "; ")
}
