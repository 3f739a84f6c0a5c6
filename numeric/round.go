package numeric

import (
	"math/bits"
	"slices"
	"strings"

	"ulplab/internal/suggest"
)

// A Mode chooses between the two values that enclose an inexact result.
type Mode uint8

// The rounding modes.
const (
	Nearest    Mode = iota // the nearer; in a tie, the one with an even significand
	Away                   // the nearer; in a tie, the one further from zero
	TowardZero             // the one nearer to zero
	Up                     // the greater
	Down                   // the lesser
	Odd                    // the one with an odd significand
	Stochastic             // either, with a chance that grows with its nearness
)

var modeNames = []string{"nearest", "away", "zero", "up", "down", "odd", "stochastic"}

// Modes lists the rounding modes.
func Modes() []Mode { return []Mode{Nearest, Away, TowardZero, Up, Down, Odd, Stochastic} }

// ParseMode returns the mode whose String is name.
func ParseMode(name string) (Mode, error) {
	if i := slices.Index(modeNames, name); i >= 0 {
		return Mode(i), nil
	}
	return 0, suggest.Unknown("rounding mode", name, modeNames)
}

func (m Mode) String() string { return modeNames[m] }

// MarshalText gives the mode's name.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a mode's name.
func (m *Mode) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMode(string(text))
	return err
}

// Flags is a set of IEEE 754's exceptions.
type Flags uint8

// The exceptions.
const (
	Inexact   Flags = 1 << iota // the result was rounded
	Underflow                   // it was rounded, and was below the normal range before that
	Overflow                    // rounded with no bound on the exponent, it is past the largest value
	DivByZero                   // finite operands gave an exact infinity
	Invalid                     // there is no answer, or none that the format can express
)

// String names the exceptions, separated by commas.
func (f Flags) String() string {
	var set []string
	for i, name := range []string{"inexact", "underflow", "overflow", "division by zero", "invalid"} {
		if f&(1<<i) != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, ", ")
}

// A Rounder is a destination for results. Each of its methods finds an exact
// result, from operands of any formats, and rounds it once.
//
// Where the result would be an infinity that the format lacks, it is NaN, or
// else the largest value. An integer format clamps, and takes NaN as 0.
type Rounder struct {
	To       Format
	Mode     Mode
	Saturate bool   // give the largest finite value in place of an overflow or an infinity
	Flush    bool   // give zero in place of a subnormal result
	Random   uint64 // for Stochastic: added below the last place before the rest is cut
}

// round is the one routine that rounds and packs.
func (r *Rounder) round(x unpacked) (Number, Flags) {
	f := r.To
	switch {
	case x.class != Normal || x.neg && f.Specials() == scale:
		return r.special(x)
	case f.IsInt():
		return r.roundInt(x)
	}
	emin, last := f.EMin(), f.maxCode()
	if x.exp+f.Bias() > int(last>>f.FracBits()) {
		return r.overflow(x.neg)
	}
	exp := max(x.exp, emin)
	sig, flags := r.cut(x, exp-f.FracBits())
	// The hidden bit adds one to the exponent field, and so does a carry out of it.
	code := uint64(exp-emin)<<f.FracBits() + sig
	if f.Specials() == scale {
		code = max(code, 1) - 1
	} else if r.Flush && code>>f.FracBits() == 0 {
		code, flags = 0, Inexact
	}
	if code > last {
		return r.overflow(x.neg)
	}
	if x.exp < emin && flags != 0 {
		flags |= Underflow
	}
	return f.pack(x.neg, code), flags
}

// cut rounds the magnitude of x to a whole number of units of 2^unit. It must
// be under 2^64 of them.
func (r *Rounder) cut(x unpacked, unit int) (uint64, Flags) {
	fixed := x.sig.shrJam(uint(63 - x.exp + unit))
	whole, rest := fixed.hi, fixed.lo
	if rest == 0 {
		return whole, 0
	}
	const half = 1 << 63
	var up uint64
	switch r.Mode {
	case Nearest:
		up = bit(rest > half-whole&1)
	case Away:
		up = bit(rest >= half)
	case Up:
		up = bit(!x.neg)
	case Down:
		up = bit(x.neg)
	case Odd:
		up = ^whole & 1
	case Stochastic:
		_, up = bits.Add64(rest, r.Random, 0)
	}
	return max(whole, whole+up), Inexact // 2^64 does not wrap to 0
}

func (r *Rounder) roundInt(x unpacked) (Number, Flags) {
	f := r.To
	end := f.maxCode()
	if x.neg {
		end = f.signBit()
	}
	if x.class == Normal && x.exp < 64 {
		if whole, flags := r.cut(x, 0); whole <= end {
			return f.pack(x.neg, whole), flags
		}
	}
	return f.pack(x.neg, end), Invalid
}

// special packs what needs no rounding, or has no neighbours in the format.
func (r *Rounder) special(x unpacked) (Number, Flags) {
	f := r.To
	switch {
	case x.class == NaN && !f.HasNaN():
		return f.NaN(), Invalid
	case x.class == NaN && x.neg:
		return f.NaN().Neg(), 0
	case x.class == NaN:
		return f.NaN(), 0
	case f.Specials() == scale && (x.neg || x.class == Zero):
		if r.Saturate {
			return f.Smallest(), Inexact
		}
		return f.NaN(), Invalid
	case x.class == Zero:
		return f.pack(x.neg, 0), 0
	case f.IsInt():
		return r.roundInt(x)
	case r.Saturate:
		return f.pack(x.neg, f.maxCode()), Inexact
	case f.HasInf():
		return f.pack(x.neg, f.maxCode()+1), 0
	case f.HasNaN():
		n, _ := r.special(unpacked{class: NaN, neg: x.neg})
		return n, Invalid
	}
	return f.pack(x.neg, f.maxCode()), Invalid
}

func (r *Rounder) overflow(neg bool) (Number, Flags) {
	inward := r.Mode == TowardZero || r.Mode == Odd || r.Mode == Up && neg || r.Mode == Down && !neg
	n, _ := (&Rounder{To: r.To, Saturate: r.Saturate || inward}).special(unpacked{class: Infinite, neg: neg})
	return n, Overflow | Inexact
}
