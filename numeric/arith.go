package numeric

import (
	"math"
	"math/big"
)

// Convert rounds x. A NaN keeps its sign but not its payload.
func (r Rounder) Convert(x Number) (Number, Flags) {
	u := x.unpack()
	n, flags := r.round(u)
	if u.class == NaN && x.IsSignaling() {
		flags |= Invalid
	}
	return n, flags
}

// Float64 rounds x.
func (r Rounder) Float64(x float64) (Number, Flags) { return r.Convert(FromFloat64(x)) }

// Int rounds x.
func (r Rounder) Int(x *big.Int) (Number, Flags) {
	if x.IsUint64() {
		return r.Scaled(false, x.Uint64(), 0, false)
	}
	return r.round(fromBig(x.Sign() < 0, new(big.Int).Abs(x), 0, false))
}

// Rat rounds x.
func (r Rounder) Rat(x *big.Rat) (Number, Flags) {
	return r.round(fromRatio(x.Sign() < 0, new(big.Int).Abs(x.Num()), x.Denom(), 0))
}

// Scaled rounds ±sig × 2^exp. With sticky, the magnitude is a little more than
// that, and sig must reach at least one bit below the result's last place.
func (r Rounder) Scaled(neg bool, sig uint64, exp int, sticky bool) (Number, Flags) {
	return r.round(normalize(neg, uint128{sig, bit(sticky)}, min(max(exp, -farOut), farOut)-64))
}

// Add rounds a + b.
func (r Rounder) Add(a, b Number) (Number, Flags) {
	return r.result(r.sum(a.unpack(), b.unpack()), a, b)
}

// Sub rounds a - b.
func (r Rounder) Sub(a, b Number) (Number, Flags) {
	y := b.unpack()
	y.neg = !y.neg
	return r.result(r.sum(a.unpack(), y), a, b)
}

// Mul rounds a × b.
func (r Rounder) Mul(a, b Number) (Number, Flags) {
	return r.result(a.unpack().times(b.unpack()), a, b)
}

// FMA rounds a × b + c, once. Integers a and b may have 126 significant bits between them.
func (r Rounder) FMA(a, b, c Number) (Number, Flags) {
	return r.result(r.sum(a.unpack().times(b.unpack()), c.unpack()), a, b, c)
}

// Div rounds a / b.
func (r Rounder) Div(a, b Number) (Number, Flags) {
	x, y := a.unpack(), b.unpack()
	q := unpacked{neg: x.neg != y.neg}
	switch {
	case x.class == NaN || y.class == NaN || x.class == y.class && x.class != Normal:
		q.class = NaN
	case x.class == Infinite:
		q.class = Infinite
	case y.class == Zero:
		q.class = Infinite
		n, flags := r.round(q)
		return n, flags | DivByZero
	case y.class == Normal:
		q = x.over(y)
	}
	return r.result(q, a, b)
}

// Sqrt rounds the square root of a.
func (r Rounder) Sqrt(a Number) (Number, Flags) {
	x := a.unpack()
	if x.neg && x.class != Zero {
		x.class = NaN
	} else if x.class == Normal {
		x = x.sqrt()
	}
	return r.result(x, a)
}

// Pow rounds a to the power n, once, as IEEE 754's pown: a⁰ is 1 even for NaN.
func (r Rounder) Pow(a Number, n int64) (Number, Flags) {
	x := a.unpack()
	x.neg = x.neg && n&1 != 0
	var pole Flags
	switch {
	case n == 0:
		return r.Float64(1)
	case x.class == Normal:
		x = x.pow(n)
	case n < 0 && x.class == Zero:
		x.class, pole = Infinite, DivByZero
	case n < 0 && x.class == Infinite:
		x.class = Zero
	}
	p, flags := r.result(x, a)
	return p, flags | pole
}

// pow encloses |x|ⁿ ever more tightly until both ends agree to 128 bits.
func (x unpacked) pow(n int64) unpacked {
	base := new(big.Float).SetUint64(x.sig.hi)
	base.SetMantExp(base, x.exp-63)
	for prec := uint(256); ; prec *= 2 {
		low := powBound(base, n, prec, big.ToZero)
		if low == powBound(base, n, prec, big.AwayFromZero) {
			low.neg = x.neg
			return low
		}
	}
}

func powBound(base *big.Float, n int64, prec uint, mode big.RoundingMode) unpacked {
	power := new(big.Float).SetPrec(prec).SetMode(mode).SetInt64(1)
	factor := new(big.Float).Copy(power).Set(base)
	count := uint64(n)
	if n < 0 {
		factor.Quo(power, base)
		count = -count
	}
	for ; count != 0; count >>= 1 {
		if exp := factor.MantExp(nil); math.Abs(float64(exp)) > farOut {
			return normalize(false, uint128{0, 1}, int(math.Copysign(farOut, float64(exp))))
		}
		if count&1 != 0 {
			power.Mul(power, factor)
		}
		factor.Mul(factor, factor)
	}
	exp := power.MantExp(power) - int(prec)
	sig, _ := power.SetMantExp(power, int(prec)).Int(nil)
	return fromBig(false, sig, exp, false)
}

func (r *Rounder) sum(x, y unpacked) unpacked {
	switch {
	case x.class < Infinite && y.class < Infinite:
		return x.plus(y, r.Mode)
	case x.class == y.class && x.neg != y.neg:
		return unpacked{class: NaN}
	case x.class > y.class:
		return x
	}
	return y
}

// result rounds the outcome of an operation. A NaN is always the format's own,
// and is Invalid unless it was merely handed on from quiet NaN operands.
func (r *Rounder) result(x unpacked, operands ...Number) (Number, Flags) {
	if x.class != NaN {
		return r.round(x)
	}
	n, flags := r.round(unpacked{class: NaN})
	handedOn := false
	for _, operand := range operands {
		if operand.IsSignaling() {
			return n, Invalid
		}
		handedOn = handedOn || operand.IsNaN()
	}
	if !handedOn {
		flags = Invalid
	}
	return n, flags
}
