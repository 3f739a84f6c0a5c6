package lang

import (
	"math"
	"math/rand/v2"
	"testing"

	"ulplab/numeric"
)

// Whatever a shortcut agrees to do, it must do as package numeric does.
func TestShortcutsGiveTheSameBits(t *testing.T) {
	formats, rng, taken := numeric.Formats(), rand.New(rand.NewPCG(1, 2)), 0
	for _, name := range []string{"e3m2ieee", "e8m24", "e8m25", "e11m10", "e10m20b0", "e10m5b990", "e2m1fnuz"} {
		formats = append(formats, must(numeric.Lookup(name)))
	}
	in := bare(t.Context())
	for _, f := range formats {
		if f.IsInt() {
			continue
		}
		for range 8000 {
			a := f.FromBits(rng.Uint64())
			near := math.Ldexp(a.Float64()*float64(rng.IntN(9)-4), -rng.IntN(f.Precision()+3))
			operands := []Value{a, []Value{f.FromBits(rng.Uint64()), f.Of(near), near, a.Float64() + near, rng.IntN(1<<rng.IntN(62)) - 2}[rng.IntN(5)]}
			rng.Shuffle(2, func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
			op, x, y := operator(rng.IntN(4)), operands[0], operands[1]
			if z := in.operate(op, in.unbox(x), in.unbox(y)); z.v == nil {
				got := z.value()
				if taken++; got != in.compute(op, x, y) {
					t.Fatalf("%s %v %s = %s, want %s", Repr(x), op, Repr(y), Repr(got), Repr(in.compute(op, x, y)))
				}
			}
			if got, ok := quickOrder(in.unbox(x), in.unbox(y)); ok && got != in.orderNumbers(in.comparand(x, y), in.comparand(y, x)) {
				t.Fatalf("%s and %s have the order %d", Repr(x), Repr(y), got)
			}
		}
	}
	if taken < 50000 {
		t.Errorf("only %d operations took a shortcut", taken)
	}
}
