package gen_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/gen"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestVectorFixtures(t *testing.T) {
	for name, want := range map[string][]float64{
		"ascending_magnitude":       {0x1p-20, 0x1p-7, 0x1p6, 0x1p20},
		"descending_magnitude":      {0x1p20, 0x1p6, 0x1p-7, 0x1p-20},
		"alternating_sign":          {1, -1.125, 1.25, -1.375},
		"repeated_small_plus_large": {1 << 24, 1, 1, 1},
	} {
		in := must(gen.Vectors(t.Context(), name, 4, 1, 2))
		if !slices.Equal(in.A.Float64s(), want) || !slices.Equal(in.B.Float64s(), []float64{1, 1, 1, 1}) || in.Generator != "vector-"+name+"-v1" {
			t.Errorf("%s is %v and %v, by %s", name, in.A.Float64s(), in.B.Float64s(), in.Generator)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, name := range map[string]string{"did you mean random?": "randm", "give k of at least 4": "cancellation"} {
		if _, err := gen.Pair(t.Context(), name, 2, 2, 3, 1, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s fails with %v, want %q", name, err, want)
		}
	}
}

func TestDistributions(t *testing.T) {
	const n = 200_000
	for name, c := range map[string]struct {
		values []float64
		cdf    func(float64) float64
	}{
		"normal":  {must(gen.Normal(t.Context(), numeric.F64, 1, n, 7, 3, 2)).Float64s(), distuv.Normal{Mu: 3, Sigma: 2}.CDF},
		"uniform": {must(gen.Uniform(t.Context(), numeric.F64, 1, n, 7, -1, 4)).Float64s(), distuv.Uniform{Min: -1, Max: 4}.CDF},
		"fixture": {must(gen.Vectors(t.Context(), "normal", n, 7, 8)).A.Float64s(), distuv.UnitNormal.CDF},
	} {
		if r := stat.Correlation(c.values[1:], c.values[:n-1], nil); math.Abs(r) > 4/math.Sqrt(n) {
			t.Errorf("%s: neighbours correlate by %v", name, r)
		}
		slices.Sort(c.values)
		for i, x := range c.values {
			if gap := math.Abs(c.cdf(x) - float64(i)/n); gap > 1.95/math.Sqrt(n) { // Kolmogorov and Smirnov, at 0.1%
				t.Fatalf("%s: the distribution is off by %v at %v", name, gap, x)
			}
		}
	}
}

func TestGoldenGenerators(t *testing.T) {
	got := must(gen.Normal(t.Context(), numeric.F64, 300, 200, 42, 0, 1)).SHA256()[:12] +
		must(gen.Uniform(t.Context(), numeric.F64, 300, 200, 42, -0.3, 1)).SHA256()[:12] +
		must(gen.Pair(t.Context(), "normal", 30, 20, 100, 42, 123)).B.SHA256()[:12]
	if want := "763491ae327d61a89869f759d524eed2c409"; got != want {
		t.Errorf("the inputs hash to %s, want %s", got, want)
	}
}

func ExamplePair() {
	in, _ := gen.Pair(context.Background(), "random", 1, 1, 2, gen.DefaultSeed, gen.SeedB(gen.DefaultSeed))
	fmt.Println(in.Generator, in.A.At(0, 0), in.A.At(0, 1), in.B.At(0, 0), in.B.At(1, 0))
	// Output: lcg32-v1 0.24 -0.32 -0.4 -0.16
}

func TestAFixtureStopsWhenInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := gen.Vectors(notify.With(ctx, interrupter(cancel)), "random", 1<<20, 1, 2)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interrupt", err)
	}
}

// An interrupter ends the work at its first sign of progress.
type interrupter context.CancelFunc

func (cancel interrupter) Progress(string, int, int) { cancel() }
func (interrupter) Warn(string)                      {}
