package why

import (
	"cmp"
	"context"
	"math"

	"ulplab/numeric"
	"ulplab/numeric/gemm"
)

// The worst case of a narrow accumulator allows almost anything, so this file
// bounds what is likely instead.

// likelyError is about seven standard deviations of the error of a serial sum
// with unit roundoff u, whose partial sums wander as a random walk does.
func (t *trial) likelyError(at int, u float64) float64 {
	return 3 * u * math.Sqrt(float64(t.k)) * (math.Abs(t.exact[at]) + t.spreads[at])
}

// mostlyAsGoodAs reports whether nine in ten elements are too accurate for any
// narrow accumulator, so that none can excuse the others.
func (t *trial) mostlyAsGoodAs(epsilon float64) bool {
	good, all := 0, 0
	for at, e := range t.errors {
		if t.sizes[at] > 0 && finite(t.exact[at]) {
			if all++; e <= t.likelyError(at, epsilon/2)+t.outputStep(t.exact[at])/2 {
				good++
			}
		}
	}
	// A coarse output hides the accumulator's error in all but a few elements.
	return all >= 32 && 10*good >= 9*all && t.heldBy.Size() > 1 && t.k > 4 && t.usual.Size() > 1
}

// A narrowSum is a coarse way to accumulate, and the plan that errs most with it.
type narrowSum struct {
	name  string
	worst *gemm.Plan // nil if the sum itself is in f32
	u     float64
}

func (p *problem) narrowSums(input gemm.Rounding) (sums []narrowSum) {
	base := gemm.Plan{Input: input, Scale: p.Scale}
	for _, in := range p.inputs {
		if cmp.Or(in.Format, p.A.Format()).Size() == 1 && !p.usual.IsInt() {
			plan := base
			plan.Input, plan.Model, plan.Acc.Format = in.Rounding, "ada", numeric.F32
			sums = append(sums, narrowSum{"FP8 tensor cores, which keep 14 bits", &plan, 0x1p-12})
			break
		}
	}
	if f := p.usual; f.Size() == 2 && !f.IsInt() && !p.summing { // each errs by u of itself, not of the partial sum
		sums = append(sums, narrowSum{"products rounded to " + f.String(), nil, math.Ldexp(2, -f.Precision()) / math.Sqrt(float64(p.k))})
	}
	// A narrow sum leaves a narrow output, unless its parts are joined in f32, as is done with 16-bit inputs.
	var formats []numeric.Format
	switch {
	case p.heldBy.IsInt():
	case p.heldBy.Size() == 1 && p.heldBy != p.usual: // which any 16-bit sum can have been rounded to
		formats = []numeric.Format{numeric.F16, numeric.BF16}
	case p.heldBy.Precision() < numeric.F32.Precision():
		formats = []numeric.Format{p.heldBy}
	case p.usual == numeric.F16 || p.usual == numeric.BF16:
		formats = []numeric.Format{p.usual}
	}
	for _, f := range formats {
		plan := base
		plan.Acc.Format, plan.Fused = f, true
		sums = append(sums, narrowSum{"a sum in " + f.String(), &plan, math.Ldexp(1, -f.Precision())})
	}
	return sums
}

// holdLikely holds the output to a narrow sum's likely error, if its typical
// error is no worse than such a sum's.
func (t *trial) holdLikely(ctx context.Context, narrow narrowSum) (admitted bool, err error) {
	acc, serial := t.usual, make([]float64, len(t.exact))
	if narrow.worst == nil {
		for at := range serial {
			serial[at] = t.likelyError(at, narrow.u)/16 + t.outputStep(t.exact[at])/4
		}
	} else {
		out, err := t.whole.multiply(ctx, t.endings[0].on(*narrow.worst))
		if err != nil {
			return false, ctx.Err() // such as FP8 formats that the model lacks
		}
		acc, serial = narrow.worst.Acc.Format, distances(out.Float64s(), t.exact)
	}
	if len(serial) >= 32 && median(t.errors) > 4*median(serial) && rms(t.errors) > 4*rms(serial) {
		return false, nil
	}
	underflow := float64(t.k) * acc.Smallest().Float64() * t.totalGain()
	t.hold(acc, narrow.name, func(at int) float64 {
		if !finite(serial[at]) {
			serial[at] = 0
		}
		// A serial sum can stall, which no random walk allows for.
		likely := t.likelyError(at, narrow.u) + 2*serial[at]
		return min(likely, math.Expm1(2*float64(t.k+1)*narrow.u)*t.sizes[at]) + underflow
	})
	return true, nil
}
