package gemm_test

import (
	"context"
	"fmt"
	"log"

	"ulplab/numeric"
	"ulplab/numeric/gemm"
	"ulplab/numeric/matrix"
)

// The sum of the same four terms depends on the order that they are added in.
func Example() {
	x, _ := matrix.FromFloat64s(numeric.F32, 1, 4, []float64{1 << 24, 1, -1 << 24, 1})
	for _, text := range []string{"cpu", "cpu-even-odd", "exact"} {
		plan, err := gemm.Parse(text)
		if err != nil {
			log.Fatal(err)
		}
		sum, err := plan.Sum(context.Background(), x)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sum.At(0, 0), plan.Describe())
	}
	// Output:
	// 1.0 unfused with k rising
	// 2.0 fused with k rising, in 2 interleaved lanes added in order
	// 2.0 summed exactly and rounded once
}

func ExampleRecipe_Trace() {
	ctx := context.Background()
	a, _ := matrix.FromFloat64s(numeric.F16, 1, 2, []float64{2048, 3})
	b, _ := matrix.FromFloat64s(numeric.F16, 2, 1, []float64{1, 1})
	c, err := gemm.Plan{Fused: true}.Multiply(ctx, gemm.Operands{A: a, B: b})
	if err != nil {
		log.Fatal(err)
	}
	origin, _ := c.Origin()
	_, err = origin.Recipe.(*gemm.Recipe).Trace(ctx, 0, 0, func(s gemm.Step) {
		fmt.Printf("%s: %s is stored as %s\n", s.Op, s.Exact().RatString(), s.Result)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// fma: 2048 is stored as 2048.0
	// fma: 2051 is stored as 2052.0
}
