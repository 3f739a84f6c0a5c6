package gonummat_test

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"ulplab/numeric"
	"ulplab/numeric/matrix/gonummat"
)

func Example() {
	m, _ := gonummat.From(numeric.BF16, mat.NewDense(2, 2, []float64{1, 0.1, 3, 257}))
	fmt.Println(m, m.At(0, 1).Hex(), gonummat.Dense(m).At(1, 1))
	// Output: 2×2 bf16 0x3dcd 256
}
