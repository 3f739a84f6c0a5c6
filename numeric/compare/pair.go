package compare

import (
	"fmt"
	"math"

	"ulplab/numeric"
)

// Conventions settle what IEEE 754 leaves open about distances.
type Conventions string

// The conventions. The zero value means Own.
const (
	// Own takes +0 and -0 as one point. A distance to a NaN and a relative
	// error against zero are undefined, and no error overflows f32.
	Own Conventions = "ulplab"
	// MatmulInspector gives each zero a step of its own, puts a NaN at the
	// greatest distance, and calls a relative error against zero 0.
	MatmulInspector Conventions = "matmul-inspector"
)

// Options say what counts as close, and how much to report.
type Options struct {
	Atol          float64     `json:"atol"`
	Rtol          float64     `json:"rtol"`
	MaxMismatches int         `json:"max_mismatches"`
	Conventions   Conventions `json:"conventions"`
	// Allclose takes NumPy's rule, |c-r| ≤ atol + rtol·|r|, in place of
	// |c-r| ≤ max(atol, rtol·max(|c|, |r|)).
	Allclose bool `json:"allclose,omitempty"`
}

// Defaults returns the usual options.
func Defaults() Options { return Options{Atol: 1e-6, Rtol: 1e-5, MaxMismatches: 100, Conventions: Own} }

const maxMismatches = 1000

// Check refuses options that have no meaning.
func (o Options) Check() error {
	switch {
	case !(min(o.Atol, o.Rtol) >= 0 && max(o.Atol, o.Rtol) <= math.MaxFloat32):
		return fmt.Errorf("atol %v and rtol %v are not both finite and at least 0; give values such as 1e-6 and 1e-5", o.Atol, o.Rtol)
	case o.MaxMismatches < 0 || o.MaxMismatches > maxMismatches:
		return fmt.Errorf("cannot keep %d mismatches; give from 0 to %d, and save the outputs to keep everything", o.MaxMismatches, maxMismatches)
	}
	return nil
}

// A Pair is how far a candidate lies from a reference. What is undefined is nil.
type Pair struct {
	Reference     numeric.Number `json:"reference"`
	Candidate     numeric.Number `json:"candidate"`
	ULP           *uint64        `json:"ulp_distance"`
	AbsoluteError numeric.Float  `json:"absolute_error"`
	RelativeError *numeric.Float `json:"relative_error"`
	Tolerance     numeric.Float  `json:"tolerance"`
	TolerancePass bool           `json:"tolerance_pass"`
}

// Numbers compares two numbers of one format.
func (o Options) Numbers(reference, candidate numeric.Number) Pair {
	d := o.rulerFor(reference.Format).measure(reference, candidate)
	p := Pair{Reference: reference, Candidate: candidate,
		AbsoluteError: numeric.Float(d.absolute), Tolerance: numeric.Float(d.tolerance), TolerancePass: d.pass}
	if d.hasULP {
		p.ULP = &d.ulp
	}
	if d.hasRelative {
		p.RelativeError = new(numeric.Float(d.relative))
	}
	return p
}

// A ruler measures pairs of one format. It rounds to f32 where f32 holds the
// format, which is what decides a pair on the edge of tolerance. Rounding an
// f64 sum, product or quotient of two f32s gives the f32 operation's result.
type ruler struct {
	Options
	format  numeric.Format
	single  bool
	foreign bool // Matmul-Inspector's conventions
}

func (o Options) rulerFor(f numeric.Format) *ruler {
	r := &ruler{o, f, numeric.F32.Holds(f), o.Conventions == MatmulInspector}
	r.Atol, r.Rtol = r.round(o.Atol), r.round(o.Rtol)
	return r
}

func (r *ruler) round(x float64) float64 {
	if r.single && (r.foreign || x <= math.MaxFloat32) {
		return float64(float32(x))
	}
	return x
}

type distance struct {
	ulp                           uint64
	absolute, relative, tolerance float64
	hasULP, hasRelative           bool
	pass, nan, infinite           bool
}

func (r *ruler) measure(reference, candidate numeric.Number) (d distance) {
	x, y := reference.Float64(), candidate.Float64()
	d.ulp, d.hasULP = numeric.ULPs(reference, candidate)
	d.nan, d.infinite = !d.hasULP, math.IsInf(x, 0) || math.IsInf(y, 0)
	equal := !d.nan && d.ulp == 0

	switch {
	case r.format.IsInt():
		d.absolute = float64(d.ulp) // x and y may have been rounded
	case !equal:
		d.absolute = r.round(math.Abs(y - x))
	}
	d.hasRelative = x != 0 || equal || r.foreign
	if x != 0 {
		d.relative = r.round(d.absolute / math.Abs(x))
	}
	if r.Allclose {
		d.tolerance = r.round(r.Atol + r.round(float64(r.Rtol*math.Abs(x))))
	} else {
		d.tolerance = max(r.Atol, r.round(r.Rtol*max(math.Abs(x), math.Abs(y))))
	}
	d.pass = equal || !d.nan && !d.infinite && d.absolute <= d.tolerance

	switch {
	case !r.foreign:
	case d.nan:
		d.ulp, d.hasULP = math.MaxUint64>>(64-max(32, r.format.Width())), true
	case !equal && reference.Signbit() != candidate.Signbit() && !r.format.IsInt() && r.format.Specials() != numeric.FNUZ:
		d.ulp++ // from -0 to +0
	}
	return d
}
