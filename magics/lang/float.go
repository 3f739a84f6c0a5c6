package lang

import (
	"math"
	"math/big"
	"strings"

	"ulplab/internal/experiment/explain"
	"ulplab/internal/notify"
	"ulplab/numeric"
	"ulplab/numeric/matrix"
)

// arithmetic is how floats are computed at the moment.
type arithmetic struct {
	rounding
	observer *observer
	fuse     bool
	warned   map[site]bool
}

// A rounding is a mode, and the value that "with" takes.
type rounding struct {
	mode   numeric.Mode
	stream *stream // nil in a value without a seed
}

// A stream is the random bits of stochastic rounding. Each cell starts one
// afresh, and so does each use of a seed, so that running them again replays.
type stream struct{ seed, drawn uint64 }

func (s *stream) next() uint64 {
	s.drawn++
	return numeric.Random(s.seed, s.drawn-1)
}

// within returns the rounding in force once inner is applied inside r.
func (r rounding) within(inner rounding) rounding {
	if inner.stream != nil {
		r.stream = &stream{seed: inner.stream.seed}
	}
	return rounding{inner.mode, r.stream}
}

func (r rounding) String() string { return `rounding("` + r.mode.String() + `")` }

// rounder returns the Rounder for one operation.
func (a *arithmetic) rounder(f numeric.Format) numeric.Rounder {
	r := numeric.Rounder{To: f, Mode: a.mode}
	if a.mode == numeric.Stochastic {
		r.Random = a.stream.next()
	}
	if a.observer != nil {
		r.To = a.actual(f)
	}
	return r
}

// actual returns the format that stands in for f.
func (a *arithmetic) actual(f numeric.Format) numeric.Format {
	if a.observer != nil && a.observer.Format != (numeric.Format{}) && !f.IsInt() {
		return a.observer.Format
	}
	return f
}

// A scalar is a float or a typed number, taken apart. As a Value, a *scalar
// exists only to carry the history that an observer gave it.
type scalar struct {
	numeric.Number
	plain   bool // it is a float, not an f64
	history *explain.History
}

func asScalar(v Value) (scalar, bool) {
	switch v := v.(type) {
	case float64:
		return scalar{Number: numeric.FromFloat64(v), plain: true}, true
	case numeric.Number:
		return scalar{Number: v}, true
	case *scalar:
		return *v, true
	}
	return scalar{}, false
}

func (s scalar) asPlain() scalar {
	s.plain = s.Format == numeric.F64
	return s
}

func (s scalar) value() Value {
	switch {
	case s.history != nil && !s.Format.IsInt():
		return new(s)
	case s.plain:
		return math.Float64frombits(s.Bits)
	}
	return s.Number
}

// untrack returns v without a history.
func untrack(v Value) Value {
	if s, ok := v.(*scalar); ok {
		return scalar{Number: s.Number, plain: s.plain}.value()
	}
	return v
}

// commonFormat returns the format in which operands meet, and whether all are plain.
func commonFormat(operands ...Value) (f numeric.Format, plain bool) {
	var none numeric.Format
	floats := false
	for _, v := range operands {
		if m, ok := v.(*matrix.Matrix); ok {
			v = m.Format().FromBits(0)
		}
		if s, ok := asScalar(v); !ok || s.plain {
			floats = floats || rankOf(v) != integer
		} else if f == none {
			f = s.Format
		} else if f != s.Format {
			f = wider(f, s.Format)
		}
	}
	if f == none || f.IsInt() && floats {
		return numeric.F64, f == none
	}
	return f, false
}

// wider returns the narrowest usual format that holds both.
func wider(f, g numeric.Format) numeric.Format {
	candidates := []numeric.Format{f, g, numeric.F16, numeric.F32}
	if f.IsInt() && g.IsInt() {
		candidates = []numeric.Format{f, g, numeric.I16, numeric.I32, numeric.I64}
	}
	for _, h := range candidates {
		if h.Holds(f) && h.Holds(g) {
			return h
		}
	}
	return numeric.F64
}

// floatFormat is commonFormat for an operation whose result is a float.
func (in *Interp) floatFormat(operands ...Value) (f numeric.Format, plain bool) {
	if f, plain = commonFormat(operands...); f.IsInt() {
		f = numeric.F64
	}
	f = in.actual(f)
	return f, plain && f == numeric.F64
}

// convert rounds a number of any kind, or its text.
func (in *Interp) convert(v Value, r numeric.Rounder) (scalar, numeric.Flags) {
	if text, ok := v.(string); ok {
		v = &literal{text: strings.TrimSpace(text)}
	}
	if in.observer == nil {
		n, flags := rounded(v, r)
		return scalar{Number: n}, flags
	}
	r.To = in.actual(r.To)
	n, flags := rounded(v, r)
	return in.report(explain.Convert, r, n, flags, operand(v)), flags
}

func rounded(v Value, r numeric.Rounder) (numeric.Number, numeric.Flags) {
	switch x := v.(type) {
	case int:
		return r.Convert(int64Number(v))
	case bool, *big.Int:
		return r.Int(bigInt(x))
	case *big.Rat:
		return r.Rat(x)
	case *literal:
		return x.round(r)
	}
	s, ok := asScalar(v)
	if !ok {
		panic(mismatch("a number", v))
	}
	return r.Convert(s.Number)
}

// adopt gives a number the format f, with a warning if that ruins it.
func (in *Interp) adopt(v Value, f numeric.Format) scalar {
	if s, ok := asScalar(v); ok && s.Format == f {
		return s
	}
	s, flags := in.convert(v, in.rounder(f))
	if flags&(numeric.Overflow|numeric.Invalid) != 0 || flags != 0 && s.Class() == numeric.Zero && !f.IsInt() {
		in.warnf("%s does not fit in %v and became %v; use a wider format", brief(v), f, s.Number)
	}
	return s
}

// meet returns v as the operand of an operation in format f. A typed number is
// exact in f already, or else is an integer that enters at its exact value.
func (in *Interp) meet(v Value, f numeric.Format) scalar {
	if s, ok := asScalar(v); ok && !s.plain && (in.observer == nil || in.observer.Format != f) {
		return s
	}
	if _, ok := v.(string); ok {
		panic(mismatch("a number", v))
	}
	return in.adopt(v, f)
}

// warnf warns once in a cell for each place in the code.
func (in *Interp) warnf(format string, args ...any) {
	var at site
	if in.frame != nil {
		at = site{in.frame.scope, in.frame.at}
	}
	if !in.warned[at] {
		if in.warned == nil {
			in.warned = map[site]bool{}
		}
		in.warned[at] = true
		notify.Warnf(in.ctx, format, args...)
	}
}

// compute carries out an operation on up to three numbers, with one rounding.
func (in *Interp) compute(op operator, args ...Value) Value {
	f, plain := in.floatFormat(args...)
	var x [3]scalar
	for i, v := range args {
		x[i] = in.meet(v, f)
	}
	r := in.rounder(f)
	n, flags := round(op, r, x[0].Number, x[1].Number, x[2].Number)
	return in.result(explain.Kind(op.String()), r, n, flags, plain, x[:len(args)]...)
}

// result returns the outcome of an operation, of which any observer is told.
func (in *Interp) result(kind explain.Kind, r numeric.Rounder, n numeric.Number, flags numeric.Flags, plain bool, args ...scalar) Value {
	s := scalar{Number: n}
	if in.observer != nil {
		operands := make([]explain.Operand, len(args))
		for i, x := range args {
			operands[i] = x.operand()
		}
		s = in.report(kind, r, n, flags, operands...)
	}
	s.plain = plain
	return s.value()
}

func round(op operator, r numeric.Rounder, a, b, c numeric.Number) (numeric.Number, numeric.Flags) {
	switch op {
	case opAdd:
		return r.Add(a, b)
	case opSub:
		return r.Sub(a, b)
	case opMul:
		return r.Mul(a, b)
	case opDiv:
		return r.Div(a, b)
	case opFloorDiv:
		return floorDiv(r, a, b)
	case opMod:
		return modulo(r, a, b)
	case opFMA:
		return r.FMA(a, b, c)
	}
	return r.Sqrt(a)
}

func floorDiv(r numeric.Rounder, a, b numeric.Number) (numeric.Number, numeric.Flags) {
	opposite := a.Signbit() != b.Signbit()
	switch {
	case a.Class() == numeric.Infinite && b.Class() != numeric.Zero:
		return r.To.NaN(), numeric.Invalid
	case b.Class() == numeric.Infinite && opposite && a.IsFinite() && a.Class() != numeric.Zero:
		return r.Float64(-1)
	case !a.IsFinite() || !b.IsFinite() || a.Class() == numeric.Zero || b.Class() == numeric.Zero:
		return r.Div(a, b)
	}
	q := new(big.Rat).Quo(a.Rat(), b.Rat())
	return r.Int(new(big.Int).Div(q.Num(), q.Denom()))
}

// modulo gives the remainder with the sign of b, as Python does.
func modulo(r numeric.Rounder, a, b numeric.Number) (numeric.Number, numeric.Flags) {
	switch m := math.Mod(a.Float64(), b.Float64()); { // exact
	case math.IsNaN(m):
		return r.To.NaN(), numeric.Invalid
	case m == 0:
		return r.Float64(math.Copysign(0, b.Float64()))
	case m < 0 != b.Signbit():
		return r.Add(numeric.FromFloat64(m), b)
	default:
		return r.Float64(m)
	}
}

// signed applies +, - or abs, which never round.
func (in *Interp) signed(op string, v Value) Value {
	s, _ := asScalar(v)
	r := numeric.Rounder{To: s.Format}
	switch op {
	case "-":
		return in.result(explain.Neg, r, s.Neg(), 0, s.plain, s)
	case "abs":
		return in.result(explain.Abs, r, s.Abs(), 0, s.plain, s)
	}
	return v
}

func (in *Interp) fma(a, b, c Value) Value {
	switch max(rankOf(a), rankOf(b), rankOf(c)) {
	case matrices:
		return in.mapOperator(opFMA, a, b, c)
	case fraction:
		if isFinite(a) && isFinite(b) && isFinite(c) {
			return in.fractions(opAdd, in.fractions(opMul, a, b), c)
		}
	}
	return in.compute(opFMA, a, b, c)
}
