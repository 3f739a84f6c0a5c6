package inspector

import (
	"fmt"
	"math"
	"slices"

	"ulplab/inspector/view"
)

// absent stands in a table for a figure that is not known.
var absent = view.Toned(view.Muted, "–")

// shownAs is the number x, spelt in its own way for the reader and in full for CSV.
func shownAs(spelling any, x float64) view.Text {
	t := view.Of(spelling)
	t.Number = view.Of(x).Number
	return t
}

// figure shows three digits of a number, or all of a whole part of up to six.
func figure[T ~float64](x T) view.Text {
	if size := math.Abs(float64(x)); size >= 999.5 && size < 1e6 {
		return shownAs(int(math.Round(float64(x))), float64(x))
	}
	return view.Number("%.3g", float64(x))
}

// optionalFigure is figure for a number that may be absent.
func optionalFigure[T ~float64](x *T) view.Text {
	if x == nil {
		return absent
	}
	return figure(*x)
}

// known shows a number in a format, and nothing for a NaN.
func known(format string, x float64) view.Text {
	if math.IsNaN(x) {
		return view.Text{}
	}
	return view.Number(format, x)
}

// whole shows a count that was read as a float, and nothing if it is none.
func whole(x float64) view.Text {
	if !(x >= 0 && x < 1<<63) {
		return view.Text{}
	}
	return view.Of(int64(x))
}

func percentCell(percent float64) view.Text { return shownAs(percentText(percent), percent) }

func ratioText(ratio float64) view.Text { return view.Bold(view.Number("%.2f×", ratio)) }

func failureText(failures int) view.Text {
	if failures > 0 {
		return view.Toned(view.Bad, failures)
	}
	return view.Of(0)
}

// durationText spells milliseconds in the unit that suits them.
func durationText(ms float64) view.Text {
	switch {
	case ms >= 999.5:
		return shownAs(fmt.Sprintf("%.3g s", ms/1e3), ms)
	case ms < 0.9995:
		return shownAs(fmt.Sprintf("%.3g µs", ms*1e3), ms)
	}
	return view.Number("%.3g ms", ms)
}

// dropEmptyColumns takes out those of some columns in which no row has anything.
func dropEmptyColumns(t *view.Table, names ...string) {
	for _, name := range names {
		j := slices.Index(t.Columns, name)
		if !slices.ContainsFunc(t.Rows, func(row []view.Text) bool { return row[j].String() != "" }) {
			dropColumns(t, name)
		}
	}
}

// dropColumns takes the columns of some names out of a table.
func dropColumns(t *view.Table, names ...string) {
	for _, name := range names {
		j := slices.Index(t.Columns, name)
		t.Columns = slices.Delete(t.Columns, j, j+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, j, j+1)
		}
	}
}
