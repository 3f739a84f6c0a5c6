package explain

import (
	"math"
	"math/big"
	"strings"

	"ulplab/numeric"
	"ulplab/numeric/decimal"
)

// A DecimalRounding is what a Rounding in a decimal format has in place of a Result and a Choice.
// Its Cancelled and its Alignment are then in decimal digits.
type DecimalRounding struct {
	Result  decimal.Number   `json:"result"`
	Between *decimal.Between `json:"between,omitempty"` // nil unless the result was rounded
	Error   numeric.Float    `json:"error_ulps"`        // the result less the exact one, in gaps
}

// judgeDecimal is judge for a decimal format.
func judgeDecimal(op *Op, values []*big.Rat) Rounding {
	n := *op.Decimal
	r := Rounding{Kind: op.Kind, Mode: op.Rounder.Mode, Events: []Event{}, Decimal: &DecimalRounding{Result: n}}
	if values != nil {
		r.Exact = evaluate(op.Kind, values)
	}
	switch x := r.Exact.mid; {
	case op.Flags&numeric.Overflow != 0:
		r.Reason = TooLarge
	case op.Flags&numeric.Inexact == 0 && (x == nil || n.Rat() == nil):
		r.Reason = Special
	case op.Flags&numeric.Inexact == 0:
		r.Reason, r.Exact = Fits, Real{mid: n.Rat()}
	case x == nil:
		r.Reason = Unexamined
	case !r.Exact.resolves(difference(n.Rat(), x), 20):
		r.Reason = Approximated
	default:
		r.Reason = ByMode
		r.Decimal.Between = new(n.Format().Enclose(x))
		r.Decimal.Error = n.ErrorULPs(x)
	}
	r.findEvents(op, op.Flags, nil, nil)
	if values != nil && n.Rat() != nil {
		r.findDecimalEvents(op.terms(values), n)
	}
	return r
}

func (r *Rounding) findDecimalEvents(terms []*big.Rat, n decimal.Number) {
	if terms != nil && terms[0].Sign() != 0 && terms[1].Sign() != 0 {
		digits := n.Format().Digits()
		r.Cancelled = digits
		if sum := r.Exact.mid; sum.Sign() != 0 {
			// By the ratio, since 10.2 - 0.5 has a shorter whole part than its first term and cancels nothing.
			shrunk := func(term *big.Rat) int { return decimal.Exponent(new(big.Rat).Quo(term, sum)) }
			r.Cancelled = max(shrunk(terms[0]), shrunk(terms[1]), 0)
		}
		if r.Cancelled >= max(1, digits/6) {
			r.Events = append(r.Events, Cancellation)
		}
		if r.Reason != TooLarge && (n.Rat().Cmp(terms[0]) == 0 || n.Rat().Cmp(terms[1]) == 0) {
			r.Events = append(r.Events, Absorption)
		}
	}
	if between := r.Decimal.Between; between != nil && between.Tie {
		r.Events = append(r.Events, Tie)
	}
}

// alignDecimal writes the terms of a sum, the exact result and its neighbours with one power of ten.
func alignDecimal(op *Op, values []*big.Rat, r *Rounding) *Alignment {
	const tail = 6 // digits after the last place
	f, x := op.Decimal.Format(), r.Exact.mid
	var rows []Row
	add := func(role Role, v *big.Rat) {
		if v != nil && v.Sign() != 0 {
			rows = append(rows, Row{Role: role, Negative: v.Sign() < 0, Value: Real{mid: v}})
		}
	}
	for _, term := range op.terms(values) {
		add(Term, term)
	}
	if x.Sign() == 0 || rows == nil && r.Reason == Fits {
		return nil
	}
	rows = append(rows, Row{Role: Whole, Negative: x.Sign() < 0, Value: r.Exact})
	if b := r.Decimal.Between; b != nil {
		inner, outer := b.Below, b.Above
		if x.Sign() < 0 {
			inner, outer = outer, inner
		}
		add(Inner, inner.Rat())
		add(Outer, outer.Rat())
	}
	last := f.LastPlace(x)
	top := last
	for _, row := range rows {
		top = max(top, decimal.Exponent(row.Value.mid))
	}
	kept := top - last + 1
	for i := range rows {
		row := &rows[i]
		scaled := new(big.Rat).Quo(row.Value.mid, f.Gap(x))
		scaled.Mul(scaled.Abs(scaled), big.NewRat(int64(math.Pow10(tail)), 1))
		digits := new(big.Int).Quo(scaled.Num(), scaled.Denom()).String()
		row.Digits = strings.Repeat("0", kept+tail-len(digits)) + digits
		row.More, row.Exponent = !scaled.IsInt(), top
		if !row.More {
			row.Digits = row.Digits[:kept] + strings.TrimRight(row.Digits[kept:], "0")
		}
	}
	return &Alignment{Kept: kept, Rows: rows}
}

// decimalAccuracy is accuracy for a decimal number.
func decimalAccuracy(n decimal.Number, h *History) Accuracy {
	a := Accuracy{Decimal: &n}
	if !h.exact.Known() {
		return a
	}
	a.Exact, a.CorrectDigits = h.exact, new(0)
	if n.Rat() == nil {
		return a
	}
	x := h.exact.mid
	nearest, _ := decimal.Rounder{To: n.Format()}.Rat(x)
	a.compare(n.Rat(), nearest.Rat() != nil && nearest.Rat().Cmp(n.Rat()) == 0)
	miss := new(big.Rat).Sub(n.Rat(), x)
	switch {
	case miss.Sign() == 0, !h.exact.resolves(rough(miss), 0):
		*a.CorrectDigits = n.Format().Digits()
	case x.Sign() != 0: // the greatest d such that the relative error is at most 5 × 10^-d
		room := new(big.Rat).Quo(x, miss)
		*a.CorrectDigits = min(max(decimal.Exponent(room.Mul(room, big.NewRat(5, 1))), 0), n.Format().Digits())
		// That would give 1.99 every digit of 2, though it is a whole ULP off.
		if *a.CorrectDigits == n.Format().Digits() && miss.Abs(miss).Cmp(n.Format().Gap(n.Rat())) >= 0 {
			*a.CorrectDigits--
		}
	}
	return a
}

// ReportDecimal is Report for a run whose result is a decimal number.
func (r *Recorder) ReportDecimal(result decimal.Number, h *History) Run {
	decimals := r.ofDecimals()
	if r.final != nil {
		decimals.Lost("binary arithmetic")
	}
	for _, what := range r.lost {
		decimals.Lost(what)
	}
	if h == nil || h.run != decimals {
		h = &History{}
	}
	return decimals.sumUp(decimalAccuracy(result, h), h)
}

// ofDecimals returns the Recorder of the run's decimal operations. They are kept apart because a literal such
// as 4.7 is recorded as an f64, and yet enters decimal arithmetic as it was written.
func (r *Recorder) ofDecimals() *Recorder {
	if r.decimals == nil {
		r.decimals = &Recorder{}
		r.decimals.decimals = r.decimals
	}
	return r.decimals
}
