package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"ulplab/internal/experiment/timing"
	"ulplab/internal/experiment/transformer"
	"ulplab/internal/fault"
	"ulplab/numeric"
	"ulplab/numeric/compare"
	"ulplab/numeric/matrix"
)

// A staged kernel computes as its plan does, and claims the cost that a test sets.
type staged struct {
	Kernel
	backend string
	cost    func(Shape) Cost
}

func (k staged) Info() Info { return Info{Name: k.Kernel.Info().Name, Backend: k.backend} }

func (k staged) Prepare(ctx context.Context, p Problem) (Job, error) {
	job, err := k.Kernel.Prepare(ctx, p)
	return stagedJob{job, k.cost(p.Shape())}, err
}

type stagedJob struct {
	Job
	cost Cost
}

func (j stagedJob) Run(ctx context.Context) (Cost, error) {
	_, err := j.Job.Run(ctx)
	return j.cost, err
}

func taking(plan, backend string, ms func(size int) int) staged {
	return staged{named(plan), backend, func(s Shape) Cost { return Cost{Time: time.Duration(ms(s.K)) * time.Millisecond} }}
}

func squares(sizes ...int) Workload {
	w := Workload{Operation: Matmul, Input: "random", Seed: 42, SeedB: 123}
	for _, n := range sizes {
		w.Shapes = append(w.Shapes, Shape{n, n, n})
	}
	return w
}

var briefly = Timing{[]Mode{KernelOnly}, timing.Schedule{Warmups: 1, Iterations: 2, Trials: 2}, timing.Analysis{Resamples: 10, Confidence: 0.95}}

func TestErrorsAreFromTheExactResult(t *testing.T) {
	// The product is -1 + (1+e)(1-e) = -e², which a fused sum finds and an unfused one loses.
	for f, e := range map[numeric.Format]float64{numeric.F32: 0x1p-23, numeric.F64: 0x1p-52} {
		w := Workload{Operation: Dot, A: must(matrix.FromFloat64s(f, 1, 2, []float64{-1, 1 + e})), B: must(matrix.FromFloat64s(f, 1, 2, []float64{1, 1 - e}))}
		r := must(Duel{Reference: named("cpu-fma"), Candidate: named("cpu"), Workload: w}.Compare(t.Context())).Rows[0]
		if r.ReferenceError.CorrectlyRounded != 1 || r.ReferenceError.MaxAbsoluteError != 0 || float64(r.Error.MeanSignedError) != e*e {
			t.Errorf("%s: %+v and %+v", f, r.ReferenceError, r.Error)
		}
	}
	// An f64 result's error is less than an f64 holds beside it.
	w := Workload{Operation: Sum, A: must(matrix.FromFloat64s(numeric.F64, 2, 1, []float64{1, 0x1p-70}))}
	if e := must(Duel{Reference: named("cpu"), Candidate: named("kahan"), Workload: w}.Compare(t.Context())).Rows[0].Error; e.MeanSignedError != -0x1p-70 {
		t.Errorf("%+v", e)
	}
}

func TestCrossover(t *testing.T) {
	reference := taking("cpu", "cpu", func(n int) int { return n * n })
	for backend, want := range map[string]string{
		"gpu":      "2 reference_faster_or_equal 4 reference_faster_or_equal 5 first_sampled_win 6 candidate_faster ",
		"emulator": "2 unavailable 4 unavailable 5 unavailable 6 unavailable ",
	} {
		d := Duel{Reference: reference, Candidate: taking("cpu", backend, func(n int) int { return 12 + n }), Workload: squares(6, 2, 5, 4, 5)}
		x, got := must(d.Crossover(t.Context(), briefly)), ""
		for _, step := range x.Steps {
			got += fmt.Sprint(step.K, " ", step.Status, " ")
		}
		if got != want || (x.Rows[1].Note != "") != x.Emulated {
			t.Errorf("%s: got %q, with the note %q", backend, got, x.Rows[1].Note)
		}
	}
}

// restless gives other bits each time.
type restless struct{ Kernel }

func (restless) Prepare(context.Context, Problem) (Job, error) {
	n := 0.0
	return &hostJob{compute: func(context.Context) (*matrix.Matrix, error) {
		n++
		return matrix.FromFloat64s(numeric.F32, 1, 1, []float64{n})
	}}, nil
}

func TestTrialsMustAgree(t *testing.T) {
	_, err := Duel{Reference: named("cpu"), Candidate: restless{named("cpu")}, Workload: squares(1)}.Benchmark(t.Context(), briefly)
	if err == nil || fault.KindOf(err) != fault.Check {
		t.Errorf("got %v", err)
	}
}

func TestRoofline(t *testing.T) {
	second := func(int) int { return 1000 }
	var points []Point
	for _, backend := range []string{"gpu", "emulator"} {
		d := Duel{Reference: taking("cpu", "cpu", second), Candidate: taking("cpu", backend, second), Workload: squares(6, 60)}
		points = append(points, must(d.Benchmark(t.Context(), briefly)).Points("", "median")...)
	}
	// At size n there are 2n³ operations on 12n² bytes.
	r := Ceilings{Peak: 400e-6, Bandwidth: 200e-6}.Place(points, "median")
	var got []any
	for _, p := range r.Rows {
		got = append(got, p.Intensity, p.Achieved, p.Attainable, p.Bound, strings.Join(p.Flags, " "))
	}
	want := []any{1.0, 432e-9, 200e-6, "memory-bound", "", 10.0, 432e-6, 400e-6, "compute-bound", "exceeds_configured_compute_peak exceeds_attainable_roof"}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
	if r.Excluded["emulator time on this CPU, not GPU time"] != 2 || r.Excluded["CPU time under a GPU's ceilings"] != 4 {
		t.Errorf("left out %v", r.Excluded)
	}
}

// A dial is a kernel whose cost is its define N. At 1 it is wrong, and at 2 it does not build.
type dial struct{ staged }

func (d dial) Tune(_ context.Context, v Variant) (Kernel, error) {
	n, k := v.evaluate("N"), d.staged
	k.cost = func(Shape) Cost { return Cost{time.Duration(n), int64(200 - n)} }
	switch n {
	case 1:
		k.Kernel = named("fused acc=e4m3")
	case 2:
		return nil, errors.New("does not build")
	}
	return k, nil
}

func TestAutotune(t *testing.T) {
	for _, c := range []struct{ backend, grid, best string }{
		{"gpu", "N=1,2,150,90,50,99", "N=50"},
		{"gpu", "N=1,99,100", ""}, // a win of 1% is not enough
		{"emulator", "N=1,2,150,90,50,99", "N=150"},
	} {
		k := dial{staged{named("cpu"), c.backend, func(Shape) Cost { return Cost{100, 100} }}}
		s := Search{Kernel: k, Baseline: k, Reference: named("cpu-fma"), Workload: squares(8), Grid: Grid{Defines: []string{c.grid}},
			Options: compare.Defaults(), Short: briefly.Schedule, Long: briefly.Schedule, Finalists: 2}
		r, best := must(s.Run(t.Context())), ""
		if r.Best != nil {
			best = r.Best.Variant
		}
		if best != c.best || r.Rows[0].Correct || len(r.Rows) != strings.Count(c.grid, ",")+1+2 || (r.Metric == "time") != (c.backend == "gpu") {
			t.Errorf("%+v: the best by %s is %q, of %+v", c, r.Metric, best, r.Rows)
		}
	}
}

func TestGrid(t *testing.T) {
	got := must(Grid{Defines: []string{"B=32,64", "T=4"}, Blocks: []string{"B/TxB/T*2", "64"}, Tile: "BxB"}.variants())
	want := []Variant{
		{[]string{"B=32", "T=4"}, [3]int{8, 16, 1}, [2]int{32, 32}}, {[]string{"B=32", "T=4"}, [3]int{64, 1, 1}, [2]int{32, 32}},
		{[]string{"B=64", "T=4"}, [3]int{16, 32, 1}, [2]int{64, 64}}, {[]string{"B=64", "T=4"}, [3]int{64, 1, 1}, [2]int{64, 64}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzGrid(f *testing.F) {
	f.Add("B=32,64", "B/4xB*2", "B")
	f.Add("B=0", "1/B", "1x2x3")
	f.Fuzz(func(t *testing.T, define, block, tile string) {
		variants, _ := Grid{[]string{define}, []string{block}, tile}.variants()
		for _, v := range variants {
			if block != "" && min(v.Block[0], v.Block[1], v.Block[2]) < 1 {
				t.Errorf("accepted the block %v", v.Block)
			}
		}
	})
}

func FuzzNKISummary(f *testing.F) {
	f.Add([]byte("variant,M,K,N,correct,median_ms\nfull-tiled,128,256,512,True,1.5\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if rows, err := ReadNKISummary(data); err == nil {
			if _, err := json.Marshal(rows); err != nil || len(rows) == 0 {
				t.Errorf("%d rows: %v", len(rows), err)
			}
		}
	})
}

// The oracle is the block's formula in plain float64, with no rounding between stages.
func TestTransformerFollowsItsFormula(t *testing.T) {
	size := transformer.Size{Batch: 2, Sequence: 5, Hidden: 8, Heads: 2, MLP: 12}
	block := must(transformer.New(t.Context(), size, 1))
	stages := must(TransformerStudy{Reference: FromPlan("", transformer.Standard)}.forward(t.Context(), block))

	linear := func(x []float64, name string) []float64 {
		w := block.Weights[name]
		y := make([]float64, w.Cols())
		for i, v := range w.Float64s() {
			y[i%w.Cols()] += x[i/w.Cols()] * v
		}
		return y
	}
	norm := func(x []float64) (y []float64) {
		mean, variance := stat.PopMeanVariance(x, nil)
		for _, v := range x {
			y = append(y, (v-mean)/math.Sqrt(variance+1e-5))
		}
		return y
	}
	var qkv [][]float64
	for token := range 10 {
		h := block.X.Row(token).Float64s()
		qkv = append(qkv, linear(norm(h), "qkv"))
		heads := make([]float64, 8)
		for head := 0; head < 8; head += 4 {
			total := 0.0
			for _, seen := range qkv[token/5*5:] {
				weight := math.Exp(floats.Dot(qkv[token][head:][:4], seen[8+head:][:4]) / 2)
				floats.AddScaled(heads[head:][:4], weight, seen[16+head:][:4])
				total += weight
			}
			floats.Scale(1/total, heads[head:][:4])
		}
		floats.Add(h, linear(heads, "wo"))
		hidden := linear(norm(h), "fc1")
		for i, v := range hidden {
			hidden[i] = v * (1 + math.Erf(v/math.Sqrt2)) / 2
		}
		floats.Add(h, linear(hidden, "fc2"))
		if diff := cmp.Diff(h, stages[len(stages)-1].Out.Row(token).Float64s(), cmpopts.EquateApprox(0, 4e-3)); diff != "" {
			t.Errorf("token %d: %s", token, diff)
		}
	}
}

func TestSummaryAsASpreadsheetSavesIt(t *testing.T) {
	rows, err := ReadNKISummary([]byte("\ufeffVariant;m;k;n;Correct;Median ms\r;;;;;\rfull-tiled;128;256;512;TRUE;1.5\r"))
	if err != nil || len(rows) != 1 || rows[0].Shape != (Shape{128, 512, 256}) || rows[0].Median != 1.5 || !rows[0].Correct {
		t.Errorf("%+v, %v", rows, err)
	}
	_, err = ReadNKISummary([]byte("variant;M;K;N;correct;median_ms\nfull-tiled;128;256;512;true;1,5\n"))
	if err == nil || !strings.Contains(err.Error(), `row 1: median_ms is "1,5"`) {
		t.Errorf("a decimal comma gave %v", err)
	}
}
