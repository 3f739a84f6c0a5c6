package compare

import (
	"context"
	"math"

	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// Exact is a true result, closely enough to measure errors from: two f64
// matrices of one shape, the nearest values and what those leave over.
type Exact struct {
	Nearest *matrix.Matrix
	Rest    *matrix.Matrix // nil for zeros
}

// Accuracy is how far a result lies from the exact one. The errors leave out
// the outputs where either is not finite.
type Accuracy struct {
	Outputs           int           `json:"outputs_checked"`
	CorrectlyRounded  int           `json:"correctly_rounded"` // outputs equal to the exact result rounded to nearest
	NotFinite         int           `json:"not_finite"`
	MaxAbsoluteError  numeric.Float `json:"max_absolute_error"`
	MeanAbsoluteError numeric.Float `json:"mean_absolute_error"`
	MeanSignedError   numeric.Float `json:"mean_signed_error"` // far from 0 where rounding is biased
	MaxULPError       numeric.Float `json:"max_ulp_error"`     // in units of the last place of the exact result
}

// Accuracy measures m, which has e's shape.
func (e Exact) Accuracy(ctx context.Context, m *matrix.Matrix) (*Accuracy, error) {
	a := &Accuracy{Outputs: m.Len()}
	var absolute, signed float64
	err := scan(ctx, "measuring errors", m, func(i, j int) {
		got, nearest, rest := m.At(i, j), e.Nearest.At(i, j), 0.0
		target, _ := numeric.Rounder{To: m.Format()}.Convert(nearest)
		if e.Rest != nil && nearest.IsFinite() {
			rest = e.Rest.At(i, j).Float64()
			target, _ = numeric.Rounder{To: m.Format()}.Add(nearest, e.Rest.At(i, j))
		}
		if steps, ok := numeric.ULPs(got, target); ok && steps == 0 || got.IsNaN() && target.IsNaN() {
			a.CorrectlyRounded++
		}
		if !got.IsFinite() || !target.IsFinite() {
			a.NotFinite++
			return
		}
		miss := got.Float64() - nearest.Float64() - rest
		absolute, signed = absolute+math.Abs(miss), signed+miss
		a.MaxAbsoluteError = max(a.MaxAbsoluteError, numeric.Float(math.Abs(miss)))
		a.MaxULPError = max(a.MaxULPError, numeric.Float(math.Abs(miss)/target.ULP().Float64()))
	})
	a.MeanAbsoluteError = numeric.Float(share(absolute, a.Outputs-a.NotFinite))
	a.MeanSignedError = numeric.Float(share(signed, a.Outputs-a.NotFinite))
	return a, err
}
