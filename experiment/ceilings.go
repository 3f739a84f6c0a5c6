package experiment

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ulplab/experiment/record"
	"ulplab/experiment/timing"
	"ulplab/internal/parallel"
	"ulplab/numeric"
	"ulplab/numeric/gemm"
)

// The sizes that ceilings are measured at: a product large enough to keep
// every core busy, and buffers that no cache holds.
const (
	peakSize   = 1024
	streamSize = 128 << 20
)

var bestOfFive = timing.Schedule{Warmups: 1, Iterations: 5, Trials: 1}

// MeasureCeilings finds the best rates that this CPU reaches on all its
// cores: that of the fused product in f32 or f64, and that of copying memory.
func MeasureCeilings(ctx context.Context, f numeric.Format) (Ceilings, error) {
	if f != numeric.F64 {
		f = numeric.F32
	}
	c := Ceilings{
		CPU:             record.Here().CPU,
		PeakSource:      fmt.Sprintf("measured on this CPU: the best of 5 fused %s products of size %d", f, peakSize),
		BandwidthSource: fmt.Sprintf("measured on this CPU: the best of 5 copies of %d MiB, read and written", streamSize>>20),
	}
	w := Workload{Operation: Matmul, Input: "random", Format: f}
	p, err := w.problem(ctx, Shape{peakSize, peakSize, peakSize})
	if err != nil {
		return c, err
	}
	field, err := race(ctx, p, KernelOnly, bestOfFive, FromPlan("the fused product", gemm.Plan{Fused: true}))
	if err != nil {
		return c, err
	}
	flops, _ := Matmul.work(p.Shape())
	c.Peak = bestRate(flops, field[0].trials)

	const piece = 4 << 20
	from, to := slices.Repeat([]byte{1}, streamSize), make([]byte, streamSize)
	copies, err := timing.Measure(ctx, "Timing memory", bestOfFive, timing.Side{Run: func(ctx context.Context) (time.Duration, error) {
		start := time.Now()
		err := parallel.For(ctx, streamSize/piece, func(_, i int) error {
			copy(to[i*piece:][:piece], from[i*piece:])
			return nil
		})
		return time.Since(start), err
	}})
	if err != nil {
		return c, err
	}
	c.Bandwidth = bestRate(2*streamSize, copies[0])
	return c, nil
}

// bestRate returns the most that the trials did in a second, in units of 10⁹.
func bestRate(amount int64, trials []timing.Trial) float64 {
	return float64(amount) / (slices.Min(timing.Pool(trials)) * 1e6)
}
