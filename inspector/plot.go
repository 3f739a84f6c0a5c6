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
	subject, points, span := view.Code(clipped(name, 50)), 0, extent{math.Inf(1), math.Inf(-1)}
	for _, s := range p.Series {
		points += len(s.Y)
		span.add(s.Y)
	}
	switch {
	case p.Heat != nil && len(p.Heat.Values) < p.Heat.SpanRows*p.Heat.SpanCols:
		largest := extent{}
		largest.add(p.Heat.Values)
		d := view.New(view.Plain, "%s has %s, the largest of magnitude %.4g.", subject,
			view.Count(p.Heat.SpanRows*p.Heat.SpanCols, "value"), max(-largest.least, largest.most))
		d.Add(p)
		return d, p
	case p.Heat != nil:
		points = len(p.Heat.Values)
		span.add(p.Heat.Values)
	case len(p.Series) > 1:
		subject = view.Textf("The plot of %d series", len(p.Series))
	default:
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
	d := view.New(view.Plain, "%s has %s%s.", subject, view.Count(points, "value"), span.text())
	d.Add(p)
	return d, p
}

// An extent is the range of some finite values.
type extent struct{ least, most float64 }

func (e *extent) add(values []float64) {
	for _, x := range values {
		if !math.IsInf(x, 0) && !math.IsNaN(x) {
			e.least, e.most = min(e.least, x), max(e.most, x)
		}
	}
}

func (e extent) text() view.Text {
	format := "%.4g"
	if e.most-e.least < 0.01*math.Abs(e.most) {
		format = "%s"
	}
	switch {
	case e.least > e.most:
		return view.Of(", and nothing finite to draw")
	case e.least == e.most:
		return view.Textf(", and each finite one is %s", view.Bold(view.Number(format, e.least)))
	}
	return view.Textf(", from %s to %s", view.Bold(view.Number(format, e.least)), view.Bold(view.Number(format, e.most)))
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
