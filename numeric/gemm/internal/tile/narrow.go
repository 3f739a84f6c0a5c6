package tile

import (
	"math"

	"ulplab/internal/simd"
)

// A Grid is a binary format that is no wider than float32 and has a signed
// zero and subnormals. The assembly reads it as an array.
type Grid [5]float64

// The elements of a Grid.
const (
	lowest   = iota // the smallest normal number
	highest         // a power of two past the largest number
	shift           // 2^(52 - fraction bits)
	largest         // the largest finite number
	overflow        // what anything larger becomes
)

// NewGrid describes a format by its fraction bits, its smallest normal and
// largest finite numbers, and the result of an overflow.
func NewGrid(fraction int, smallest, greatest, beyond float64) Grid {
	_, exponent := math.Frexp(greatest)
	return Grid{lowest: smallest, highest: math.Ldexp(1, exponent), shift: math.Ldexp(1, 52-fraction), largest: greatest, overflow: beyond}
}

// round rounds x to the grid, to nearest even, by adding and taking away a
// power of two whose last place is the grid's spacing at x.
func (g *Grid) round(x float64) float64 {
	binade := math.Float64bits(x) & (0x7ff << 52)
	binade = min(max(binade, math.Float64bits(g[lowest])), math.Float64bits(g[highest]))
	magic := float64(math.Float64frombits(binade) * g[shift])
	size := (math.Abs(x) + magic) - magic
	if size > g[largest] {
		size = g[overflow]
	}
	return math.Copysign(size, x)
}

// Narrow is the arithmetic of a Grid, to nearest even. The factors given to
// Row must be float32 values, so that their products are exact in float64.
type Narrow[T Float] struct {
	Path  simd.Path
	Fused bool
	Grid  Grid
}

func (n *Narrow[T]) plus(x, y T) T { return T(n.Grid.round(oddSum(float64(x), float64(y)))) }

// Add implements Arithmetic.
func (n *Narrow[T]) Add(sum, x, y []T) {
	for i := n.addVectors(sum, x, y); i < len(sum); i++ {
		sum[i] = n.plus(x[i], y[i])
	}
}

// Row implements Arithmetic.
func (n *Narrow[T]) Row(sum []T, a T, b []T) {
	for i := range sum {
		product := float64(float64(a) * float64(b[i]))
		if !n.Fused {
			product = n.Grid.round(product)
		}
		sum[i] = T(n.Grid.round(oddSum(product, float64(sum[i]))))
	}
}

// Dot implements Arithmetic.
func (n *Narrow[T]) Dot(sum, a, b []T, stride int) {
	for k, x := range a {
		n.Row(sum, x, b[k*stride:])
	}
}

// Kahan implements Arithmetic.
func (n *Narrow[T]) Kahan(sum, fix, x []T) {
	for i, s := range sum {
		y := n.plus(x[i], -fix[i])
		t := n.plus(s, y)
		sum[i], fix[i] = t, n.plus(n.plus(t, -s), -y)
		if t-t != 0 { // not finite
			fix[i] = 0
		}
	}
}

// Neumaier implements Arithmetic.
func (n *Narrow[T]) Neumaier(sum, fix, x []T) {
	for i, large := range sum {
		small := x[i]
		t := n.plus(large, small)
		if math.Abs(float64(large)) < math.Abs(float64(small)) {
			large, small = small, large
		}
		sum[i], fix[i] = t, n.plus(fix[i], n.plus(n.plus(large, -t), small))
		if t-t != 0 { // not finite
			fix[i] = 0
		}
	}
}
