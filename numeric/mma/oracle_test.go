package mma

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"ulplab/numeric"
)

// The oracle restates the published rules in exact rationals, on finite inputs.
// It shares nothing with the package but the final rounding of numeric.

type term struct {
	value *big.Rat
	exp   int
}

func termOf(n numeric.Number) term {
	_, field, _ := n.Fields()
	if n.Format == numeric.E8M0 {
		return term{n.Rat(), int(field) - 127}
	}
	return term{n.Rat(), max(int(field), 1) - n.Format.Bias()}
}

func (x term) times(y term) term { return term{new(big.Rat).Mul(x.value, y.value), x.exp + y.exp} }

func plus(x, y *big.Rat) *big.Rat { return new(big.Rat).Add(x, y) }

// cut takes x to a multiple of 2^unit: down, or toward zero.
func cut(x *big.Rat, unit int, down bool) *big.Rat {
	step := new(big.Rat).SetFloat64(math.Ldexp(1, unit))
	steps, whole := new(big.Rat).Quo(x, step), new(big.Int)
	if whole.Quo(steps.Num(), steps.Denom()); down {
		whole.Div(steps.Num(), steps.Denom())
	}
	return steps.Mul(steps.SetInt(whole), step)
}

// align chops and adds the terms. Zeros count for the exponent only if asked.
func align(terms []term, floor, fraction int, zerosCount bool) term {
	sum := term{new(big.Rat), floor}
	for _, x := range terms {
		if zerosCount || x.value.Sign() != 0 {
			sum.exp = max(sum.exp, x.exp)
		}
	}
	for _, x := range terms {
		sum.value.Add(sum.value, cut(x.value, sum.exp-fraction, false))
	}
	return sum
}

func nearest(f numeric.Format, x *big.Rat) numeric.Number {
	n, _ := numeric.Rounder{To: f}.Rat(x)
	return n
}

func oracleFused(m *Model, terms []term, c numeric.Number) numeric.Number {
	floor := map[[2]int]int{{23, 16}: -19, {24, 16}: -20, {25, 16}: -21, {24, 32}: -132, {25, 32}: -133, {35, 32}: -126}[[2]int{m.Fraction, m.Acc.Width()}]
	if floor == 0 {
		floor = -600
	}
	sum := align(append(terms, termOf(c)), floor, m.Fraction, m.Method == ScaledFP4).value
	d := nearest(m.Acc, sum)
	if m.Acc == numeric.F32 {
		var flags numeric.Flags
		if d, flags = (numeric.Rounder{To: m.Acc, Mode: numeric.TowardZero}).Rat(sum); flags&numeric.Overflow != 0 {
			return m.Acc.Of(math.Inf(sum.Sign()))
		}
		if m.Fraction == 13 {
			d.Bits &^= 0x3ff
		}
	}
	if d.Class() == numeric.Zero {
		d.Bits = 0
	}
	return d
}

func oracleStaged(m *Model, terms []term, c numeric.Number) numeric.Number {
	sum := align(terms, -600, 24, false)
	if m.Method == StagedFP8 {
		var lanes [2][]term
		for k, x := range terms {
			lanes[k%2] = append(lanes[k%2], x)
		}
		sum.value = plus(cut(align(lanes[0], -600, 24, false).value, sum.exp-24, true), cut(align(lanes[1], -600, 24, false).value, sum.exp-24, true))
	}
	acc := termOf(c)
	top := max(sum.exp, acc.exp)
	if m.Method == StagedFP8 && acc.exp < top-25 {
		acc.value = new(big.Rat)
	}
	return nearest(m.Acc, plus(cut(sum.value, top-31, true), cut(acc.value, top-24, true)))
}

func oracleTree(m *Model, a, b []numeric.Number, c numeric.Number) numeric.Number {
	r := numeric.Rounder{To: numeric.F32, Flush: true}
	add := func(x, y numeric.Number) numeric.Number { sum, _ := r.Add(x, y); return sum }
	zero := numeric.F32.Of(0)
	p := []numeric.Number{zero, zero, zero, zero}
	for k := range a {
		if a[k].Class() == numeric.Normal && b[k].Class() == numeric.Normal {
			p[k], _ = r.Mul(a[k], b[k])
		}
	}
	if c.Class() != numeric.Normal {
		c = zero
	}
	if m.Block == 2 {
		return add(c, add(p[0], p[1]))
	}
	return add(c, add(add(p[0], p[1]), add(p[2], p[3])))
}

// oracle computes one block. It is false where an infinity arises on the way.
func oracle(m *Model, a, b, scalesA, scalesB []numeric.Number, c numeric.Number) (numeric.Number, bool) {
	terms, total := make([]term, len(a)), c.Rat()
	for k := range a {
		terms[k] = termOf(a[k]).times(termOf(b[k]))
		if m.Method == Lowered {
			terms[k] = termOf(numeric.F16.Of(a[k].Float64())).times(termOf(numeric.F16.Of(b[k].Float64())))
		}
		if m.Method == ScaledFP4 {
			terms[k].exp = 0
		}
		if m.Span > 0 {
			terms[k] = terms[k].times(termOf(scalesA[k/m.Span].Abs())).times(termOf(scalesB[k/m.Span].Abs()))
		}
		total = plus(total, terms[k].value)
	}
	switch m.Method {
	case Exact, FMA:
		return nearest(m.Acc, total), total.Sign() != 0 || m.Method == Exact
	case Tree:
		return oracleTree(m, a, b, c), true
	case Staged, StagedFP8:
		for _, x := range terms {
			if p, _ := x.value.Float64(); math.Abs(p) >= 0x1p128 {
				return c, false
			}
		}
		return oracleStaged(m, terms, c), true
	case Lowered:
		var halves [2][]term
		for k, x := range terms {
			halves[k%4/2] = append(halves[k%4/2], x)
		}
		first := oracleFused(m, halves[0], m.Acc.Of(0))
		if !first.IsFinite() {
			return c, false
		}
		d, _ := numeric.Rounder{To: m.Acc}.Add(oracleFused(m, halves[1], first), c)
		return d, true
	case ScaledFP4:
		var runs []term
		for k, x := range terms {
			if k%16 == 0 {
				runs = append(runs, x)
			} else {
				runs[k/16].value = plus(runs[k/16].value, x.value)
			}
		}
		terms = runs
	}
	return oracleFused(m, terms, c), true
}

func TestBlocksEqualTheOracle(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, m := range distinctModels() {
		for range 150 {
			depth := 1 + r.IntN(m.Block)
			a, b := wildFactor(r, m, m.A, 1, depth, false), wildFactor(r, m, m.B, 1, depth, false)
			c := wildMatrix(r, m.Acc, 1, 1, false).At(0, 0)
			if m.Scale == numeric.E4M3 && (hasZero(a.Scales) || hasZero(b.Scales)) {
				continue
			}
			want, ok := oracle(m, numbers(a.Elements), numbers(b.Elements), numbers(a.Scales), numbers(b.Scales), c)
			var last Block
			got := m.Acc.FromBits(m.Trace(elements(m, a, 0), elements(m, b, 0), c.Bits, func(block Block) { last = block }))
			if ok && got != want && (!got.IsNaN() || !want.IsNaN()) {
				t.Fatalf("%s: %v · %v + %v = %s, want %s", title(m), numbers(a.Elements), numbers(b.Elements), c, got.Hex(), want.Hex())
			}
			if last.Out != got {
				t.Fatalf("%s: the last block reported gives %v, and the chain %v", title(m), last.Out, got)
			}
		}
	}
}

func TestTraceShowsTheChoppedBits(t *testing.T) {
	var blocks []Block
	one, small := Element{Code: numeric.F16.Of(1).Bits}, Element{Code: numeric.F16.Of(0x1.8p-12).Bits}
	x := []Element{one, small, {}, {}, one}
	named(t, "v100-fp16-fp32").Trace(x, x, 0, func(b Block) { blocks = append(blocks, b) })
	if len(blocks) != 2 || blocks[1].In != blocks[0].Out || blocks[1].Terms[0].K != 4 {
		t.Fatalf("got blocks %+v", blocks)
	}
	if got, want := blocks[0].Terms[1], (Term{K: 1, Products: 1, Value: 0x1.2p-23, Kept: 0x1p-23}); got != want || blocks[0].Exponent != 0 {
		t.Errorf("got %+v at exponent %d, want %+v at 0", got, blocks[0].Exponent, want)
	}
}
