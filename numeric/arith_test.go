package numeric_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	. "ulplab/numeric" //nolint:revive // the tests read as the package's own
)

var (
	modes = []Mode{Nearest, Away, TowardZero, Up, Down, Odd}
	one   = big.NewFloat(1)
)

type outcome struct {
	n     Number
	flags Flags
}

func both(n Number, flags Flags) outcome { return outcome{n, flags} }

func exact() *big.Float { return new(big.Float).SetPrec(wide) }

// checkOperations compares every operation on three operands with the oracle.
func checkOperations(t *testing.T, s spec, mode Mode, a, b, c Number, x, y, z *big.Float) {
	t.Helper()
	r := Rounder{To: s.format, Mode: mode, Saturate: true}
	check := func(op string, got outcome, num, den *big.Float) {
		t.Helper()
		if num.Sign() == 0 || den.Sign() == 0 {
			return
		}
		if want := both(s.roundQuotient(num, den, mode)); got != want {
			t.Fatalf("%s of %v %s, %s, %s to %v, %v: got %s (%v), want %s (%v)",
				op, a.Format, a.Hex(), b.Hex(), c.Hex(), s.format, mode, got.n.Hex(), got.flags, want.n.Hex(), want.flags)
		}
	}
	product := exact().Mul(x, y)
	check("convert", both(r.Convert(a)), x, one)
	check("add", both(r.Add(a, b)), exact().Add(x, y), one)
	check("sub", both(r.Sub(a, b)), exact().Sub(x, y), one)
	check("mul", both(r.Mul(a, b)), product, one)
	check("div", both(r.Div(a, b)), x, y)
	check("fma", both(r.FMA(a, b, c)), exact().Add(product, z), one)
	if x.Sign() > 0 {
		want := both(s.round(false, func(v *big.Float) int { return exact().Mul(v, v).Cmp(x) }, mode))
		if got := both(r.Sqrt(a)); got != want {
			t.Fatalf("sqrt of %v %s to %v, %v: got %v, want %v", a.Format, a.Hex(), s.format, mode, got, want)
		}
	}
}

func TestOperationsOnAwkwardOperands(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, s := range specs {
		for i := range 1200 {
			from := s
			if i%4 == 0 {
				from = specs[r.IntN(len(specs))]
			}
			a, x := from.awkward(r)
			b, y := from.awkward(r)
			c, z := from.awkward(r)
			if rounded, _ := (Rounder{To: from.format}).Mul(a, b); i%3 == 0 && rounded.IsFinite() {
				c, z = rounded.Neg(), big.NewFloat(-rounded.Float64()) // the fused sum is then the product's error
			}
			checkOperations(t, s, modes[r.IntN(len(modes))], a, b, c, x, y, z)
		}
	}
}

func TestEveryPairOfNarrowCodes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, s := range specs {
		if s.format.Width() > 8 {
			continue
		}
		for i := range s.last() + 1 {
			for j := range s.last() + 1 {
				a, x := s.signed(r.IntN(2) == 0, i)
				b, y := s.signed(r.IntN(2) == 0, j)
				c, z := s.awkward(r)
				checkOperations(t, s, modes[r.IntN(len(modes))], a, b, c, x, y, z)
			}
		}
	}
}

// The CPU is the oracle for zeros, infinities and NaNs.
func TestSpecialOperandsAsTheCPU(t *testing.T) {
	values := []float64{0, 1, 3, 0.1, math.MaxFloat64, 5e-324, math.Inf(1), math.NaN()}
	for _, x := range values {
		values = append(values, -x)
	}
	r := Rounder{To: F64}
	for _, x := range values {
		for _, y := range values {
			for _, z := range values {
				a, b, c := FromFloat64(x), FromFloat64(y), FromFloat64(z)
				var sum Sum
				sum.AddProduct(x, y)
				sum.Add(z)
				want := []float64{x + y, x - y, x * y, x / y, math.Sqrt(x), math.FMA(x, y, z), math.FMA(x, y, z), 1 / x, x * x}
				for i, got := range []outcome{
					both(r.Add(a, b)), both(r.Sub(a, b)), both(r.Mul(a, b)), both(r.Div(a, b)), both(r.Sqrt(a)),
					both(r.FMA(a, b, c)), both(r.Sum(&sum)), both(r.Pow(a, -1)), both(r.Pow(a, 2)),
				} {
					if got.n != FromFloat64(want[i]) && (!math.IsNaN(want[i]) || got.n != F64.NaN()) {
						t.Fatalf("operation %d on %v, %v, %v = %v (%s), want %v", i, x, y, z, got.n, got.n.Hex(), want[i])
					}
				}
			}
		}
	}
}

func TestEdgesOfTheRange(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range []struct {
		r     Rounder
		x     float64
		bits  uint64
		flags Flags
	}{
		{Rounder{To: F16}, 65519, 0x7bff, Inexact},
		{Rounder{To: F16}, 65520, 0x7c00, Inexact | Overflow},
		{Rounder{To: F16, Mode: TowardZero}, 1e9, 0x7bff, Inexact | Overflow},
		{Rounder{To: F16, Mode: Up}, -1e9, 0xfbff, Inexact | Overflow},
		{Rounder{To: F16, Mode: Down}, -1e9, 0xfc00, Inexact | Overflow},
		{Rounder{To: F16, Flush: true}, -0x1p-15, 0x8000, Inexact | Underflow},
		{Rounder{To: E4M3}, 464, 0x7e, Inexact},
		{Rounder{To: E4M3}, -600, 0xff, Inexact | Overflow},
		{Rounder{To: E4M3}, inf, 0x7f, Invalid},
		{Rounder{To: E5M2, Saturate: true}, -inf, 0xfb, Inexact},
		{Rounder{To: E4M3FNUZ}, -1e-9, 0x00, Inexact | Underflow},
		{Rounder{To: E4M3FNUZ}, -1e9, 0x80, Inexact | Overflow},
		{Rounder{To: E2M1}, -100, 0xf, Inexact | Overflow},
		{Rounder{To: E2M1}, nan, 0x7, Invalid},
		{Rounder{To: TF32}, nan, 0x7fc00000, 0},
		{Rounder{To: E8M0}, 1, 127, 0},
		{Rounder{To: E8M0}, 3, 129, Inexact},
		{Rounder{To: E8M0}, 0x1p-127, 0, 0},
		{Rounder{To: E8M0}, 1e-300, 0, Inexact | Underflow},
		{Rounder{To: E8M0}, 0x1p128, 0xff, Inexact | Overflow},
		{Rounder{To: E8M0}, 0, 0xff, Invalid},
		{Rounder{To: E8M0}, -1, 0xff, Invalid},
		{Rounder{To: I8}, -128.5, 0x80, Inexact},
		{Rounder{To: I8}, 127.5, 0x7f, Invalid},
		{Rounder{To: I8, Mode: Down}, -0.1, 0xff, Inexact},
		{Rounder{To: U8}, -0.4, 0, Inexact},
		{Rounder{To: U8}, -3, 0, Invalid},
		{Rounder{To: I64}, -inf, 1 << 63, Invalid},
		{Rounder{To: U64}, 0x1p64, math.MaxUint64, Invalid},
		{Rounder{To: I32}, nan, 0, Invalid},
	} {
		if n, flags := c.r.Float64(c.x); n.Bits != c.bits || flags != c.flags {
			t.Errorf("%+v of %v = %s (%v), want %#x (%v)", c.r, c.x, n.Hex(), flags, c.bits, c.flags)
		}
	}
}

func TestExceptions(t *testing.T) {
	r := Rounder{To: F32}
	zero, one, inf, signaling := F32.Of(0), F32.Of(1), F32.Of(math.Inf(1)), F32.FromBits(0x7f800001)
	for i, c := range []struct{ got, want outcome }{
		{both(r.Div(one, zero)), outcome{inf, DivByZero}},
		{both(r.Pow(zero.Neg(), -3)), outcome{inf.Neg(), DivByZero}},
		{both(r.Div(zero, zero)), outcome{F32.NaN(), Invalid}},
		{both(r.Sub(inf, inf)), outcome{F32.NaN(), Invalid}},
		{both(r.Sqrt(one.Neg())), outcome{F32.NaN(), Invalid}},
		{both(r.Add(one, F32.NaN().Neg())), outcome{F32.NaN(), 0}},
		{both(r.Add(one, signaling)), outcome{F32.NaN(), Invalid}},
		{both(r.Pow(F32.NaN(), 0)), outcome{one, 0}},
		{both(r.Pow(one.Neg(), math.MinInt64+1)), outcome{one.Neg(), 0}},
		{both(r.Pow(one.Next(), math.MaxInt64)), outcome{inf, Inexact | Overflow}},
		{both(r.Pow(one.Next(), math.MinInt64)), outcome{zero, Inexact | Underflow}},
		{both(Rounder{To: F32, Mode: Down}.Sub(one, one)), outcome{zero.Neg(), 0}},
		{both(Rounder{To: F32, Mode: Down}.Add(zero, zero)), outcome{zero, 0}},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %v (%v), want %v (%v)", i, c.got.n, c.got.flags, c.want.n, c.want.flags)
		}
	}
}

func TestPow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		s, mode, n := specs[r.IntN(len(specs))], modes[r.IntN(len(modes))], r.Int64N(81)-40
		a, x := s.awkward(r)
		if x.Sign() == 0 {
			continue
		}
		num, den := exact().SetInt64(1), one
		for range max(n, -n) {
			num.Mul(num, x)
		}
		if n < 0 {
			num, den = den, num
		}
		got := both(Rounder{To: s.format, Mode: mode, Saturate: true}.Pow(a, n))
		if want := both(s.roundQuotient(num, den, mode)); got != want {
			t.Fatalf("%v %s ** %d, %v: got %v, want %v", s.format, a.Hex(), n, mode, got, want)
		}
	}
}

func TestStochasticRoundingIsUnbiased(t *testing.T) {
	ups := 0
	for draw := range uint64(1 << 16) {
		n, _ := Rounder{To: BF16, Mode: Stochastic, Random: draw << 48}.Float64(1 + 0x1p-9)
		ups += int(n.Bits - 0x3f80)
	}
	if ups != 1<<14 {
		t.Errorf("%d of 65,536 draws round up from a quarter of the gap, want 16,384", ups)
	}
}

func TestSum(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		from, to, mode := specs[r.IntN(3)], specs[r.IntN(len(specs))], modes[r.IntN(len(modes))]
		var sums [2]Sum
		want := exact()
		for range 1 + r.IntN(20) {
			a, x := from.awkward(r)
			b, y := from.awkward(r)
			sum := &sums[r.IntN(2)]
			sum.AddNumber(a)
			sum.AddProduct(a.Float64(), b.Float64())
			if want.Add(want, x); r.IntN(4) > 0 {
				sums[0].AddProduct(-a.Float64(), b.Float64())
			} else {
				want.Add(want, exact().Mul(x, y))
			}
		}
		sums[0].Merge(&sums[1])
		if rat, _ := want.Rat(nil); sums[0].Rat().Cmp(rat) != 0 {
			t.Fatalf("sum is %v, want %v", sums[0].Rat(), rat)
		}
		got := both(Rounder{To: to.format, Mode: mode, Saturate: true}.Sum(&sums[0]))
		if want.Sign() != 0 && got != both(to.roundQuotient(want, one, mode)) {
			t.Fatalf("%v rounded to %v, %v is %v", want, to.format, mode, got)
		}
	}
}

func BenchmarkFMA(b *testing.B) {
	r, x, sum := Rounder{To: BF16}, BF16.Of(1.1), BF16.Of(0)
	for b.Loop() {
		sum, _ = r.FMA(x, x, sum)
	}
}

func BenchmarkConvert(b *testing.B) {
	r, x := Rounder{To: BF16}, F32.Of(1.1)
	for b.Loop() {
		r.Convert(x)
	}
}

func TestAddAll(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	var all Sum
	xs, want := make([]float64, 40000), exact()
	for i := range xs {
		if xs[i] = 1 + r.Float64(); i%3 == 0 { // the rest fill one bin many times over
			n, _ := specs[0].awkward(r)
			xs[i] = n.Float64()
		}
		want.Add(want, big.NewFloat(xs[i]))
	}
	all.AddAll(xs)
	if rat, _ := want.Rat(nil); all.Rat().Cmp(rat) != 0 {
		t.Errorf("the sum is off by %v", rat.Sub(rat, all.Rat()))
	}
}
