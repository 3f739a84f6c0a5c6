package lang

import (
	"fmt"
	"math/big"
)

// A progression is a range.
type progression struct{ start, stop, step int }

func newRange(start int, stop *int, step int) Value {
	if step == 0 {
		panic(failure(valueError, "the step of a range cannot be 0"))
	}
	if stop == nil {
		return progression{0, start, step}
	}
	return progression{start, *stop, step}
}

func (p progression) Len() int {
	if p.start == p.stop || p.start < p.stop != (p.step > 0) {
		return 0
	}
	distance, step := uint(max(p.start, p.stop)-min(p.start, p.stop)), uint(max(p.step, -p.step))
	return int(min((distance-1)/step+1, 1<<63-1))
}

func (p progression) At(i int) any { return p.start + i*p.step }

func (p progression) has(n int) bool {
	offset := new(big.Int).Sub(bigInt(n), bigInt(p.start))
	i, rest := offset.QuoRem(offset, bigInt(p.step), new(big.Int))
	return rest.Sign() == 0 && i.Sign() >= 0 && clampInt(i) < p.Len()
}

func (p progression) String() string {
	if p.step == 1 {
		return fmt.Sprintf("range(%d, %d)", p.start, p.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", p.start, p.stop, p.step)
}
