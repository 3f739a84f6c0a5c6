package compare_test

import (
	"context"
	"fmt"
	"log"

	"ulplab/numeric"
	"ulplab/numeric/compare"
	"ulplab/numeric/matrix"
)

func Example() {
	reference, _ := matrix.FromFloat64s(numeric.F32, 2, 2, []float64{1, 2, 3, 4})
	candidate := reference.Clone()
	candidate.SetBits(1, 0, reference.At(1, 0).Next().Bits)

	r, err := compare.Defaults().Matrices(context.Background(), reference, candidate)
	if err != nil {
		log.Fatal(err)
	}
	first := r.FirstDivergence
	fmt.Printf("%v%% differ, first at [%d, %d], by at most %d ULP; within tolerance: %v\n",
		r.DivergentPercent, first.Row, first.Col, r.MaxULP, r.TolerancePass)
	// Output: 25% differ, first at [1, 0], by at most 1 ULP; within tolerance: true
}
