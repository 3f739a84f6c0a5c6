package explain

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"ulplab/numeric"
)

// A Real is a true value. It is a fraction for as long as that can be held, and
// after that, or after a function such as sqrt, a fraction with a bound on its
// error. The zero Real is unknown.
type Real struct {
	mid    *big.Rat
	radius *big.Float // nil if mid is the value itself
}

const (
	longBits = 4096    // a fraction longer than this is cut
	keptBits = 768     // to so many significant bits
	farBits  = 1 << 15 // a value past 2 to this power, or its inverse, is given up
)

// Known reports whether r is known well enough to be shown.
func (r Real) Known() bool {
	return r.mid != nil && (r.resolves(rough(r.mid), 80) || r.radius.MantExp(nil) < -200 && !r.resolves(rough(r.mid), 0))
}

// resolves reports whether r's uncertainty is at least so many bits below x.
func (r Real) resolves(x *big.Float, bits int) bool {
	return r.radius == nil || x.Sign() != 0 && x.MantExp(nil)-r.radius.MantExp(nil) > bits
}

// bounds returns the ends of r's range: the one toward zero, and the one away from it.
func (r Real) bounds() (inner, outer *big.Rat) {
	if r.radius == nil {
		return r.mid, r.mid
	}
	outward, _ := r.radius.Rat(nil)
	if r.mid.Sign() < 0 {
		outward.Neg(outward)
	}
	return new(big.Rat).Sub(r.mid, outward), outward.Add(r.mid, outward)
}

// differsFrom reports whether r is surely not n.
func (r Real) differsFrom(n numeric.Number) bool {
	x := n.Rat()
	return x == nil || r.resolves(difference(x, r.mid), 20)
}

// Digits spells a number as [Real.Text] does, which its shortest decimal need not.
func Digits(n numeric.Number, digits int) string {
	if !n.IsFinite() || n.Class() == numeric.Zero {
		return strings.TrimSuffix(n.String(), ".0")
	}
	return decimal(n.Rat(), digits, false)
}

// Text spells r with at most so many digits, all of them true: an ellipsis
// stands for the rest. If r lies too near a short decimal to tell on which
// side, it is that decimal after a ≈.
func (r Real) Text(digits int) string {
	switch {
	case !r.Known():
		return ""
	case r.radius == nil:
		return decimal(r.mid, digits, false)
	case !r.resolves(rough(r.mid), 0):
		return "≈0"
	}
	digits = min(digits, (exponent(r.mid)-r.radius.MantExp(nil))/4)
	low, high := r.bounds()
	inner, outer := decimal(low, digits, true), decimal(high, digits, true)
	if inner == outer {
		return inner
	}
	short, _ := new(big.Rat).SetString(strings.Replace(outer, "…", "", 1))
	return "≈" + decimal(short, digits, false)
}

// MarshalText gives up to 60 digits, or nothing if r is unknown.
func (r Real) MarshalText() ([]byte, error) { return []byte(r.Text(60)), nil }

// decimal cuts x to n digits. With more, it is known to go on after them.
func decimal(x *big.Rat, n int, more bool) string {
	if x.Sign() == 0 {
		return "0"
	}
	// Scale to a few more digits than are wanted.
	places := n + 2 - exponent(x)*30103/100000
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(places, -places))), nil)
	num, den := new(big.Int).Abs(x.Num()), new(big.Int).Set(x.Denom())
	if places > 0 {
		num.Mul(num, scale)
	} else {
		den.Mul(den, scale)
	}
	whole, rest := num.QuoRem(num, den, new(big.Int))
	all := whole.String()
	digits, exp, ellipsis := all[:n], len(all)-1-places, "…"
	if !more && rest.Sign() == 0 && strings.Trim(all[n:], "0") == "" {
		digits, ellipsis = strings.TrimRight(digits, "0"), ""
	}
	sign, suffix := "-"[:max(-x.Sign(), 0)], ""
	if exp < -5 || exp >= n || exp == n-1 && ellipsis != "" || exp > 20 && exp >= len(digits) {
		exp, suffix = 0, fmt.Sprintf("e%+03d", exp)
	}
	digits = strings.Repeat("0", max(-exp, 0)) + digits + strings.Repeat("0", max(exp+1-len(digits), 0))
	point := max(exp, 0) + 1
	return sign + strings.TrimSuffix(digits[:point]+"."+digits[point:], ".") + ellipsis + suffix
}

// exponent returns the greatest e with 2^e ≤ |x|, for x other than 0.
func exponent(x *big.Rat) int {
	return new(big.Float).SetPrec(8).SetMode(big.ToZero).SetRat(x).MantExp(nil) - 1
}

// rough returns x to 64 bits. Errors are kept so, since a float64 lacks their range.
func rough(x *big.Rat) *big.Float { return new(big.Float).SetPrec(64).SetRat(x) }

// difference returns a - b to 64 bits, without the cost of a common divisor.
func difference(a, b *big.Rat) *big.Float {
	var left, right big.Int
	var num, den big.Float
	num.SetPrec(64).SetInt(left.Sub(left.Mul(a.Num(), b.Denom()), right.Mul(b.Num(), a.Denom())))
	return num.Quo(&num, den.SetPrec(64).SetInt(right.Mul(a.Denom(), b.Denom())))
}

func quotient(a, b *big.Float) float64 {
	q, _ := new(big.Float).Quo(a, b).Float64()
	return q
}

// widen adds a little more than |by| to r's radius.
func (r *Real) widen(by *big.Float) {
	if by == nil || by.Sign() == 0 {
		return
	}
	sum := new(big.Float).SetPrec(48).SetMode(big.AwayFromZero).Abs(by)
	if sum.Mul(sum, big.NewFloat(1+0x1p-30)); r.radius != nil {
		sum.Add(sum, r.radius)
	}
	r.radius = sum
}

// approximation returns x as a Real whose last few bits may be wrong.
func approximation(x *big.Float, goodBits int) Real {
	if x == nil || x.IsInf() || max(x.MantExp(nil), -x.MantExp(nil)) > farBits {
		return Real{}
	}
	mid, _ := x.Rat(nil)
	r := Real{mid: mid}
	r.widen(new(big.Float).SetMantExp(x, -goodBits))
	return r
}

// evaluate returns the true result of an operation on exact operands.
func evaluate(kind Kind, x []*big.Rat) Real {
	z := new(big.Rat)
	switch kind {
	case Convert:
		z = x[0]
	case Neg:
		z.Neg(x[0])
	case Abs:
		z.Abs(x[0])
	case Add:
		z.Add(x[0], x[1])
	case Sub:
		z.Sub(x[0], x[1])
	case Mul:
		z.Mul(x[0], x[1])
	case FMA:
		z.Add(z.Mul(x[0], x[1]), x[2])
	case Div, FloorDiv, Mod:
		if x[1].Sign() == 0 {
			return Real{}
		}
		if z.Quo(x[0], x[1]); kind != Div {
			z.SetInt(new(big.Int).Div(z.Num(), z.Denom()))
		}
		if kind == Mod {
			z.Sub(x[0], z.Mul(z, x[1]))
		}
	case Sqrt:
		return root(x[0])
	case Pow:
		return power(x[0], x[1])
	default:
		return function(string(kind), x[0])
	}
	return Real{mid: z}
}

// telescope changes the operands one at a time, from those that gave start, and
// returns by how much each change moves the result. It returns nil if it cannot.
func telescope(kind Kind, start *big.Rat, from, to []*big.Rat) []*big.Float {
	moves, x := make([]*big.Float, len(from)), slices.Clone(from)
	for i := range x {
		switch {
		case x[i] == to[i]:
			moves[i] = new(big.Float)
		case kind == Add || kind == Convert || kind == Sub && i == 0:
			moves[i] = difference(to[i], x[i])
		case kind == Sub:
			moves[i] = difference(x[i], to[i])
		default:
			x[i] = to[i]
			next := evaluate(kind, x).mid
			if next == nil {
				return nil
			}
			moves[i], start = difference(next, start), next
		}
	}
	return moves
}

// follow is evaluate for operands that may be uncertain, and keeps the result short.
func follow(kind Kind, args []Real) Real {
	mids, edges := make([]*big.Rat, len(args)), make([]*big.Rat, len(args))
	polynomial := slices.Contains([]Kind{Convert, Neg, Abs, Add, Sub, Mul, FMA}, kind)
	for i, a := range args {
		if mids[i], edges[i] = a.mid, a.mid; a.mid == nil {
			return Real{}
		}
		if a.radius == nil || kind == Add || kind == Sub {
			continue
		}
		// Across an uncertainty this small a smooth function is as good as straight.
		if kind == FloorDiv || kind == Mod || !polynomial && (kind != Div || i == 1) && !a.resolves(rough(a.mid), 80) {
			return Real{}
		}
		_, edges[i] = a.bounds()
	}
	z := evaluate(kind, mids)
	if z.mid == nil {
		return z
	}
	moves := telescope(kind, z.mid, mids, edges)
	if kind == Add || kind == Sub {
		moves = []*big.Float{args[0].radius, args[1].radius}
	} else if moves == nil {
		return Real{}
	}
	for _, move := range append(moves, z.radius, z.radius) { // the moves are no better known than z
		z.widen(move)
	}
	return z.shortened()
}

// shortened returns r in few enough digits to go on with, or gives it up.
func (r Real) shortened() Real {
	if r.radius != nil {
		if exp := r.radius.MantExp(nil); exp < -2*farBits || exp > 0 && !r.resolves(rough(r.mid), 0) {
			return Real{}
		}
	}
	most := longBits
	if r.radius != nil {
		most = 2 * keptBits
	}
	if min(r.mid.Num().BitLen(), r.mid.Denom().BitLen()) <= most/2 && r.mid.Num().BitLen()+r.mid.Denom().BitLen() < farBits {
		return r
	}
	bits := keptBits
	if r.radius != nil { // keep all that is known, within reason
		bits = min(max(exponent(r.mid)-r.radius.MantExp(nil)+16, 64), longBits)
	}
	short := approximation(new(big.Float).SetPrec(uint(bits)).SetRat(r.mid), bits-1)
	short.widen(r.radius)
	return short
}
