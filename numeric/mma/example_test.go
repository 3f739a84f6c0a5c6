package mma_test

import (
	"fmt"
	"log"

	"ulplab/numeric"
	"ulplab/numeric/mma"
)

// Four products of 2⁻²⁵ make one step above 1, but only on a GPU that keeps 25
// bits of each term.
func Example() {
	a, b := numeric.F16.Of(0x1p-12).Bits, numeric.F16.Of(0x1p-13).Bits
	for _, gpu := range []string{"a100", "h100"} {
		model, err := mma.Lookup(gpu, numeric.F16, numeric.F16, numeric.F32)
		if err != nil {
			log.Fatal(err)
		}
		d := model.Dot([]uint64{a, a, a, a}, []uint64{b, b, b, b}, numeric.F32.Of(1).Bits)
		fmt.Printf("%s keeps %d bits and gives %s\n", gpu, model.Fraction, numeric.F32.FromBits(d))
	}
	// Output:
	// a100 keeps 24 bits and gives 1.0
	// h100 keeps 25 bits and gives 1.0000001
}
