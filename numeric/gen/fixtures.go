// Package gen makes seeded inputs that are the same, bit for bit, on every machine.
//
// The fixtures are those of Matmul-Inspector (github.com/Lonny154/Matmul-Inspector),
// so that results recorded with it on real GPUs can be reproduced.
package gen

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"ulplab/internal/notify"
	"ulplab/internal/parallel"
	"ulplab/internal/suggest"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// DefaultSeed is the seed of A when the user gives none.
const DefaultSeed = 42

// SeedB returns the seed of B that goes with A's when the user gives none.
func SeedB(seed uint32) uint32 { return seed + 81 }

// Inputs is the two f32 operands of a product, and the name of what made them.
type Inputs struct {
	A, B      *matrix.Matrix
	Generator string // such as "lcg32-v1"; its version changes if its bits ever do
}

// A rule gives an operand's element at position k of the n along the inner
// axis. It is called in row-major order, and may step the operand's generator.
type rule func(s *lcg, k, n int) float32

type fixture struct {
	generator string
	a, b      rule
	leastK    int
}

var matmulFixtures = map[string]fixture{
	"random":        {"lcg32-v1", hundredths, hundredths, 0},
	"normal":        {"normal-v1", gaussian, gaussian, 0},
	"cancellation":  {"cancellation-v1", func(_ *lcg, k, _ int) float32 { return [...]float32{1 << 24, 1, -1 << 24, 1}[k%4] }, then(1), 4},
	"fma-sensitive": {"fma-sensitive-v1", then(-1, 1+0x1p-23, 0), then(1, 1-0x1p-23, 1), 2},
}

var vectorFixtures = map[string]fixture{
	"random":         matmulFixtures["random"],
	"random_uniform": matmulFixtures["random"],
	"normal":         matmulFixtures["normal"],
	"cancellation": {a: func(_ *lcg, k, _ int) float32 {
		switch k % 257 {
		case 0:
			return 1 << 24
		case 256:
			return -1 << 24
		}
		return 1
	}},
	"large_dynamic_range": {a: func(s *lcg, _, _ int) float32 {
		word := s.next()
		return sign(int(word&1)) * power(int(word>>8%41)-20)
	}},
	"ascending_magnitude":       {a: ascending},
	"descending_magnitude":      {a: func(s *lcg, k, n int) float32 { return ascending(s, n-1-k, n) }},
	"alternating_sign":          {a: func(_ *lcg, k, _ int) float32 { return sign(k) * float32(8+k%7) / 8 }},
	"repeated_small_plus_large": {a: then(1<<24, 1)},
}

// PairNames lists the fixtures of [Pair].
func PairNames() []string { return slices.Sorted(maps.Keys(matmulFixtures)) }

// VectorNames lists the fixtures of [Vectors].
func VectorNames() []string { return slices.Sorted(maps.Keys(vectorFixtures)) }

// Pair returns the m×k and k×n operands of the named matmul fixture.
func Pair(ctx context.Context, name string, m, n, k int, seed, seedB uint32) (Inputs, error) {
	f, ok := matmulFixtures[name]
	if !ok {
		return Inputs{}, suggest.Unknown("matmul fixture", name, PairNames())
	}
	if k < f.leastK && k >= 0 {
		return Inputs{}, fmt.Errorf("the %s fixture does not fit in k = %d; give k of at least %d", name, k, f.leastK)
	}
	return f.make(ctx, m, n, k, seed, seedB)
}

// Vectors returns the operands of the named vector fixture, as a row and a
// column. A sum takes A alone. B is all ones, unless the fixture is random.
func Vectors(ctx context.Context, name string, length int, seed, seedB uint32) (Inputs, error) {
	f, ok := vectorFixtures[name]
	if !ok {
		return Inputs{}, suggest.Unknown("vector fixture", name, VectorNames())
	}
	if f.b == nil {
		f.generator, f.b = "vector-"+name+"-v1", then(1)
	}
	return f.make(ctx, 1, 1, length, seed, seedB)
}

func (f fixture) make(ctx context.Context, m, n, k int, seed, seedB uint32) (Inputs, error) {
	a, err := matrix.New(numeric.F32, m, k)
	if err != nil {
		return Inputs{}, err
	}
	b, err := matrix.New(numeric.F32, k, n)
	if err != nil {
		return Inputs{}, err
	}
	err = parallel.For(ctx, 2, func(_, side int) error {
		if side == 0 {
			return f.a.fill(ctx, a, lcg(seed), func(i int) int { return i % k }, k)
		}
		return f.b.fill(notify.Quiet(ctx), b, lcg(seedB), func(i int) int { return i / n }, k)
	})
	if err != nil {
		return Inputs{}, err
	}
	return Inputs{a, b, f.generator}, nil
}

// fill applies the rule to each element of m, whose position among the n of the
// inner axis follows from its row-major index.
func (r rule) fill(ctx context.Context, m *matrix.Matrix, state lcg, position func(i int) int, n int) error {
	data := matrix.Data[float32](m)
	for i := range data {
		if i%chunk == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			notify.Progress(ctx, "generating", i, len(data))
		}
		data[i] = r(&state, position(i), n)
	}
	return nil
}

// An lcg is the linear congruential generator of Numerical Recipes.
type lcg uint32

func (s *lcg) next() uint32 {
	*s = 1664525**s + 1013904223
	return uint32(*s)
}

// hundredths gives -0.5 to 0.5. It must divide: multiplying by 0.01 changes 30 of the 101 values.
func hundredths(s *lcg, _, _ int) float32 { return float32(int(s.next()>>16%101)-50) / 100 }

func gaussian(s *lcg, _, _ int) float32 { return float32(normal(uint64(s.next()), 0)) }

// then gives the values in turn, and the last one from there on.
func then(values ...float32) rule {
	return func(_ *lcg, k, _ int) float32 { return values[min(k, len(values)-1)] }
}

func ascending(_ *lcg, k, n int) float32 {
	if n == 1 {
		return 1
	}
	return power(int(40*float64(k)/float64(n-1)) - 20)
}

func power(exp int) float32 { return float32(math.Ldexp(1, exp)) }

func sign(parity int) float32 { return float32(1 - parity&1*2) }
