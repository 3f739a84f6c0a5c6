package gemm

import (
	"math"

	"ulplab/numeric"
)

// A narrower rounds the usual outputs, normal numbers to nearest, with a few
// integer operations. Without it, storing an FP8 product's output costs as much
// as a thousand of its terms.
type narrower struct {
	least, most uint64 // the magnitudes that it can round, as float64 bits
	rebias      uint64
	cut, sign   int // how many bits it drops, and where the sign goes
}

// newNarrower returns one for a job's output roundings. If it cannot do them, it takes no value.
func newNarrower(outs []numeric.Rounder) narrower {
	r := outs[0]
	if f := r.To; len(outs) == 1 && r.Mode == numeric.Nearest && !f.IsInt() && f.IsSigned() && f.PadBits() == 0 && f.FracBits() > 0 && numeric.F32.Holds(f) {
		return narrower{
			least: math.Float64bits(f.SmallestNormal().Float64()), most: math.Float64bits(f.Max().Float64()),
			rebias: uint64(1023-f.Bias()) << f.FracBits(), cut: 52 - f.FracBits(), sign: f.Width() - 1,
		}
	}
	return narrower{least: 1}
}

func (n *narrower) round(x float64) (code uint64, ok bool) {
	bits := math.Float64bits(x)
	size := bits &^ (1 << 63)
	nearest := (size + 1<<(n.cut&63)>>1 - 1 + size>>(n.cut&63)&1) >> (n.cut & 63)
	return bits>>63<<(n.sign&63) | (nearest - n.rebias), n.least <= size && size <= n.most
}
