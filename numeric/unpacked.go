package numeric

import (
	"math"
	"math/big"
	"math/bits"
)

// An unpacked is a value between an operation and its rounding. If its class is
// Normal, it stands for ±sig × 2^(exp-127) and sig's top bit is set. A result of
// more than 128 bits has its lowest bit forced to one ("jammed"), which keeps
// it on the right side of every value and tie of a narrower format.
type unpacked struct {
	class Class // never Subnormal
	neg   bool
	exp   int
	sig   uint128
}

// farOut is an exponent beyond the range of every format, in either direction.
const farOut = 1 << 12

// normalize returns ±sig × 2^exp.
func normalize(neg bool, sig uint128, exp int) unpacked {
	if sig == (uint128{}) {
		return unpacked{class: Zero, neg: neg}
	}
	shift := bits.LeadingZeros64(sig.hi)
	if sig.hi == 0 {
		shift += bits.LeadingZeros64(sig.lo)
	}
	return unpacked{Normal, neg, exp + 127 - shift, sig.shl(uint(shift))}
}

// fromBig returns ±(n + a fraction, if sticky) × 2^exp, for n ≥ 0. With sticky,
// n must have at least 128 bits.
func fromBig(neg bool, n *big.Int, exp int, sticky bool) unpacked {
	drop := max(n.BitLen()-128, 0)
	top := new(big.Int).Rsh(n, uint(drop))
	hi := new(big.Int).Rsh(top, 64)
	lo := top.And(top, new(big.Int).SetUint64(math.MaxUint64))
	sticky = sticky || drop > 0 && int(n.TrailingZeroBits()) < drop
	return normalize(neg, uint128{hi.Uint64(), lo.Uint64() | bit(sticky)}, exp+drop)
}

// fromRatio returns ±num/den × 2^exp, for num ≥ 0 and den > 0.
func fromRatio(neg bool, num, den *big.Int, exp int) unpacked {
	shift := max(129+den.BitLen()-num.BitLen(), 0)
	q := new(big.Int).Lsh(num, uint(shift))
	q, rem := q.QuoRem(q, den, new(big.Int))
	return fromBig(neg, q, exp-shift, rem.Sign() != 0)
}

// plus returns x + y, for finite operands of at most 126 significant bits. The
// sign of an exact zero depends on the mode.
func (x unpacked) plus(y unpacked, mode Mode) unpacked {
	if x.class == Zero || y.class != Zero && (x.exp < y.exp || x.exp == y.exp && x.sig.less(y.sig)) {
		x, y = y, x
	}
	sum := x
	if y.class != Zero {
		large, small := x.sig.shrJam(1), y.sig.shrJam(uint(x.exp-y.exp+1))
		if x.neg != y.neg {
			small = small.neg()
		}
		sum = normalize(x.neg, large.add(small), x.exp-126)
	}
	if sum.class == Zero && x.neg != y.neg {
		sum.neg = mode == Down
	}
	return sum
}

// times returns x × y exactly, for operands of at most 64 significant bits.
func (x unpacked) times(y unpacked) unpacked {
	neg := x.neg != y.neg
	switch least, most := min(x.class, y.class), max(x.class, y.class); {
	case most == NaN, most == Infinite && least == Zero:
		return unpacked{class: NaN}
	case most == Infinite:
		return unpacked{class: Infinite, neg: neg}
	}
	hi, lo := bits.Mul64(x.sig.hi, y.sig.hi)
	return normalize(neg, uint128{hi, lo}, x.exp+y.exp-126)
}

// over returns x / y, for a finite x and a Normal y of at most 64 significant bits.
func (x unpacked) over(y unpacked) unpacked {
	hi, rem := bits.Div64(x.sig.hi>>1, x.sig.hi<<63, y.sig.hi)
	lo, rem := bits.Div64(rem, 0, y.sig.hi)
	return normalize(x.neg != y.neg, uint128{hi, lo | bit(rem != 0)}, x.exp-y.exp-127)
}

// sqrt returns the root of a positive x of at most 64 significant bits.
func (x unpacked) sqrt() unpacked {
	shift := 3 - x.exp&1 // leaves an even power of two
	n := x.sig.shrJam(uint(shift))
	// One Newton step from 53 good bits lands on the integer root or just above it.
	root := uint64(math.Sqrt(float64(n.hi)) * 0x1p32)
	q, _ := bits.Div64(n.hi, n.lo, root)
	root += uint64(int64(q-root) >> 1)
	for n.less(square(root)) {
		root--
	}
	return normalize(false, uint128{root, bit(square(root) != n)}, (x.exp-127+shift)/2-64)
}

type uint128 struct{ hi, lo uint64 }

func square(x uint64) uint128 {
	hi, lo := bits.Mul64(x, x)
	return uint128{hi, lo}
}

func (x uint128) less(y uint128) bool { return x.hi < y.hi || x.hi == y.hi && x.lo < y.lo }

func (x uint128) add(y uint128) uint128 {
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	return uint128{x.hi + y.hi + carry, lo}
}

func (x uint128) neg() uint128 { return uint128{^x.hi, ^x.lo}.add(uint128{0, 1}) }

func (x uint128) shl(n uint) uint128 {
	if n >= 64 {
		return uint128{x.lo << (n - 64), 0}
	}
	return uint128{x.hi<<n | x.lo>>(64-n), x.lo << n}
}

// shrJam shifts right, and sets the lowest bit if any one was shifted out.
func (x uint128) shrJam(n uint) uint128 {
	if n < 64 {
		return uint128{x.hi >> n, x.hi<<(64-n) | x.lo>>n | bit(x.lo<<(64-n) != 0)}
	}
	n = min(n-64, 64)
	return uint128{0, x.hi>>n | bit(x.hi<<(64-n)|x.lo != 0)}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
