// Package compare says where and by how much two matrices differ, and how far
// a matrix lies from the exact result.
package compare

import (
	"context"
	"fmt"
	"math/bits"

	"ulplab/internal/ints"
	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// A Result is the comparison of a candidate with a reference. A pair diverges
// if its bits differ. The distances and errors leave out pairs that hold a NaN
// or an infinity; percentages are of all pairs; an empty set gives 0.
type Result struct {
	Format  numeric.Format `json:"format"` // that the two were compared in
	Outputs int            `json:"output_count"`

	BitwiseEqual     bool    `json:"bitwise_equal"`
	DivergentCount   int     `json:"divergent_count"`
	DivergentPercent float64 `json:"divergent_percent"`
	TolerancePass    bool    `json:"tolerance_pass"`
	Failures         int     `json:"tolerance_failures"`
	FailurePercent   float64 `json:"tolerance_failure_percent"`

	MaxULP           uint64        `json:"max_ulp"`
	MeanDivergentULP float64       `json:"mean_divergent_ulp"`
	MaxAbsoluteError numeric.Float `json:"max_absolute_error"`
	MaxRelativeError numeric.Float `json:"max_relative_error"`

	// Finite divergent pairs by their distance. That of +0 from -0 is 0.
	ULP0     int `json:"ulp_0"`
	ULP1     int `json:"ulp_1"`
	ULP2     int `json:"ulp_2"`
	ULP3To4  int `json:"ulp_3_4"`
	ULP5To8  int `json:"ulp_5_8"`
	ULPOver8 int `json:"ulp_gt_8"`

	FinitePairs          int `json:"finite_pairs"`
	FiniteDivergentCount int `json:"finite_divergent_count"`
	NaNPairs             int `json:"nan_pairs"`
	InfinityPairs        int `json:"infinity_pairs"`
	ZeroReferenceNonzero int `json:"zero_reference_nonzero"`

	MismatchCount       int  `json:"mismatch_count"` // pairs that diverge or fail
	MismatchesSaved     int  `json:"mismatches_saved"`
	MismatchesTruncated bool `json:"mismatches_truncated"`

	// In row-major order, and kept whatever Options.MaxMismatches is.
	FirstDivergence *Mismatch `json:"first_divergence"`
	FirstFailure    *Mismatch `json:"first_tolerance_failure"`
	Largest         *Mismatch `json:"largest_error"` // absolute, among finite pairs

	Mismatches []Mismatch `json:"mismatches"`
	Map        Map        `json:"-"`
}

// A Mismatch is a pair that diverges or fails tolerance.
type Mismatch struct {
	Kind string `json:"kind"` // first_bitwise, else first_numeric, else sample
	Row  int    `json:"row"`
	Col  int    `json:"col"`
	Pair
}

// A Verdict is what became of a pair. Later ones are worse.
type Verdict uint8

// The verdicts.
const (
	Identical Verdict = iota
	Close             // the bits differ, within tolerance
	Failed
	NotFinite // failed because of a NaN or an infinity
)

// A Map shows where two matrices differ: for each block of elements, the
// worst verdict in it.
type Map struct {
	Rows, Cols           int // of blocks
	BlockRows, BlockCols int
	Worst                []Verdict // row by row
}

const (
	mapSide   = 256     // the most blocks along a side of a Map
	pollEvery = 1 << 16 // elements between two looks at the context
)

func newMap(rows, cols int) Map {
	m := Map{BlockRows: max(1, ints.CeilDiv(rows, mapSide)), BlockCols: max(1, ints.CeilDiv(cols, mapSide))}
	m.Rows, m.Cols = ints.CeilDiv(rows, m.BlockRows), ints.CeilDiv(cols, m.BlockCols)
	m.Worst = make([]Verdict, m.Rows*m.Cols)
	return m
}

// Matrices compares two matrices of one shape. If their formats differ, both
// are first widened to one that holds them.
func (o Options) Matrices(ctx context.Context, reference, candidate *matrix.Matrix) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	reference, candidate, err := align(ctx, reference, candidate)
	if err != nil {
		return nil, err
	}
	t := tally{ruler: o.rulerFor(reference.Format()), Result: &Result{
		Format: reference.Format(), Outputs: reference.Len(),
		Mismatches: []Mismatch{}, Map: newMap(reference.Rows(), reference.Cols()),
	}}
	err = scan(ctx, "comparing", reference, func(i, j int) { t.add(i, j, reference.At(i, j), candidate.At(i, j)) })
	if err != nil {
		return nil, err
	}
	t.finish()
	return t.Result, nil
}

// scan visits the places of m in row-major order.
func scan(ctx context.Context, label string, m *matrix.Matrix, visit func(i, j int)) error {
	for i, j, n := 0, 0, 0; n < m.Len(); n++ {
		if n%pollEvery == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			notify.Progress(ctx, label, n, m.Len())
		}
		visit(i, j)
		if j++; j == m.Cols() {
			i, j = i+1, 0
		}
	}
	return nil
}

func align(ctx context.Context, a, b *matrix.Matrix) (_, _ *matrix.Matrix, err error) {
	if a.Rows() != b.Rows() || a.Cols() != b.Cols() {
		remedy := "slice them to one shape"
		if a.Rows() == b.Cols() && a.Cols() == b.Rows() {
			remedy = "transpose one with .T"
		}
		return nil, nil, fmt.Errorf("the reference is %s and the candidate is %s; %s", a, b, remedy)
	}
	for _, f := range []numeric.Format{a.Format(), b.Format(), numeric.F32, numeric.I64, numeric.F64} {
		if !f.Holds(a.Format()) || !f.Holds(b.Format()) {
			continue
		}
		if a.Format() != f {
			a, err = a.Convert(ctx, numeric.Rounder{To: f})
		}
		if b.Format() != f && err == nil {
			b, err = b.Convert(ctx, numeric.Rounder{To: f})
		}
		return a, b, err
	}
	return nil, nil, fmt.Errorf("no format holds both %s and %s; convert one with .to", a.Format(), b.Format())
}

// A tally is a Result in the making.
type tally struct {
	*Result
	ruler             *ruler
	ulpsHigh, ulpsLow uint64 // their sum
}

func (t *tally) add(i, j int, reference, candidate numeric.Number) {
	divergent := reference != candidate
	if !divergent && reference.IsFinite() {
		t.FinitePairs++
		return
	}
	d := t.ruler.measure(reference, candidate)
	mismatch := func(kind string) *Mismatch { return &Mismatch{kind, i, j, t.ruler.Numbers(reference, candidate)} }
	kind, verdict := "sample", Close
	switch {
	case d.nan:
		t.NaNPairs++
	case d.infinite:
		t.InfinityPairs++
	default:
		if numeric.Float(d.absolute) > t.MaxAbsoluteError {
			t.Largest = mismatch(kind)
		}
		t.addFinite(d, reference)
	}
	if !divergent && d.pass {
		return
	}
	if divergent {
		if t.DivergentCount++; t.DivergentCount == 1 {
			kind = "first_bitwise"
			t.FirstDivergence = mismatch(kind)
		}
	}
	if !d.pass {
		if t.Failures++; t.Failures == 1 {
			if kind == "sample" {
				kind = "first_numeric"
			}
			t.FirstFailure = mismatch(kind)
		}
		if verdict = Failed; d.nan || d.infinite {
			verdict = NotFinite
		}
	}
	if t.MismatchCount++; len(t.Mismatches) < t.ruler.MaxMismatches {
		t.Mismatches = append(t.Mismatches, *mismatch(kind))
	}
	worst := &t.Map.Worst[i/t.Map.BlockRows*t.Map.Cols+j/t.Map.BlockCols]
	*worst = max(*worst, verdict)
}

// addFinite counts a divergent pair of finite numbers.
func (t *tally) addFinite(d distance, reference numeric.Number) {
	t.FinitePairs++
	t.FiniteDivergentCount++
	t.MaxULP = max(t.MaxULP, d.ulp)
	t.MaxAbsoluteError = max(t.MaxAbsoluteError, numeric.Float(d.absolute))
	t.MaxRelativeError = max(t.MaxRelativeError, numeric.Float(d.relative))
	if d.ulp != 0 && reference.Class() == numeric.Zero {
		t.ZeroReferenceNonzero++
	}
	var carry uint64
	t.ulpsLow, carry = bits.Add64(t.ulpsLow, d.ulp, 0)
	t.ulpsHigh += carry
	switch {
	case d.ulp == 0:
		t.ULP0++
	case d.ulp == 1:
		t.ULP1++
	case d.ulp == 2:
		t.ULP2++
	case d.ulp <= 4:
		t.ULP3To4++
	case d.ulp <= 8:
		t.ULP5To8++
	default:
		t.ULPOver8++
	}
}

func (t *tally) finish() {
	t.BitwiseEqual, t.TolerancePass = t.DivergentCount == 0, t.Failures == 0
	t.DivergentPercent = share(100*float64(t.DivergentCount), t.Outputs)
	t.FailurePercent = share(100*float64(t.Failures), t.Outputs)
	t.MeanDivergentULP = share(float64(t.ulpsHigh)*0x1p64+float64(t.ulpsLow), t.FiniteDivergentCount)
	t.MismatchesSaved, t.MismatchesTruncated = len(t.Mismatches), len(t.Mismatches) < t.MismatchCount
}

func share(total float64, n int) float64 {
	if n == 0 {
		return 0
	}
	return total / float64(n)
}
