package experiment

import (
	"context"
	"strings"
	"testing"

	"ulplab/cuda/emu"
	"ulplab/internal/cuda/launch"
	"ulplab/internal/simd"
	"ulplab/numeric"
	"ulplab/numeric/gen"
	"ulplab/numeric/matrix"
)

// onEmulator returns the built-in CUDA kernel of that name, or else the plan.
func onEmulator(name string) Kernel {
	k, ok := Builtin(name)
	if !ok {
		return namedMethod(name)
	}
	k.builtin.info.Name = name // as the recordings spell it
	return must(k.On(launch.Emulator))
}

// runOnce remembers a kernel's results, since the recordings repeat the large products.
type runOnce struct {
	Kernel
	results map[string]*matrix.Matrix
}

func (k runOnce) Prepare(_ context.Context, p Problem) (Job, error) {
	key := k.Info().Name + p.A.SHA256() + p.B.SHA256()
	return &hostJob{compute: func(ctx context.Context) (_ *matrix.Matrix, err error) {
		if k.results[key] == nil {
			k.results[key], err = Solve(ctx, k.Kernel, p)
		}
		return k.results[key], err
	}}, nil
}

func TestEmulatorReproducesRecordedMatmuls(t *testing.T) {
	results := map[string]*matrix.Matrix{}
	largest := int64(1024)
	if simd.Best() == simd.Portable {
		largest = 257
	}
	checkRecordedMatmuls(t, largest, func(name string) Kernel { return runOnce{onEmulator(name), results} })
	for _, result := range results {
		if origin, _ := result.Origin(); origin.Source != matrix.Emulator || origin.Evidence != matrix.BitExact {
			t.Errorf("the origin is %v", origin)
		}
	}
}

func TestEmulatorReproducesRecordedReductions(t *testing.T) {
	checkRecordedStudies(t, onEmulator)
	checkModelDots(t, onEmulator)
}

func TestBuiltinsGiveTheBitsOfTheirPlans(t *testing.T) {
	big := must(gen.Pair(t.Context(), "random", 70, 70, 70, 1, 2))
	part := func(m *matrix.Matrix, rows, cols int) *matrix.Matrix {
		return must(m.Slice(matrix.Span(1, 1+rows), matrix.Span(3, 3+cols)))
	}
	tiny := must(matrix.FromFloat64s(numeric.F32, 1, 2, []float64{-1e-30, 1e-30}))
	matmuls := []Problem{
		{Op: Matmul, A: part(big.A, 17, 35), B: part(big.B, 35, 50)},                         // strided, with partial tiles
		{Op: Matmul, A: part(big.A, 32, 5).T(), B: part(big.B, 32, 1), C: part(big.A, 5, 1)}, // transposed, from a start
		{Op: Matmul, A: tiny.Col(0), B: tiny.Col(1)},                                         // a sum of -0
		{Op: Matmul, A: part(big.A, 3, 0), B: part(big.B, 0, 2)},                             // no terms
		{Op: Matmul, A: part(big.A, 0, 3), B: part(big.B, 3, 2)},                             // no outputs
	}
	reductions := []Problem{must(NewProblem(Sum, big.A, nil)), must(NewProblem(Dot, big.A.Col(2), big.B.Row(1))), must(NewProblem(Dot, big.A, big.B))}
	for _, name := range BuiltinNames() {
		k, problems := onEmulator(name), matmuls
		if strings.HasPrefix(name, "cuda-tree") {
			problems = reductions
		}
		for i, p := range problems {
			got, want := must(Solve(t.Context(), k, p)), must(Solve(t.Context(), named(k.Info().Plan), p))
			if got.String() != want.String() || got.SHA256() != want.SHA256() {
				t.Errorf("%s differs from %q on problem %d", name, k.Info().Plan, i)
			}
		}
	}
}

func TestRecipeRunsAgainAfterItsInputsChange(t *testing.T) {
	in := must(gen.Pair(t.Context(), "random", 5, 6, 7, 1, 2))
	product := must(Solve(t.Context(), onEmulator("tiled"), Problem{Op: Matmul, A: in.A, B: in.B}))
	clear(in.A.Bytes())
	origin, _ := product.Origin()
	recipe := origin.Recipe.(*launch.Recipe)
	stage := must(recipe.Batch.Stage(t.Context(), emu.New()))
	defer stage.Close()
	must(stage.Run(t.Context()))
	if again := must(stage.Read(recipe.Output)); again.SHA256() != product.SHA256() {
		t.Error("the recipe gave other bits")
	}
	if gap := stage.Address(recipe.Output, 1, 2) - stage.Address(recipe.Output, 0, 0); gap != 4*8 {
		t.Errorf("element [1, 2] is %d bytes in", gap)
	}
}
