package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"

	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/compare"
	"ulplab/numeric/gemm"
	"ulplab/numeric/matrix"
)

// A Sweep adds up every fixture at every length by every method.
type Sweep struct {
	Study     string         `json:"study"` // order or summation: the question that its view answers
	Operation Operation      `json:"operation"`
	Fixtures  []string       `json:"fixtures"`
	Lengths   []int          `json:"lengths"`
	Methods   []Kernel       `json:"-"`
	Seed      uint32         `json:"seed"`
	SeedB     uint32         `json:"seed_b"`
	Format    numeric.Format `json:"input_format"`
	Repeats   int            `json:"repeats"`
	compare.Options

	Kernels    []Info            `json:"kernels"`
	Generators map[string]string `json:"generators"` // of each fixture
}

// Sums is the result of a Sweep.
type Sums struct {
	Outcome
	Config  Sweep      `json:"config"`
	Rows    []Scalar   `json:"rows"`
	Summary []Standing `json:"summary"` // of each method: over all fixtures, then for each
	Blocks  []Contrast `json:"block_sensitivity"`
}

// A Case is one input of a Sweep.
type Case struct {
	Operation Operation `json:"operation"`
	Fixture   string    `json:"fixture"`
	Length    int       `json:"length"`
}

// A Scalar is what one method made of one input. Errors are nil where a value is not finite.
type Scalar struct {
	Case
	Method    string         `json:"implementation"`
	BlockSize int            `json:"block_size"`
	Result    numeric.Number `json:"result"`

	// Against the exact sum.
	Exact            numeric.Float  `json:"exact"` // to the nearest f64
	Rounded          numeric.Number `json:"exact_rounded"`
	CorrectlyRounded bool           `json:"correctly_rounded"`
	ULPToExact       *uint64        `json:"ulp_to_exact"`
	SignedError      *numeric.Float `json:"signed_error"`
	AbsoluteError    *numeric.Float `json:"absolute_error"`
	RelativeError    *numeric.Float `json:"relative_error"`
	Magnitude        numeric.Float  `json:"sum_of_magnitudes"`
	Bound            *numeric.Float `json:"error_bound"` // on the absolute error, where theory gives one

	// Against the sum in f64, as Matmul-Inspector has it.
	F64              numeric.Float  `json:"fp64_reference"`
	Target           numeric.Number `json:"rounded_target"`
	TargetMatch      bool           `json:"rounded_target_bitwise_match"`
	ULPToTarget      *uint64        `json:"ulp_to_rounded_target"`
	SignedErrorF64   *numeric.Float `json:"signed_error_fp64"`
	ErrorF64         *numeric.Float `json:"absolute_error_fp64"`
	RelativeErrorF64 *numeric.Float `json:"relative_error_fp64"`

	// Against the plain forward sum. Their errors are from the exact sum, or
	// under Matmul-Inspector's conventions from the f64 one.
	Baseline       numeric.Number `json:"baseline"`
	ULPToBaseline  *uint64        `json:"ulp_vs_baseline"`
	TolerancePass  bool           `json:"tolerance_pass"`
	ErrorReduction *numeric.Float `json:"absolute_error_reduction"`
	Factor         *numeric.Float `json:"error_reduction_factor"`
	FactorStatus   string         `json:"factor_status"`
	Improvement    string         `json:"improvement_classification"`

	Determinism string `json:"determinism"`
}

// A Standing sums up one method's rows.
type Standing struct {
	Method           string        `json:"implementation"`
	Fixture          string        `json:"fixture"` // "all" for the whole sweep
	Cases            int           `json:"cases"`
	CorrectlyRounded int           `json:"correctly_rounded"`
	TargetMatches    int           `json:"target_matches"`
	MaxULPToExact    uint64        `json:"max_ulp_to_exact"`
	MaxULPToBaseline uint64        `json:"max_ulp_vs_baseline"`
	MaxError         numeric.Float `json:"max_absolute_error"`
	NotFinite        int           `json:"not_finite"`
}

// A Contrast is the distance between two methods' results for one input.
type Contrast struct {
	Case
	From string `json:"reference_kernel"`
	To   string `json:"kernel"`
	compare.Pair
}

// Run does the sweep. That methods disagree is its finding, not a failure.
func (s Sweep) Run(ctx context.Context) (*Sums, error) {
	if s.Operation == Matmul || len(s.Methods) == 0 || len(s.Fixtures) == 0 || s.Repeats < 1 {
		return nil, errors.New("this study needs sum or dot, and at least one method, one fixture and one repeat")
	}
	if err := s.Options.Check(); err != nil {
		return nil, err
	}
	s.Generators = map[string]string{}
	r := &Sums{Outcome: newOutcome(s.Study), Config: s, Blocks: []Contrast{}}
	var trees []Contrast
	for _, fixture := range s.Fixtures {
		w := Workload{Operation: s.Operation, Input: fixture, Seed: s.Seed, SeedB: s.SeedB, Format: s.Format}
		for _, n := range s.Lengths {
			w.Shapes = append(w.Shapes, Shape{1, 1, n})
		}
		err := w.each(ctx, &r.Outcome, func(p Problem) error {
			notify.Progress(ctx, "Summing "+fixture, len(r.Rows)/len(s.Methods), len(s.Fixtures)*len(s.Lengths))
			rows, err := r.sum(notify.Quiet(ctx), Case{s.Operation, fixture, p.A.Len()}, p)
			blocks, others := s.contrasts(rows)
			r.Rows, r.Blocks, trees = append(r.Rows, rows...), append(r.Blocks, blocks...), append(trees, others...)
			return err
		})
		if err != nil {
			return nil, err
		}
		s.Generators[fixture], r.Config.Format = w.Generator, w.Format
	}
	for _, k := range s.Methods {
		r.Config.Kernels = append(r.Config.Kernels, k.Info())
	}
	r.summarize()
	r.sheet("summary.csv", r.Summary)
	r.sheet("scalar_results.csv", r.Rows)
	sheetIfAny(&r.Outcome, "block_sensitivity.csv", r.Blocks)
	sheetIfAny(&r.Outcome, "tree_comparisons.csv", trees)
	return r, nil
}

// truth is what the results for one input are held against.
type truth struct {
	exact, magnitude numeric.Sum
	f64              float64
	forward          numeric.Number
}

func truthOf(ctx context.Context, p Problem) (*truth, error) {
	forward, err := Solve(ctx, FromPlan("", gemm.Plan{}), p)
	if err != nil {
		return nil, err
	}
	t := &truth{forward: forward.At(0, 0)}
	for i := range p.A.Len() {
		a, b := p.A.At(0, i).Float64(), 1.0
		if p.Op == Dot {
			b = p.B.At(i, 0).Float64()
		}
		t.exact.AddProduct(a, b)
		t.magnitude.AddProduct(math.Abs(a), math.Abs(b))
		if t.f64 += float64(a * b); i%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return t, nil
}

func (r *Sums) sum(ctx context.Context, c Case, p Problem) (rows []Scalar, err error) {
	t, err := truthOf(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, k := range r.Config.Methods {
		outs := make([]*matrix.Matrix, r.Config.Repeats)
		for i := range outs {
			if outs[i], err = Solve(ctx, k, p); err != nil {
				return nil, fmt.Errorf("%s: %w", k.Info().Name, err)
			}
		}
		info := k.Info()
		row := Scalar{Case: c, Method: info.Name, BlockSize: info.BlockSize, Result: outs[0].At(0, 0), Determinism: r.Config.determinism(outs)}
		row.judge(t, r.Config.Options)
		if plan, ok := PlanOf(k); ok && row.AbsoluteError != nil {
			row.Bound = errorBound(plan, p, math.Abs(float64(row.Exact)), float64(row.Magnitude))
		}
		r.result(outs[0], "%s %s %d", info.Name, c.Fixture, c.Length)
		rows = append(rows, row)
	}
	return rows, nil
}

func (s Sweep) determinism(repeats []*matrix.Matrix) string {
	if len(repeats) < 2 {
		return "insufficient_repeats"
	}
	class := "bitwise_deterministic"
	for _, m := range repeats[1:] {
		if first, later := repeats[0].At(0, 0), m.At(0, 0); first != later {
			if class = "numerically_equal_bitwise_varying"; !s.Numbers(first, later).TolerancePass {
				return "numerically_varying"
			}
		}
	}
	return class
}

func (s *Scalar) judge(t *truth, o compare.Options) {
	wide, own := numeric.Rounder{To: numeric.F64}, numeric.Rounder{To: s.Result.Format}
	exact, _ := wide.Sum(&t.exact)
	magnitude, _ := wide.Sum(&t.magnitude)
	s.Exact, s.Magnitude, s.F64 = numeric.Float(exact.Float64()), numeric.Float(magnitude.Float64()), numeric.Float(t.f64)
	s.Rounded, _ = own.Sum(&t.exact)
	s.Target, _ = own.Float64(t.f64)
	s.Baseline, _ = own.Convert(t.forward)
	s.CorrectlyRounded, s.TargetMatch = s.Result == s.Rounded, s.Result == s.Target
	s.ULPToExact, s.ULPToTarget = o.Numbers(s.Rounded, s.Result).ULP, o.Numbers(s.Target, s.Result).ULP
	baseline := o.Numbers(s.Baseline, s.Result)
	s.ULPToBaseline, s.TolerancePass = baseline.ULP, baseline.TolerancePass

	from, fromF64 := t.exact.Rat(), numeric.FromFloat64(t.f64).Rat()
	s.SignedError, s.AbsoluteError, s.RelativeError = errorsOf(s.Result, from, 0)
	s.SignedErrorF64, s.ErrorF64, s.RelativeErrorF64 = errorsOf(s.Result, fromF64, 1e-12)
	if o.Conventions == compare.MatmulInspector {
		_, before, _ := errorsOf(t.forward, fromF64, 0)
		s.rate(before, s.ErrorF64, s.TargetMatch)
	} else {
		_, before, _ := errorsOf(t.forward, from, 0)
		s.rate(before, s.AbsoluteError, s.CorrectlyRounded)
	}
}

// errorsOf measures x from a true value. The relative error needs one above the floor.
func errorsOf(x numeric.Number, from *big.Rat, floor float64) (signed, absolute, relative *numeric.Float) {
	if from == nil || !x.IsFinite() {
		return nil, nil, nil
	}
	miss, _ := new(big.Rat).Sub(x.Rat(), from).Float64()
	if size, _ := from.Float64(); math.Abs(size) > floor {
		relative = new(numeric.Float(math.Abs(miss / size)))
	}
	return new(numeric.Float(miss)), new(numeric.Float(math.Abs(miss))), relative
}

// rate sets a method's error against that of the forward sum.
func (s *Scalar) rate(before, after *numeric.Float, best bool) {
	if before == nil || after == nil {
		s.FactorStatus, s.Improvement = "unavailable", "unavailable"
		return
	}
	s.ErrorReduction, s.Factor, s.FactorStatus = new(*before-*after), new(*before / *after), "finite"
	switch {
	case *before == 0 && *after == 0:
		s.Factor, s.FactorStatus = new(numeric.Float(1)), "both_zero"
	case *after == 0:
		s.FactorStatus = "eliminated_error"
	case *before == 0:
		s.FactorStatus = "zero_baseline"
	}
	if s.Improvement = [...]string{"improved", "no_improvement", "worsened"}[1+cmp.Compare(*after, *before)]; best {
		s.Improvement = "exact_match"
	}
}

// contrasts sets each reduction tree against the larger ones, and against the other methods.
func (s Sweep) contrasts(rows []Scalar) (blocks, others []Contrast) {
	for _, from := range rows {
		for _, tree := range rows {
			if tree.BlockSize <= from.BlockSize || tree.Result.Format != from.Result.Format {
				continue
			}
			c := Contrast{from.Case, from.Method, tree.Method, s.Numbers(from.Result, tree.Result)}
			if from.BlockSize > 0 {
				blocks = append(blocks, c)
			} else {
				others = append(others, c)
			}
		}
	}
	return blocks, others
}

func (r *Sums) summarize() {
	for _, fixture := range append([]string{"all"}, r.Config.Fixtures...) {
		for m, k := range r.Config.Kernels {
			s := Standing{Method: k.Name, Fixture: fixture}
			for i := m; i < len(r.Rows); i += len(r.Config.Kernels) {
				if fixture == "all" || fixture == r.Rows[i].Fixture {
					s.add(r.Rows[i])
				}
			}
			r.Summary = append(r.Summary, s)
		}
	}
}

func (s *Standing) add(row Scalar) {
	if s.Cases++; row.CorrectlyRounded {
		s.CorrectlyRounded++
	}
	if row.TargetMatch {
		s.TargetMatches++
	}
	if row.AbsoluteError == nil {
		s.NotFinite++
		return
	}
	s.MaxError = max(s.MaxError, *row.AbsoluteError)
	s.MaxULPToExact = max(s.MaxULPToExact, *cmp.Or(row.ULPToExact, new(uint64)))
	s.MaxULPToBaseline = max(s.MaxULPToBaseline, *cmp.Or(row.ULPToBaseline, new(uint64)))
}
