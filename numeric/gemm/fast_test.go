package gemm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"ulplab/internal/notify"
	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/gen"
)

// checkFast compares every vector path with the plain engine, and reports
// whether the plan has a fast path at all.
func checkFast(t *testing.T, p Plan, in Operands) (fast bool) {
	t.Helper()
	want := must(p.newJob(t.Context(), in))
	if err := want.runPlain(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, path := range simd.Supported() {
		got := must(p.newJob(t.Context(), in))
		if fast = must(got.runFast(t.Context(), path)); fast {
			sameBits(t, fmt.Sprintf("%q on %v × %v, %v", p, in.A, in.B, path), got.out, want.out)
		}
	}
	return fast
}

func TestFastEqualsPlain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	const rounds = 700
	fast := 0
	for range rounds {
		p, f := randomPlan(r), pick(r, numeric.F32, numeric.F32, numeric.F64, numeric.F16, numeric.BF16, numeric.E4M3, numeric.E5M2, numeric.TF32)
		p.Acc.Saturate = r.IntN(10) == 0
		m, n, k := pick(r, 1, 5, 7, 13), pick(r, 1, 4, 17, 65), pick(r, 1, 2, 9, 33, 70)
		in := Operands{A: wild(r, f, m, k), B: wild(r, f, k, n)}
		switch r.IntN(8) {
		case 0:
			in.C = wild(r, pick(r, f, numeric.F32), m, n)
		case 1:
			in.Bias, p.Scale, p.Rescale = wild(r, f, 1, n), new(0.3), new(-7.0)
			p.BiasApart = n%2 == 0
		case 2:
			p.Input = Rounding{Format: numeric.BF16, Mode: numeric.TowardZero}
		case 3:
			p.Out = []Rounding{{Format: numeric.F64}, {Format: numeric.F16, Mode: numeric.Up}}[:1+r.IntN(2)]
		}
		if checkFast(t, p, in) {
			fast++
		}
	}
	if fast < rounds/2 {
		t.Errorf("only %d of %d plans took the fast path", fast, rounds)
	}
}

func TestFastAcrossBlocksAndPanels(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, text := range []string{"fused", "unfused acc=f64", "lanes(2) fused", "fused acc=f16", "exact", "exact out=f64", "in=f16 runs(48) a100"} {
		for _, shape := range [][3]int{{530, 5, 9}, {5, 270, 9}, {7, 5, 4200}} {
			in := Operands{A: tame(r, numeric.F32, shape[0], shape[2]), B: tame(r, numeric.F32, shape[2], shape[1])}
			if !checkFast(t, must(Parse(text)), in) {
				t.Errorf("%s has no fast path", text)
			}
		}
	}
}

func TestExactOnWildInputs(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		f := pick(r, numeric.F32, numeric.F64, numeric.BF16)
		out := Rounding{Format: pick(r, f, numeric.F64), Mode: pick(r, numeric.Nearest, numeric.Nearest, numeric.Down, numeric.Odd)}
		k := pick(r, 1, 2, 40)
		checkFast(t, Plan{Order: Exact, Out: []Rounding{out}}, Operands{A: wild(r, f, 9, k), B: wild(r, f, k, 6)})
	}
}

func TestLongExactSums(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for _, f := range []numeric.Format{numeric.F32, numeric.F64} {
		x := tame(r, f, 1, 140000)
		checkFast(t, Plan{Order: Exact}, Operands{A: x, B: x.T()})
		checkFast(t, Plan{Order: Exact}, Operands{A: x, B: must(Ones(x))})
	}
}

func TestBitsDoNotDependOnCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	in := must(gen.Pair(t.Context(), "random", 130, 70, 140, 1, 2))
	for _, text := range []string{"split(3) fused", "exact", "in=bf16:stochastic fused acc=bf16:stochastic seed=5"} {
		var hashes []string
		for _, cores := range []int{1, 7} {
			runtime.GOMAXPROCS(cores)
			hashes = append(hashes, must(must(Parse(text)).Multiply(t.Context(), Operands{A: in.A, B: in.B})).SHA256())
		}
		if len(slices.Compact(hashes)) != 1 {
			t.Errorf("%s gives other bits on more cores", text)
		}
	}
}

// An interrupter ends the work at its first report of progress.
type interrupter struct{ cancel func() }

func (i interrupter) Progress(string, int, int) { i.cancel() }
func (interrupter) Warn(string)                 {}

func TestInterrupt(t *testing.T) {
	in := must(gen.Pair(t.Context(), "random", 60, 60, 20000, 1, 2))
	for _, text := range []string{"fused", "fused acc=up", "kahan", "tree acc=up", "exact", "gonum", "in=f16 h100"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := must(Parse(text)).Multiply(notify.With(ctx, interrupter{cancel}), Operands{A: in.A, B: in.B})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want an interruption", text, err)
		}
	}
}
