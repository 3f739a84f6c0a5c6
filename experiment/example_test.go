package experiment_test

import (
	"context"
	"fmt"
	"log"

	"ulplab/experiment"
	"ulplab/numeric/compare"
	"ulplab/numeric/gemm"
)

func ExampleDuel_Compare() {
	duel := experiment.Duel{
		Reference: experiment.FromPlan("fused", gemm.Plan{Fused: true}),
		Candidate: experiment.FromPlan("unfused", gemm.Plan{}),
		Workload:  experiment.Workload{Operation: experiment.Matmul, Input: "random", Seed: 42, SeedB: 123, Shapes: []experiment.Shape{{M: 4, N: 4, K: 4}}},
		Options:   compare.Defaults(),
	}
	result, err := duel.Compare(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	row := result.Rows[0]
	fmt.Println(row.DivergentCount, "of", row.Outputs, "outputs differ; within tolerance:", row.TolerancePass)
	// Output: 3 of 16 outputs differ; within tolerance: true
}
