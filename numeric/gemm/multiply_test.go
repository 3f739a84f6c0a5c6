package gemm

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

func row(f numeric.Format, xs ...float64) *matrix.Matrix { return values(f, 1, len(xs), xs...) }

func copies(f numeric.Format, n int, x float64) *matrix.Matrix {
	return row(f, slices.Repeat([]float64{x}, n)...)
}

func TestWorkedSums(t *testing.T) {
	var (
		tenths     = copies(numeric.F32, 10000, 0.1)
		hidden     = row(numeric.F64, 1, 0x1p60, 1, -0x1p60)
		cancelling = row(numeric.F32, 0x1p24, 1, 1, 1, 1, 1, 1, -0x1p24)
		offGrid    = copies(numeric.F32, 16, 1+0x1p-11+0x1p-12)
		twice      = row(numeric.F64, 1, 0x1p-11, 0x1p-30)
	)
	for _, c := range []struct {
		plan string
		x    *matrix.Matrix
		want uint64
	}{
		{"forward", tenths, 0x4479F9C9}, {"kahan", tenths, 0x447A0000}, {"numpy-sum", tenths, 0x447A0002},
		{"kahan", hidden, 0}, {"neumaier", hidden, 0x4000000000000000}, {"exact", hidden, 0x4000000000000000},
		{"forward", copies(numeric.BF16, 600, 1), 0x4380}, {"acc=f32", copies(numeric.BF16, 600, 1), 0x4416},
		{"split(1)", cancelling, 0}, {"split(2)", cancelling, 0x40400000}, {"split(4)", cancelling, 0x40A00000},
		{"in=tf32", offGrid, 0x41802000}, {"in=tf32:zero", offGrid, 0x41800000},
		{"exact out=f16", twice, 0x3C01}, {"exact out=f32,f16", twice, 0x3C00},
		{"out=e4m3:sat", row(numeric.F32, 500), 0x7E}, {"out=e4m3", row(numeric.F32, -600), 0x7F},
		{"acc=up", row(numeric.F32, 1, 0x1p-40), 0x3F800001}, {"acc=flush", row(numeric.F32, 0x1p-140), 0},
		{"forward", row(numeric.F32, math.Inf(1), math.Inf(-1)), 0x7FC00000}, {"h100", row(numeric.F16, math.NaN()), 0x7FFFFFFF},
		{"kahan", row(numeric.F32, math.Inf(1), 1), 0x7F800000}, {"pairwise", row(numeric.F32), 0},
	} {
		if got := must(must(Parse(c.plan)).Sum(t.Context(), c.x)).At(0, 0); got.Bits != c.want {
			t.Errorf("%s of %v is %s, want %#x", c.plan, c.x, got.Hex(), c.want)
		}
	}
}

// An FMA done in float64 and then narrowed gets the last bit of these wrong.
func TestFMARoundsOnce(t *testing.T) {
	for _, c := range []struct {
		a, b, c float64
		want    uint64
	}{{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-60, 0x3f801001}, {0x1p-75 * (1 + 0x1p-23), 0x1p-75 * (1 - 0x1p-23), 0x1p-127 + 0x1p-149, 0x00400001}} {
		for _, n := range []int{1, 2} {
			in := Operands{A: row(numeric.F32, c.a), B: copies(numeric.F32, n, c.b), C: copies(numeric.F32, n, c.c)}
			checkFast(t, Plan{Fused: true}, in)
			if got := must(Plan{Fused: true}.Multiply(t.Context(), in)).Bits(0, 0); got != c.want {
				t.Errorf("fma(%x, %x, %x) is %#x, want %#x", c.a, c.b, c.c, got, c.want)
			}
		}
	}
}

func TestStartScaleAndBias(t *testing.T) {
	f := numeric.F32
	in := Operands{A: values(f, 2, 3, 1, 2, 3, 4, 5, 6), B: values(f, 3, 2, 7, 8, 9, 10, 11, 12), C: values(f, 2, 2, 1, 2, 3, 4)}
	for _, text := range []string{"cpu", "exact", "gonum", "pairwise", "kahan", "lanes(2,join=falling) tail(2)", "runs(8) in=f16 h100"} {
		sameBits(t, text, must(must(Parse(text)).Multiply(t.Context(), in)), values(f, 2, 2, 59, 66, 142, 158))
	}
	in.Bias = row(numeric.BF16, 10, 20)
	sameBits(t, "epilogue", must(must(Parse("scale=2 rescale=0.5")).Multiply(t.Context(), in)), values(f, 2, 2, 64, 76, 147, 168))
}

func TestStochasticSumsAreUnbiasedAndReplay(t *testing.T) {
	in := Operands{A: copies(numeric.BF16, 256, 0x1p-9), B: must(copies(numeric.BF16, 256*200, 1).Reshape(256, 200)), C: copies(numeric.BF16, 200, 1)}
	run := func(seed string) *matrix.Matrix {
		return must(must(Parse("fused acc=stochastic seed="+seed)).Multiply(t.Context(), in))
	}
	sameBits(t, "replay", run("1"), run("1"))
	if run("1").SHA256() == run("2").SHA256() {
		t.Error("the seed changes nothing")
	}
	if mean := must(must(Parse("exact out=f64")).Sum(t.Context(), run("1"))).At(0, 0).Float64() / 200; math.Abs(mean-1.5) > 0.02 {
		t.Errorf("the mean is %v, want about 1.5", mean)
	}
}

type warnings []string

func (*warnings) Progress(string, int, int) {}
func (w *warnings) Warn(message string)     { *w = append(*w, message) }

func TestIntegers(t *testing.T) {
	var heard warnings
	ctx := notify.With(t.Context(), &heard)
	sameBits(t, "i8", must(Plan{}.Dot(ctx, row(numeric.I8, -128, 100), row(numeric.U8, 255, 3))), row(numeric.I32, -32340))
	big := row(numeric.I64, 0x1p62, 1)
	if got := must(Plan{}.Sum(ctx, big)).Bits(0, 0); got != 1<<62+1 || heard != nil {
		t.Errorf("an i64 sum is %#x, with warnings %q", got, heard)
	}
	sameBits(t, "wrapped", must(Plan{}.Sum(ctx, row(numeric.I32, math.MaxInt32, 1))), row(numeric.I32, math.MinInt32))
	if len(heard) != 1 || !strings.Contains(heard[0], "overflowed i32") {
		t.Errorf("an overflow gave the warnings %q", heard)
	}
	sameBits(t, "in floats", must(must(Parse("acc=f64")).Sum(ctx, row(numeric.I32, math.MaxInt32, 1))), row(numeric.F64, 0x1p31))
}

func TestRefusals(t *testing.T) {
	a := must(matrix.New(numeric.F16, 2, 3))
	for _, c := range []struct {
		plan string
		in   Operands
		want string
	}{
		{"cpu", Operands{A: a, B: a}, "did you mean B.T?"},
		{"cpu", Operands{A: a, B: a.T(), C: a}, "the product's shape, 2×2"},
		{"cpu", Operands{A: a, B: a.T(), Bias: a}, "1×2 or 2×2"},
		{"acc=i32", Operands{A: a, B: a.T()}, "cannot accumulate"},
		{"gonum", Operands{A: a, B: a.T()}, "f32 or f64"},
		{"v100 acc=bf16", Operands{A: a, B: a.T()}, "v100"},
	} {
		if _, err := must(Parse(c.plan)).Multiply(t.Context(), c.in); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s fails with %v, want %q", c.plan, err, c.want)
		}
	}
}

func TestParts(t *testing.T) {
	for c, want := range map[Cut][][]int{
		{Kind: Lanes, N: 3, Tile: 2}:          {{0, 1, 6}, {2, 3}, {4, 5}},
		{Kind: Split, N: 4, Rest: RestFirst}:  {{0, 1}, {2, 3}, {4, 5}, {6}},
		{Kind: Split, N: 4, Rest: RestLast}:   {{0}, {1}, {2}, {3, 4, 5, 6}},
		{Kind: Split, N: 5, Rest: RestSpread}: {{0}, {1}, {2, 3}, {4}, {5, 6}},
		{Kind: Split, N: 3, Tile: 2}:          {{0, 1, 2, 3}, {4, 5, 6}, nil},
		{Kind: BLAS, N: 3}:                    {{0, 1, 2}, {3, 4}, {5, 6}},
	} {
		if got := c.Parts(7); !reflect.DeepEqual(got, want) {
			t.Errorf("%v makes %v, want %v", c, got, want)
		}
	}
}

// Every step must be the rounding of its exact result, and read only inputs or earlier steps.
func TestTraceIsConsistent(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	for range 100 {
		p := randomPlan(r)
		p.Input, p.Scale = pick(r, Rounding{}, Rounding{Format: numeric.TF32}), pick(r, nil, new(0.3))
		in := Operands{A: tame(r, numeric.F32, 2, 21), B: tame(r, numeric.F32, 21, 3), C: pick(r, nil, tame(r, numeric.F32, 2, 3))}
		origin, _ := must(p.Multiply(t.Context(), in)).Origin()
		steps, read := []Step{{}}, map[int]int{}
		last := must(origin.Recipe.(*Recipe).Trace(t.Context(), 1, 2, func(s Step) {
			for _, v := range s.Operands {
				if v.Step > 0 && steps[v.Step].Result != v.Number {
					t.Fatalf("%q: step %d misquotes step %d", p, s.Number, v.Step)
				}
				if v.Name == "a" && v.Step == 0 && v.Number == in.A.At(1, v.K) {
					read[v.K]++
				}
			}
			if want, _ := (numeric.Rounder{To: s.Result.Format}).Rat(s.Exact()); want.Float64() != s.Result.Float64() || s.Number != len(steps) {
				t.Fatalf("%q: step %+v should give %v", p, s, want)
			}
			steps = append(steps, s)
		}))
		if len(read) != 21 || steps[last.Step].Result != last.Number {
			t.Fatalf("%q reads %v and ends in %+v", p, read, last)
		}
	}
}

func TestTraceNoticesChangedOperands(t *testing.T) {
	x := row(numeric.F32, 1, 2)
	origin, _ := must(Plan{}.Sum(t.Context(), x)).Origin()
	x.SetBits(0, 0, 0)
	if _, err := origin.Recipe.(*Recipe).Trace(t.Context(), 0, 0, func(Step) {}); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("got %v", err)
	}
}
