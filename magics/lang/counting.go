package lang

import (
	"math"
	"math/big"
)

// falling returns n × (n-1) × ..., with k factors.
func (in *Interp) falling(n, k int) *big.Int {
	if k > n {
		return new(big.Int)
	}
	size := float64(k) * max(math.Log2(float64(n))-1.5, 0)
	roomForBits(size)
	return detach(in.ctx, size > longBits, func() *big.Int { return new(big.Int).MulRange(int64(n-k+1), int64(n)) })
}

func (in *Interp) gcd(ints []*big.Int) Value {
	divisor := new(big.Int)
	for _, n := range ints {
		divisor = detach(in.ctx, n.BitLen() > longBits, func() *big.Int { return new(big.Int).GCD(nil, nil, divisor, n) })
	}
	return intValue(divisor)
}
