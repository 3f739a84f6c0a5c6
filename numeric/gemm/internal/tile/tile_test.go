package tile

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ulplab/internal/simd"
)

// checkGuarded runs the vector routines between guard values, against their portable twins.
func checkGuarded[T Float](t *testing.T, fast, twin Arithmetic[T]) {
	t.Helper()
	const depth, margin = 5, 3
	r := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) []T {
		xs := make([]T, n)
		for i := range xs {
			xs[i] = T(float32(r.Float64()*4 - 2))
			if r.IntN(4) > 0 { // a tie of bf16's and a speck round wrongly if they round twice
				xs[i] = T(math.Copysign([]float64{1, 1 + 0x1p-8, 1 + 0x3p-8, 0x1p-60}[r.IntN(4)], float64(xs[i])))
			}
		}
		return xs
	}
	for n := range 40 {
		got, x, y := noise(n+2*margin), noise(n), noise(n)
		want := slices.Clone(got)
		fast.Add(got[margin:margin+n], x, y)
		twin.Add(want[margin:margin+n], x, y)
		if !slices.Equal(got, want) {
			t.Fatalf("%+v adds %d values as %v, want %v", fast, n, got, want)
		}
	}
	loop, ok := fast.Loop()
	if !ok {
		return
	}
	stride := loop.Cols + margin
	got, b := noise((Rows+2)*stride), noise(depth*loop.Cols)
	want := slices.Clone(got)
	var rows [Rows]*T
	for i := range rows {
		a := noise(depth)
		rows[i] = &a[0]
		for k, factor := range a {
			twin.Row(want[(i+1)*stride:][:loop.Cols], factor, b[k*loop.Cols:])
		}
	}
	if loop.Run(depth, &rows, &b[0], &got[stride], stride); !slices.Equal(got, want) {
		t.Fatalf("%+v leaves %v, want %v", fast, got, want)
	}
}

func TestLoopsKeepToTheirTiles(t *testing.T) {
	grids := []Grid{NewGrid(10, 0x1p-14, 65504, math.Inf(1)), NewGrid(7, 0x1p-126, 0x1.fep127, math.Inf(1)), NewGrid(2, 0.5, 3.5, 3.5)}
	for _, path := range simd.Supported() {
		for _, fused := range []bool{false, true} {
			checkGuarded(t, Native[float32]{path, fused}, Native[float32]{Fused: fused})
			checkGuarded(t, Native[float64]{path, fused}, Native[float64]{Fused: fused})
			for _, grid := range grids {
				checkGuarded(t, &Narrow[float64]{path, fused, grid}, &Narrow[float64]{Fused: fused, Grid: grid})
			}
		}
	}
}
