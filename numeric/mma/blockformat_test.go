package mma

import (
	"fmt"
	"math"
	"testing"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

func TestQuantize(t *testing.T) {
	for _, c := range []struct {
		format string
		x      []float64
		want   string // the scale, and the elements
	}{
		{"mxfp4", []float64{100, -10, 1}, "[16] [6 -0.5 0]"},
		{"mxfp4", []float64{127, 0, 40}, "[16] [6 0 2]"},
		{"mxfp8", []float64{1, 0.3, 0}, "[0.00390625] [256 80 0]"},
		{"nvfp4", []float64{9, -3, 0.5}, "[1.5] [6 -2 0.5]"},
		{"nvfp4", []float64{1e6, 0, 448}, "[448] [6 0 1]"},
		{"nvfp4", []float64{0, 0, 1e-9}, "[0] [0 0 0]"},
		{"mxe5m2", []float64{0, 0, 0}, "[5.877471754111438e-39] [0 0 0]"},
		{"mxe5m2", []float64{1, math.Inf(-1), 0}, "[NaN] [0 0 0]"},
	} {
		f, err := LookupBlockFormat(c.format)
		if err != nil {
			t.Fatal(err)
		}
		x, _ := matrix.FromFloat64s(numeric.F32, 1, len(c.x), c.x)
		q, err := f.Quantize(t.Context(), x)
		if got := fmt.Sprint(q.Scales.Float64s(), q.Elements.Float64s()); got != c.want || err != nil {
			t.Errorf("%v in %s is %s (%v), want %s", c.x, c.format, got, err, c.want)
		}
	}
}
