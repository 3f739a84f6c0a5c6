package inspector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ulplab/inspector/view"
	"ulplab/internal/limit"
	"ulplab/splitk"
)

// SplitDecision shows how a call is split, why, and how the splits' sums meet.
func SplitDecision(e *splitk.Explanation) view.Doc {
	tone, verdict := view.Good, "verified"
	if !e.Verified {
		tone, verdict = view.Warn, "not verified"
	}
	does := view.Textf("does %s K", view.Bold("not split"))
	if e.S > 1 {
		does = view.Textf("splits K %s", view.Bold(fmt.Sprintf("%d ways, %s", e.S, e.Scheme)))
	}
	c := e.Call
	d := view.New(tone, "At M = %d, N = %d, K = %d, %s %s: %s (%s).", c.M, c.N, c.K, view.Code(e.Profile.Name), does, e.Note, verdict)
	if e.Warning != "" {
		d.Add(view.Notef(view.Warn, "Warning: %s.", e.Warning))
	}
	if c.K > 0 {
		d.Add(splitDiagram(e))
	}
	var f view.Fields
	if e.S > 1 {
		f.Add("sum, in f32", view.Code(e.Formula()))
	}
	if c.Fast {
		f.Add("within a split", "fast: the tensor cores keep the sum, to 14 bits")
	} else {
		f.Add("within a split", "slow: after every 128 products the tensor cores' sum is added to one in f32")
	}
	f.Add("source", view.Code(e.Source))
	if e.TableID != nil {
		f.Add("table", view.Code(*e.TableID))
	}
	f.Add("formats", fmt.Sprintf("%s × %s into %s", c.A, c.B, c.Out))
	if e.Profile.Table != "" {
		f.Add("profile", fmt.Sprintf("%s, %s, workspace %s", e.Profile.Device, e.Profile.Caller, workspaceText(e.Profile.Workspace)))
	}
	f.Add("plan", view.Code(e.Plan))
	d.Add(f)
	return d
}

func workspaceText(bytes int64) string {
	if bytes < 0 {
		return "unknown"
	}
	return limit.Bytes(float64(bytes))
}

// The layout of splitDiagram: a lane for each split, with its tiles on the left and the sums on the right.
const (
	laneLeft, laneTop = 34.0, 24.0
	tilesWidth        = 520.0
	mostLanes         = 32
	mostDealtTiles    = 128
)

// splitDiagram draws which split owns which k, and the additions that join them.
func splitDiagram(e *splitk.Explanation) view.Diagram {
	lanes, height := min(e.S, mostLanes), 22.0
	if lanes > 12 {
		height = 14
	}
	d := view.Diagram{Name: "split", Title: "Which split owns which k", Width: pageWidth, Height: laneTop + float64(lanes)*height + 20, Alt: splitLines(e, lanes)}
	middle := func(lane int) float64 { return laneTop + (float64(lane)+0.5)*height }
	shown := e.Call.K
	if e.Scheme == splitk.Serial || e.Scheme == splitk.Pairwise {
		shown = min(shown, mostDealtTiles*e.Tile)
	}
	x := func(k int) float64 { return laneLeft + tilesWidth*float64(k)/float64(shown) }
	for lane := range lanes {
		d.Add(view.Label{X: laneLeft - 6, Y: middle(lane), Text: fmt.Sprint("p", lane), Anchor: view.End, Code: true})
		lineFrom := laneLeft
		for _, r := range e.Ranges(lane, mostDealtTiles) {
			if r[0] < shown {
				box := view.Box{X: x(r[0]), Y: middle(lane) - height/2 + 1, W: x(r[1]) - x(r[0]), H: height - 2, Tone: view.Category(lane), Solid: true}
				if x(e.Ranges(0, 1)[0][1])-laneLeft > view.CharWidth*float64(len(rangeText([2]int{shown, shown}))) {
					box.Text, box.Solid = rangeText(r), false
				}
				d.Add(guide(lineFrom, box.X, middle(lane)), box)
				lineFrom = box.X + box.W
			}
		}
		d.Add(guide(lineFrom, x(shown), middle(lane)))
	}
	last := fmt.Sprint("k = ", shown-1)
	if shown < e.Call.K {
		last += fmt.Sprint(", and so on to ", e.Call.K-1)
	}
	d.Add(view.Label{X: laneLeft, Y: 10, Text: "k = 0", Anchor: view.Start, Tone: view.Muted}, view.Label{X: x(shown), Y: 10, Text: last, Anchor: view.End, Tone: view.Muted})
	if lanes < e.S {
		d.Add(view.Label{X: laneLeft, Y: d.Height - 8, Text: fmt.Sprintf("and %d more splits", e.S-lanes), Anchor: view.Start, Tone: view.Muted})
	} else {
		d.Add(joinShapes(e, middle)...)
	}
	return d
}

func guide(from, to, y float64) view.Stroke {
	return view.Stroke{X1: from, Y1: y, X2: to, Y2: y, Tone: view.Muted, Dashed: true, Width: 0.5}
}

// joinShapes draws each addition in a column of its own, in the order in which they are done.
func joinShapes(e *splitk.Explanation, middle func(lane int) float64) (shapes []view.Shape) {
	const left, right = laneLeft + tilesWidth + 4, pageWidth - 40
	type end struct {
		x, y float64
		tone view.Tone
	}
	var ends []end
	for lane := range e.S {
		ends = append(ends, end{left, middle(lane), view.Category(lane)})
	}
	step := min(44, (right-left)/float64(e.S+1))
	var dots []view.Shape
	for i, sum := range e.Sums {
		from, to := ends[sum[0]], ends[sum[1]]
		x := left + step*float64(i+1)
		shapes = append(shapes,
			view.Stroke{X1: from.x, Y1: from.y, X2: x, Y2: from.y, Tone: from.tone, Width: 1.5},
			view.Stroke{X1: x, Y1: from.y, X2: x, Y2: to.y, Tone: from.tone, Width: 1.5},
			view.Stroke{X1: to.x, Y1: to.y, X2: x, Y2: to.y, Tone: to.tone, Width: 1.5})
		dots = append(dots, view.Dot{X: x, Y: to.y, Radius: min(4, step/2)})
		ends = append(ends, end{x, to.y, view.Plain})
	}
	total := ends[len(ends)-1]
	if e.S > 1 {
		dots = append(dots, view.Label{X: left + step - 4, Y: 10, Text: "each dot adds, and rounds to f32", Anchor: view.Start, Tone: view.Muted})
	}
	return append(append(shapes, dots...),
		view.Stroke{X1: total.x, Y1: total.y, X2: total.x + 30, Y2: total.y, Width: 1.5, Arrow: true},
		view.Label{X: total.x + 34, Y: total.y, Text: "sum", Anchor: view.Start})
}

func rangeText(r [2]int) string { return fmt.Sprintf("%d-%d", r[0], r[1]-1) }

// splitLines is the picture in words.
func splitLines(e *splitk.Explanation, lanes int) string {
	const most = 4
	var lines []string
	for lane := range lanes {
		var parts []string
		for _, r := range e.Ranges(lane, most+1) {
			parts = append(parts, rangeText(r))
		}
		owned := "nothing, and gives +0"
		if parts != nil {
			owned = fmt.Sprintf("k = %s (%s)", strings.Join(firstFew(parts, most), ", "), view.Count(e.Terms[lane], "product"))
		}
		lines = append(lines, fmt.Sprintf("p%-3d%s", lane, owned))
	}
	if lanes < e.S {
		lines = append(lines, fmt.Sprintf("and %d more splits", e.S-lanes))
	}
	return strings.Join(lines, "\n")
}

// SplitSweep shows how a product changes with its split.
func SplitSweep(s *splitk.Sweep) view.Doc {
	byError := func(x, y splitk.SweepRow) int { return cmp.Compare(x.MeanAbsoluteError, y.MeanAbsoluteError) }
	best, worst := slices.MinFunc(s.Rows, byError), slices.MaxFunc(s.Rows, byError)
	d := view.New(view.Plain, "All %d splits give %s.", len(s.Rows), view.Bold("the same bits"))
	if s.Distinct > 1 {
		d = view.New(view.Plain, "%d splits give %s; the mean error runs from %s (%s, %s) to %s (%s, %s).",
			len(s.Rows), view.Bold(view.Count(s.Distinct, "different result")),
			figure(best.MeanAbsoluteError), best.Architecture.Name, best.Split, figure(worst.MeanAbsoluteError), worst.Architecture.Name, worst.Split)
	}
	if slices.ContainsFunc(s.Rows, func(r splitk.SweepRow) bool { return r.S > 1 }) {
		d.Add(view.Row{
			sweepPlot(s, "Outputs that differ from the unsplit product", "% of outputs", func(r splitk.SweepRow) float64 { return r.DivergentPercent }),
			sweepPlot(s, "Error against the exact result", "mean absolute error", func(r splitk.SweepRow) float64 { return float64(r.MeanAbsoluteError) }),
		})
	}
	t := view.Table{Columns: []string{"GPU", "scheme", "S", "differ from S = 1", "max ULP from it", "mean error", "max error", "SHA-256"}}
	for _, r := range s.Rows {
		t.Add(r.Architecture.Name, string(r.Scheme), r.S, percentCell(r.DivergentPercent), r.MaxULP,
			figure(r.MeanAbsoluteError), figure(r.MaxAbsoluteError), view.Code(r.SHA256[:8]).WithHover(r.Plan))
	}
	c := s.Call
	d.Add(view.Fold("Each split", t), view.Notef(view.Muted, "M = %d, N = %d, K = %d; %s × %s into %s; %s accumulation. These are splits that cuBLASLt could run; %s tells which it chooses.",
		c.M, c.N, c.K, c.A, c.B, c.Out, splitk.Accumulation(c.Fast), view.Code("%splitk explain")))
	return d
}

// sweepPlot has a line for each scheme, which starts at its GPU's unsplit product.
func sweepPlot(s *splitk.Sweep, title, label string, y func(splitk.SweepRow) float64) view.Plot {
	p := view.Plot{Title: title, X: view.Axis{Label: "splits, S", Log: true}, Y: view.Axis{Label: label}}
	var unsplit splitk.SweepRow
	for i, r := range s.Rows {
		if r.S == 1 {
			unsplit = r
			continue
		}
		if r.Scheme != s.Rows[i-1].Scheme {
			p.Series = append(p.Series, view.Series{
				Name: r.Architecture.Name + ", " + string(r.Scheme), X: []float64{1}, Y: []float64{y(unsplit)}, Dashed: r.Scheme == splitk.Pairwise,
			})
		}
		line := &p.Series[len(p.Series)-1]
		addPoint(line, float64(r.S), y(r))
	}
	return p
}
