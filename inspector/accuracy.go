package inspector

import (
	"math"

	"ulplab/experiment/explain"
	"ulplab/inspector/view"
	"ulplab/numeric"
)

const (
	leastDrawnULPs = 0.001 // smaller errors would stretch the axis
	fewULPs        = 4     // an error that needs no looking into
)

// Accuracy is the view of %accuracy.
func Accuracy(all explain.Curves) view.Doc {
	var clauses []any
	table := view.Table{Title: "The worst input that was found",
		Columns: []string{"formula", "x", "result", "exact", "relative error", "ULPs off", "median ULPs"}}
	tone := view.Good
	for _, c := range all.Rows {
		w := c.Worst
		if w == nil || w.ULPs > fewULPs || c.Hidden != nil {
			tone = view.Warn
		}
		clauses = append(clauses, "; ", codeName(c.Formula), worstClause(c))
		if w != nil {
			table.Add(codeName(c.Formula), inputCell(w), valueCell(w.Run.Accuracy), view.Code(w.Exact.Text(9)),
				relativeError(explain.Accuracy{RelativeError: w.RelativeError, IsExact: w.ULPs == 0}), ulpsText(w.ULPs), ulpsText(c.Median))
		}
	}
	d := view.New(tone, "At the inputs tried, %s.", view.Join(clauses[1:]...))
	if len(table.Rows) > 0 {
		truth := view.Of("each formula's own exact value")
		if all.Against != "" {
			truth = view.Textf("the exact value of %s", codeName(all.Against))
		}
		d.Add(accuracyPlot(all), view.Notef(view.Muted, "Errors are measured against %s. The dashed line is half a ULP. "+
			"Errors under %v ULP, and exact results, are drawn at %v.",
			truth, leastDrawnULPs, leastDrawnULPs), table)
	}
	for _, c := range all.Rows {
		d.Add(curveNotes(c)...)
	}
	return d
}

func worstClause(c explain.Curve) view.Text {
	switch w := c.Worst; {
	case w == nil:
		return view.Of(" has no error that can be measured")
	case math.IsInf(float64(w.ULPs), 0):
		return view.Textf(" gives %s in %s at x = %s, where the exact value is finite", view.Bold(valueCell(w.Run.Accuracy)), c.Format, inputCell(w))
	case c.Hidden != nil:
		return view.Textf(" is off by up to %s of %s, if %s is taken as exact", inULPs(w.ULPs), c.Format, andList(c.Hidden))
	case w.ULPs == 0:
		return view.Textf(" is exact in %s", c.Format)
	}
	return view.Textf(" is off by up to %s of %s", inULPs(c.Worst.ULPs), c.Format)
}

func ulpsText(ulps numeric.Float) view.Text { return view.Number("%.3g", float64(ulps)) }

// inULPs gives an error with its unit, for a headline.
func inULPs(ulps numeric.Float) view.Text {
	figure := ulpsText(ulps)
	return view.Join(view.Bold(figure), either(figure.String() == "1", " ULP", " ULPs"))
}

func inputCell(w *explain.WorstInput) view.Text {
	return view.Code(view.Number("%.9g", float64(w.X))).WithHover("exactly " + w.Input)
}

func accuracyPlot(all explain.Curves) view.Plot {
	p := view.Plot{Name: "accuracy", X: view.Axis{Label: "x", Log: all.Log}, Y: view.Axis{Label: "error in ULPs", Log: true},
		Rules: []view.Rule{{At: 0.5, Tone: view.Muted}}}
	for _, c := range all.Rows {
		s := view.Series{Name: clipped(c.Formula, 40), Kind: view.Scatter}
		for i, x := range c.X {
			addPoint(&s, float64(x), max(float64(c.ULPs[i]), leastDrawnULPs))
		}
		if len(s.X) > 0 {
			p.Series = append(p.Series, s)
		}
	}
	return p
}

// curveNotes says what was not measured, and where a formula loses the most.
func curveNotes(c explain.Curve) (notes []view.Block) {
	name, w := codeName(c.Formula), c.Worst
	if c.Differs {
		notes = append(notes, view.Notef(view.Warn, "%s differs from an earlier formula even in exact arithmetic. To measure all against one, add %s.",
			name, view.Code("--against FORMULA")))
	}
	if c.Unknown > 0 {
		notes = append(notes, view.Notef(view.Info, "%s is left out at %s, where it has no exact value that can be followed.", name, view.Count(c.Unknown, "input")))
	}
	if c.OutOfRange > 0 {
		notes = append(notes, view.Notef(view.Info, "%s is left out at %s, where the exact value is too large for the format.", name, view.Count(c.OutOfRange, "input")))
	}
	if c.Hidden != nil {
		notes = append(notes, view.Notef(view.Warn, "Roundings inside %s, and before it, are not in the errors of %s.", andList(c.Hidden), name))
	}
	if w == nil || w.ULPs == 0 {
		return notes
	}
	blame := blameNote(w.Run)
	switch {
	case w.Inherent > w.ULPs/2:
		blame = view.Textf("The formula itself is to blame: without any rounding it is %s ULPs off.", ulpsText(w.Inherent))
	case len(blame.Spans) == 0 && w.Step != nil:
		blame = view.Textf("All of the error is %s.", roundingAt(*w.Step))
	}
	return append(notes, view.Notef(view.Plain, "%s at x = %s. %s To see each step:", view.Bold(name), inputCell(w), blame), view.Source("python", w.Explain))
}
