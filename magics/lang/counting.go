package lang

import (
	"cmp"
	"math"
	"math/big"
)

// countingFunctions are the functions of math that work on ints.
func countingFunctions() []*Builtin {
	return []*Builtin{
		Func("factorial(n)", "n!", func(in *Interp, n int) Value { return in.falling(n, n) }),
		Func("perm(n, k=None)", "The ways to pick k of n things in order.", func(in *Interp, n int, k *int) Value { return in.falling(n, *cmp.Or(k, &n)) }),
		Func("comb(n, k)", "The ways to pick k of n things.", func(in *Interp, n, k int) Value {
			if k < 0 || k > n {
				return in.falling(n, k)
			}
			k = min(k, n-k)
			return in.binary(opFloorDiv, in.falling(n, k), in.falling(k, k))
		}),
		Func("gcd(*ints)", "The greatest common divisor.", (*Interp).gcd),
		Func("lcm(*ints)", "The least common multiple.", func(in *Interp, ints tuple) Value {
			var m Value = 1
			for n := range in.each(ints) {
				if bigInt(n).Sign() == 0 {
					return 0
				}
				m = in.binary(opMul, m, in.integers(opFloorDiv, n, in.gcd(tuple{m, n})))
			}
			return in.unary("abs", m)
		}),
		Func("isqrt(n)", "The greatest int whose square is at most n.", func(in *Interp, n *big.Int) *big.Int {
			if n.Sign() < 0 {
				panic(failure(valueError, "a negative int has no square root"))
			}
			return detach(in.ctx, n.BitLen() > longBits, func() *big.Int { return new(big.Int).Sqrt(n) })
		}),
	}
}

// falling returns n × (n-1) × ..., with k factors.
func (in *Interp) falling(n, k int) *big.Int {
	switch {
	case n < 0 || k < 0:
		panic(failure(valueError, "a number of things cannot be negative"))
	case k > n:
		return new(big.Int)
	case k == 0:
		return big.NewInt(1)
	}
	size := float64(k) * max(math.Log2(float64(n))-math.Log2E, 0) // by Stirling, at the least
	roomForBits(size)
	return detach(in.ctx, size > longBits, func() *big.Int { return new(big.Int).MulRange(int64(n-k+1), int64(n)) })
}

func (in *Interp) gcd(ints tuple) Value {
	divisor := new(big.Int)
	for v := range in.each(ints) {
		n := bigInt(v)
		divisor = detach(in.ctx, n.BitLen() > longBits, func() *big.Int { return new(big.Int).GCD(nil, nil, divisor, n) })
	}
	return intValue(divisor)
}
