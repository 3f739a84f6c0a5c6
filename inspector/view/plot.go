package view

// A Plot is a chart, as data. It may hold any values and any number of them:
// what cannot be drawn, such as a NaN or a zero on a log axis, is left out and
// counted beneath it.
type Plot struct {
	Name   string // of its file in a record, without an extension; by default from Title
	Title  string
	X, Y   Axis
	Series []Series
	Rules  []Rule
	Heat   *Heat // drawn under the series
	// The size in pixels. By default it is 640 by 320, or to suit a heat map or a Row.
	Width, Height int
}

// An Axis is one dimension of a Plot.
type Axis struct {
	Label    string
	Log      bool
	Min, Max float64  // the range, if Min < Max; else it fits the data
	Names    []string // labels for the positions 0, 1, 2 and so on, in place of numbers
}

// A Kind is a way to draw a Series.
type Kind uint8

// The kinds of series.
const (
	Lines     Kind = iota // joined points, with markers where they are few
	Scatter               // markers alone
	Steps                 // a line that keeps each Y until the next X
	Bars                  // several series stand side by side
	Histogram             // counts of the samples in Y; X is not used
)

// A Series is one set of points.
type Series struct {
	Name string // in the legend
	Kind Kind
	X, Y []float64 // X is 0, 1, 2 and so on if nil
	// Low and High, if set, are an interval for each Y: a band around lines
	// and steps, error bars on the other kinds.
	Low, High []float64
	Labels    []string // written beside each point or above each bar
	Bins      int      // of a Histogram; 0 chooses
	Tone      Tone     // Plain takes the next Category
	Dashed    bool
}

// A Rule is a reference line across a Plot.
type Rule struct {
	At       float64
	Vertical bool // at x = At, not y = At
	Label    string
	Tone     Tone
}

// A Heat is a map of values, with row 0 at the top.
type Heat struct {
	Rows, Cols int
	Values     []float64 // row by row; NaN and infinities get colours of their own
	// The rows and columns that the map stands for, where each value sums up a
	// block of them. By default they are Rows and Cols.
	SpanRows, SpanCols int
	Label              string  // what a value measures
	Log                bool    // colours follow the logarithm, and zero is left blank
	Min, Max           float64 // the range of the colours, if Min < Max
	// Classes, if set, makes each value an index into it. Where a map must
	// shrink to fit, the last class or the largest magnitude of a block wins.
	Classes []Class
}

// A Class is an entry in the legend of a Heat or a Diagram.
type Class struct {
	Name string
	Tone Tone
}
