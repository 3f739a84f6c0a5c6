package gemm

import (
	"math"
	"testing"

	"ulplab/numeric"
)

func TestNarrowerEqualsTheRounder(t *testing.T) {
	for _, f := range numeric.Formats() {
		n, taken := newNarrower([]numeric.Rounder{{To: f}}), 0
		for i := range uint64(3000) {
			below := f.FromBits(numeric.Random(7, i))
			middle := below.Float64()/2 + below.Next().Float64()/2
			for _, x := range []float64{below.Float64(), middle, math.Nextafter(middle, 0), math.Nextafter(middle, 2*middle)} {
				if code, ok := n.round(x); ok {
					if taken++; code != f.Of(x).Bits {
						t.Fatalf("%v in %s is %#x, want %s", x, f, code, f.Of(x).Hex())
					}
				}
			}
		}
		if taken == 0 && (f == numeric.BF16 || f == numeric.E4M3) {
			t.Errorf("no value of %s took the short cut", f)
		}
	}
}
