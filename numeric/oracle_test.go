package numeric_test

import (
	"math/big"
	"math/rand/v2"

	"ulplab/numeric"
)

// The oracle knows a format only as a list of values in rising order, decoded
// from its own table of parameters, and rounds by searching that list with
// exact fractions. It shares no arithmetic with the package.

type spec struct {
	format          numeric.Format
	exp, frac, bias int
	reserved        uint64 // codes at the top that are not finite
	pad             int
	oneZero         bool
}

var specs = []spec{
	{numeric.F64, 11, 52, 1023, 1 << 52, 0, false},
	{numeric.F32, 8, 23, 127, 1 << 23, 0, false},
	{numeric.TF32, 8, 10, 127, 1 << 10, 13, false},
	{numeric.F16, 5, 10, 15, 1 << 10, 0, false},
	{numeric.BF16, 8, 7, 127, 1 << 7, 0, false},
	{numeric.E4M3, 4, 3, 7, 1, 0, false},
	{numeric.E5M2, 5, 2, 15, 4, 0, false},
	{numeric.E4M3FNUZ, 4, 3, 8, 0, 0, true},
	{numeric.E5M2FNUZ, 5, 2, 16, 0, 0, true},
	{numeric.E3M2, 3, 2, 3, 0, 0, false},
	{numeric.E2M3, 2, 3, 1, 0, 0, false},
	{numeric.E2M1, 2, 1, 1, 0, 0, false},
	{must(numeric.Custom(3, 2, 3, numeric.IEEE)), 3, 2, 3, 4, 0, false},
	{must(numeric.Custom(9, 40, -7, numeric.FN)), 9, 40, -7, 1, 0, false},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s spec) last() uint64 { return 1<<(s.exp+s.frac) - 1 - s.reserved }

// value decodes the magnitude with the given rank, also past the last one.
func (s spec) value(rank uint64) *big.Float {
	field, sig := int(rank>>s.frac), rank&(1<<s.frac-1)
	if field > 0 {
		sig += 1 << s.frac
	}
	x := new(big.Float).SetUint64(sig)
	return x.SetMantExp(x, max(field, 1)-s.bias-s.frac)
}

func (s spec) number(neg bool, rank uint64) numeric.Number {
	if neg && (rank != 0 || !s.oneZero) {
		rank |= 1 << (s.exp + s.frac)
	}
	return numeric.Number{Format: s.format, Bits: rank << s.pad}
}

// round rounds, with saturation, a non-zero number given by its sign and by a
// comparison of any magnitude with its own.
func (s spec) round(neg bool, compare func(*big.Float) int, mode numeric.Mode) (numeric.Number, numeric.Flags) {
	below, above := uint64(0), s.last()+2
	for below+1 < above {
		if middle := below + (above-below)/2; compare(s.value(middle)) <= 0 {
			below = middle
		} else {
			above = middle
		}
	}
	rank, flags := below, numeric.Flags(0)
	if compare(s.value(below)) != 0 {
		tie := new(big.Float).SetPrec(70).Add(s.value(below), s.value(above))
		side := compare(tie.SetMantExp(tie, -1))
		if map[numeric.Mode]bool{
			numeric.Nearest: side < 0 || side == 0 && below%2 == 1,
			numeric.Away:    side <= 0,
			numeric.Up:      !neg,
			numeric.Down:    neg,
			numeric.Odd:     below%2 == 0,
		}[mode] {
			rank = above
		}
		if flags = numeric.Inexact; below < 1<<s.frac {
			flags |= numeric.Underflow
		}
	}
	if rank > s.last() {
		rank, flags = s.last(), numeric.Inexact|numeric.Overflow
	}
	return s.number(neg, rank), flags
}

// wide is enough bits to hold any sum of two products exactly.
const wide = 4400

// roundQuotient rounds num/den.
func (s spec) roundQuotient(num, den *big.Float, mode numeric.Mode) (numeric.Number, numeric.Flags) {
	size := new(big.Float).Abs(num)
	return s.round(num.Signbit() != den.Signbit(), func(v *big.Float) int {
		product := new(big.Float).SetPrec(v.Prec()+den.Prec()).Mul(v, den)
		return product.Abs(product).Cmp(size)
	}, mode)
}

// awkward draws a finite number: runs of ones and zeros, at the exponents where things happen.
func (s spec) awkward(r *rand.Rand) (numeric.Number, *big.Float) {
	top := int(s.last() >> s.frac)
	field := []int{r.IntN(3), top - r.IntN(3), s.bias + r.IntN(5) - 2, s.bias + r.IntN(2*s.frac+5) - s.frac, r.IntN(top + 1)}[r.IntN(5)]
	run := func() uint64 { return 1<<r.IntN(s.frac+1) - 1 }
	low, high := run(), run()
	fraction := []uint64{r.Uint64(), low ^ high, ^(low ^ high), low + 1 + r.Uint64N(2)}[r.IntN(4)]
	rank := min(uint64(max(field, 0))<<s.frac|fraction&(1<<s.frac-1), s.last())
	return s.signed(r.IntN(2) == 0, rank)
}

func (s spec) signed(neg bool, rank uint64) (numeric.Number, *big.Float) {
	x := s.value(rank)
	if neg {
		x.Neg(x)
	}
	return s.number(neg, rank), x
}
