package experiment

import (
	"cmp"
	"context"
	"slices"

	"ulplab/numeric/matrix"
)

// A Crossover says at which size a candidate first beats the reference.
type Crossover struct {
	*Comparison
	Steps []Step `json:"crossover"`
	// FirstWin holds, for each mode in which there is one, the smallest shape
	// at which the candidate's median is the lower. Nothing is interpolated.
	FirstWin map[Mode]Shape `json:"first_win"`
	Emulated bool           `json:"emulated"` // so nothing is judged
}

// A Step is one size in one mode.
type Step struct {
	pairLine
	Status string `json:"crossover_status"`
}

// Crossover times both kernels at rising sizes, and judges each mode alone.
func (d Duel) Crossover(ctx context.Context, t Timing) (*Crossover, error) {
	d.Shapes = slices.Compact(slices.SortedFunc(slices.Values(d.Shapes), func(a, b Shape) int {
		return cmp.Or(cmp.Compare(a.M*a.N*a.K, b.M*b.N*b.K), cmp.Compare(a.M, b.M), cmp.Compare(a.N, b.N))
	}))
	c, err := d.timeAs(ctx, "crossover", t)
	if err != nil {
		return nil, err
	}
	x := &Crossover{Comparison: c, FirstWin: map[Mode]Shape{}}
	x.Emulated = slices.ContainsFunc(c.Config.Kernels, func(k Info) bool { return k.Backend == string(matrix.Emulator) })
	for reference, r := range c.Pairs {
		step := Step{pairOf(reference, r), "reference_faster_or_equal"}
		switch _, won := x.FirstWin[r.Mode]; {
		case x.Emulated || r.Median == 0 || reference.Median == 0:
			step.Status, step.Speedup = "unavailable", nil
		case r.Median < reference.Median && won:
			step.Status = "candidate_faster"
		case r.Median < reference.Median:
			step.Status, x.FirstWin[r.Mode] = "first_sampled_win", r.Shape
		}
		x.Steps = append(x.Steps, step)
	}
	x.AddSheet("crossover.csv", x.Steps)
	return x, nil
}
