package inspector

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"ulplab/inspector/view"
)

// Plot is the view of a user's own plot of the data called name, and the plot
// as that view has it: a lone series names the axis, and needs no legend.
func Plot(p view.Plot, name string) (view.Doc, view.Plot) {
	p.Name = cmp.Or(p.Title, "plot")
	var d view.Doc
	switch h := p.Heat; {
	case h != nil && len(h.Values) < h.SpanRows*h.SpanCols:
		e := extentOf(h.Values)
		d = view.New(view.Plain, "%s has %s, the largest of magnitude %.4g.", codeName(name), view.Count(h.SpanRows*h.SpanCols, "value"), max(0, -e.least, e.most))
	case h != nil:
		d = valuesHeadline(name, h.Values)
	case len(p.Series) > 1:
		d = seriesHeadline(p.Series)
	default:
		d = valuesHeadline(name, p.Series[0].Y)
		p.Series = slices.Clone(p.Series)
		s, axis := &p.Series[0], &p.Y
		if s.Kind == view.Histogram {
			axis = &p.X
		}
		if !strings.HasPrefix(s.Name, "[") && !strings.HasPrefix(s.Name, "(") { // data written out is no name
			axis.Label = cmp.Or(axis.Label, s.Name)
		}
		s.Name = ""
	}
	d.Add(p)
	if dropped := droppedByLog(p); dropped != nil && len(p.Series) > 1 {
		d.Add(view.Notef(view.Warn, "A log axis cannot show zero or less, so it leaves out %s.", andList(firstFew(dropped, 6))))
	}
	return d, p
}

// droppedByLog says how much of each series a log axis leaves out.
func droppedByLog(p view.Plot) (dropped []string) {
	for _, s := range p.Series {
		n := 0
		for i, y := range s.Y {
			if s.Kind != view.Histogram && (p.Y.Log && y <= 0 || p.X.Log && i < len(s.X) && s.X[i] <= 0) {
				n++
			}
		}
		if n > 0 {
			dropped = append(dropped, either(n == len(s.Y), "all", view.Count(n, "point"))+" of "+s.Name)
		}
	}
	return dropped
}

func valuesHeadline(name string, values []float64) view.Doc {
	return view.New(view.Plain, "%s has %s%s.", codeName(name), view.Count(len(values), "value"),
		extentOf(values).text(", and nothing finite to draw", ", and each finite one is %s", ", from %s to %s"))
}

// seriesHeadline gives the range of each of a few series, or names the lowest and the highest of many.
func seriesHeadline(series []view.Series) view.Doc {
	var clauses []any
	var lowest, highest string
	all := extentOf(nil)
	for _, s := range series {
		e := extentOf(s.Y)
		clauses = append(clauses, "; ", codeName(s.Name), e.text(" has nothing finite", " stays at %s", " lies between %s and %s"))
		if e.least < all.least {
			all.least, lowest = e.least, s.Name
		}
		if e.most > all.most {
			all.most, highest = e.most, s.Name
		}
	}
	switch {
	case len(series) <= 3:
		return view.New(view.Plain, "%s.", view.Join(clauses[1:]...))
	case all.least < all.most:
		return view.New(view.Plain, "Of %d series, %s goes lowest, to %s, and %s highest, to %s.",
			len(series), codeName(lowest), all.end(all.least), codeName(highest), all.end(all.most))
	}
	return view.New(view.Plain, "All %d series %s.", len(series), all.text("have nothing finite", "stay at %s", ""))
}

// An extent is the range of some finite values.
type extent struct{ least, most float64 }

func extentOf(values []float64) extent {
	e := extent{math.Inf(1), math.Inf(-1)}
	for _, x := range values {
		if !math.IsInf(x, 0) && !math.IsNaN(x) {
			e.least, e.most = min(e.least, x), max(e.most, x)
		}
	}
	return e
}

// end spells one end with the digits that tell it from the other.
func (e extent) end(x float64) view.Text {
	const leastRounded, mostSpelt = 1e4, 1e9
	if size := math.Abs(x); x == math.Trunc(x) && size >= leastRounded && size < mostSpelt { // likely a count
		return view.Bold(view.Of(int(x)))
	}
	return view.Bold(view.Number(either(e.most-e.least < 0.01*math.Abs(e.most), "%s", "%.4g"), x))
}

// text fills in the phrase for no values, for one, or for a range.
func (e extent) text(none, one, between string) view.Text {
	switch {
	case e.least > e.most:
		return view.Of(none)
	case e.least == e.most:
		return view.Textf(one, e.end(e.least))
	}
	return view.Textf(between, e.end(e.least), e.end(e.most))
}

// matrixPlot draws a map of a matrix.
func matrixPlot(title string, h *view.Heat) view.Plot {
	return view.Plot{Title: title, Heat: h, X: view.Axis{Label: "column"}, Y: view.Axis{Label: "row"}}
}

// classPlot draws a map that has a class for each block of a matrix. Its legend
// has at least so many classes, and those beyond them only as far as they occur.
func classPlot[C ~uint8](title string, h view.Heat, blocks []C, least int) view.Plot {
	h.Classes = h.Classes[:max(least, int(slices.Max(blocks))+1)]
	for _, class := range blocks {
		h.Values = append(h.Values, float64(class))
	}
	return matrixPlot(title, &h)
}

// seriesNamed returns the series of p that has s's name, and adds s if there is none.
func seriesNamed(p *view.Plot, s view.Series) *view.Series {
	i := slices.IndexFunc(p.Series, func(other view.Series) bool { return other.Name == s.Name })
	if i < 0 {
		i, p.Series = len(p.Series), append(p.Series, s)
	}
	return &p.Series[i]
}

// addPoint extends a series.
func addPoint(s *view.Series, x, y float64) { s.X, s.Y = append(s.X, x), append(s.Y, y) }
