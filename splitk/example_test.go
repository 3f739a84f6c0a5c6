package splitk_test

import (
	"context"
	"fmt"
	"log"

	"ulplab/numeric"
	"ulplab/numeric/gen"
	"ulplab/splitk"
)

// The bits of one FP8 product on an RTX 4060 depend on how K is split.
func Example() {
	ctx := context.Background()
	a, _ := gen.Normal(ctx, numeric.E4M3, 1, 1024, 1, 0, 1)
	b, _ := gen.Normal(ctx, numeric.E4M3, 1024, 16, 2, 0, 1)
	product := splitk.Product{A: a, B: b, ScaleA: 1, ScaleB: 1, Out: numeric.F32, Fast: true}

	var resolver splitk.Resolver
	profile, err := resolver.Profile(ctx, "ada")
	if err != nil {
		log.Fatal(err)
	}
	for _, split := range []splitk.Split{{S: 1}, {S: 4, Scheme: splitk.Pairwise}} {
		d, err := resolver.Multiply(ctx, product, profile, split, false)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v: %v\n", split, d.At(0, 0))
	}
	// Output:
	// S = 1: -12.651367
	// S = 4, pairwise: -12.667236
}

// A large output is known not to be split, even without a table.
func ExampleResolver_Explain() {
	ctx := context.Background()
	var resolver splitk.Resolver
	profile, err := resolver.Profile(ctx, "hopper")
	if err != nil {
		log.Fatal(err)
	}
	call := splitk.Call{M: 4096, N: 4096, K: 8192, A: numeric.E4M3, B: numeric.E4M3, Out: numeric.BF16}
	e, err := resolver.Explain(ctx, splitk.Request{Call: call, Profile: profile})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v, by the %s: %v\n", e.Split, e.Source, e.Plan)
	// Output:
	// S = 1, by the envelope: runs(128) h100 out=bf16
}
