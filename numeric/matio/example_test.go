package matio_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"ulplab/numeric"
	"ulplab/numeric/matio"
	"ulplab/numeric/matrix"
)

// NumPy has no bf16, yet an npy file keeps both the bits and the format's name.
func Example() {
	w, _ := matrix.FromFloat64s(numeric.BF16, 1, 3, []float64{0.1, 257, 1e38})
	var file bytes.Buffer
	if err := matio.WriteNPY(&file, matio.Array{Matrix: w}); err != nil {
		log.Fatal(err)
	}
	back, err := matio.ReadNPY(context.Background(), &file, int64(file.Len()), numeric.Format{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(back, back.At(0, 0).Hex(), back.SHA256() == w.SHA256())
	// Output: 1×3 bf16 0x3dcd true
}
