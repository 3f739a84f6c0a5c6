// Package numeric is binary floating-point arithmetic in software, for any
// format from four bits to sixty-four.
//
// A [Format] describes how numbers are encoded, a [Number] is a bit pattern in
// a format, and a [Rounder] computes with numbers: it finds the exact result of
// an operation and rounds it once. No result depends on the CPU or the build.
package numeric

import (
	"errors"
	"fmt"
	"math/bits"
)

// A Format is an encoding of numbers: a floating-point one, or a two's
// complement or unsigned integer. Formats are comparable. Every value of every
// floating-point format is also a float64. The zero Format encodes nothing.
type Format struct {
	specials Specials
	exp      uint8 // width of the exponent field
	frac     uint8 // width of the fraction field, or of a whole integer
	pad      uint8 // ignored bits below the fraction
	bias     int16
}

// Specials says which codes of a format are not finite numbers.
type Specials uint8

// The conventions for special values.
const (
	IEEE   Specials = iota + 1 // the top exponent holds infinities and NaNs
	FN                         // no infinity; the code of all ones is NaN
	FNUZ                       // no infinity and one zero; the code of -0 is NaN
	Finite                     // every code is a number

	scale // powers of two, without sign or zero; the code of all ones is NaN
	signed
	unsigned
)

var specialsNames = []string{IEEE: "ieee", FN: "fn", FNUZ: "fnuz", Finite: "finite", scale: "scale", signed: "signed", unsigned: "unsigned"}

func (s Specials) String() string { return specialsNames[s] }

// The built-in formats.
var (
	F64      = Format{IEEE, 11, 52, 0, 1023}
	F32      = Format{IEEE, 8, 23, 0, 127}
	TF32     = Format{IEEE, 8, 10, 13, 127} // the top 19 bits of a 32-bit word
	F16      = Format{IEEE, 5, 10, 0, 15}
	BF16     = Format{IEEE, 8, 7, 0, 127}
	E4M3     = Format{FN, 4, 3, 0, 7}
	E5M2     = Format{IEEE, 5, 2, 0, 15}
	E4M3FNUZ = Format{FNUZ, 4, 3, 0, 8}
	E5M2FNUZ = Format{FNUZ, 5, 2, 0, 16}
	E3M2     = Format{Finite, 3, 2, 0, 3}
	E2M3     = Format{Finite, 2, 3, 0, 1}
	E2M1     = Format{Finite, 2, 1, 0, 1}
	E8M0     = Format{scale, 8, 0, 0, 127}

	I8  = Format{specials: signed, frac: 8}
	I16 = Format{specials: signed, frac: 16}
	I32 = Format{specials: signed, frac: 32}
	I64 = Format{specials: signed, frac: 64}
	U8  = Format{specials: unsigned, frac: 8}
	U16 = Format{specials: unsigned, frac: 16}
	U32 = Format{specials: unsigned, frac: 32}
	U64 = Format{specials: unsigned, frac: 64}
)

// Custom returns the floating-point format with a sign bit and the given
// fields. [DefaultBias] gives the usual bias.
func Custom(exp, frac, bias int, specials Specials) (Format, error) {
	switch {
	case exp < 2 || exp > 11:
		return Format{}, fmt.Errorf("a format cannot have %d exponent bits; give 2 to 11", exp)
	case frac < 1 || frac > 52:
		return Format{}, fmt.Errorf("a format cannot have %d fraction bits; give 1 to 52", frac)
	case specials < IEEE || specials > Finite:
		return Format{}, errors.New("a format's specials must be ieee, fn, fnuz or finite")
	}
	f := Format{specials: specials, exp: uint8(exp), frac: uint8(frac)}
	if least, most := f.EMax()-1023, 1075-frac; bias < least || bias > most {
		return Format{}, fmt.Errorf("with a bias of %d this format has values outside f64's range; give a bias from %d to %d", bias, least, most)
	}
	f.bias = int16(bias)
	return f, nil
}

// DefaultBias returns the customary bias for an exponent field of exp bits.
func DefaultBias(exp int, specials Specials) int {
	half := 1 << min(max(exp-1, 0), 30)
	if specials == FNUZ {
		return half
	}
	return half - 1
}

// IsInt reports whether f is an integer format.
func (f Format) IsInt() bool { return f.specials >= signed }

// IsSigned reports whether f has negative values.
func (f Format) IsSigned() bool { return f.specials != scale && f.specials != unsigned }

// HasInf reports whether f has infinities.
func (f Format) HasInf() bool { return f.specials == IEEE }

// HasNaN reports whether f has a NaN.
func (f Format) HasNaN() bool { return f.specials != Finite && !f.IsInt() }

// Specials returns f's convention for special values.
func (f Format) Specials() Specials { return f.specials }

// ExpBits returns the width of the exponent field.
func (f Format) ExpBits() int { return int(f.exp) }

// FracBits returns the width of the fraction field, or of a whole integer.
func (f Format) FracBits() int { return int(f.frac) }

// PadBits returns how many ignored bits lie below the fraction: 13 for tf32, else 0.
func (f Format) PadBits() int { return int(f.pad) }

// Bias returns what is added to an exponent to give its field.
func (f Format) Bias() int { return int(f.bias) }

// Width returns the length of a code in bits, ignored ones included.
func (f Format) Width() int {
	w := int(f.exp + f.frac + f.pad)
	if f.specials < scale {
		w++
	}
	return w
}

// Size returns the bytes that a code takes in memory: 1, 2, 4 or 8.
func (f Format) Size() int { return 1 << bits.Len(uint(f.Width()-1)/8) }

// Precision returns the significant bits of a normal number, the hidden one included.
func (f Format) Precision() int {
	if f.IsInt() {
		return int(f.frac)
	}
	return int(f.frac) + 1
}

// EMin returns the exponent of the smallest normal number.
func (f Format) EMin() int {
	if f.specials == scale {
		return -int(f.bias)
	}
	return 1 - int(f.bias)
}

// EMax returns the exponent of the largest number.
func (f Format) EMax() int { return int(f.maxCode()>>f.frac) - int(f.bias) }

// Holds reports whether every value of g, special ones too, is a value of f.
func (f Format) Holds(g Format) bool {
	switch {
	case f == g:
		return true
	case f.specials == scale, g.IsSigned() && !f.IsSigned(), f.IsInt() && !g.IsInt(),
		g.HasInf() && !f.HasInf(), g.HasNaN() && !f.HasNaN(),
		f.specials == FNUZ && g.specials < scale && g.specials != FNUZ:
		return false
	}
	_, low := Rounder{To: f}.Convert(g.Smallest())
	_, high := Rounder{To: f}.Convert(g.Max())
	return low|high == 0 && f.Precision() >= g.Precision()
}

// FromBits returns the number with the given code. Bits above f's width are dropped.
func (f Format) FromBits(code uint64) Number { return Number{f, code & ones(f.Width())} }

// Of returns the value of f nearest to x, with ties to even.
func (f Format) Of(x float64) Number {
	n, _ := Rounder{To: f}.Float64(x)
	return n
}

// Max returns the largest finite value.
func (f Format) Max() Number { return f.pack(false, f.maxCode()) }

// Smallest returns the smallest positive value.
func (f Format) Smallest() Number {
	if f.specials == scale {
		return f.pack(false, 0)
	}
	return f.pack(false, 1)
}

// SmallestNormal returns the smallest positive value that has full precision.
func (f Format) SmallestNormal() Number {
	if f.specials >= scale {
		return f.Smallest()
	}
	return f.pack(false, 1<<f.frac)
}

// NaN returns the quiet NaN that arithmetic gives. A format without one gives
// its largest value instead, or 0 if it is an integer format.
func (f Format) NaN() Number {
	switch f.specials {
	case IEEE:
		return f.pack(false, f.maxCode()+1+1<<(f.frac-1))
	case FN, scale:
		return f.pack(false, f.maxCode()+1)
	case FNUZ:
		return Number{f, f.signBit()}
	case Finite:
		return f.Max()
	}
	return Number{f, 0}
}

// maxCode is the largest finite value's exponent and fraction fields, side by side.
func (f Format) maxCode() uint64 {
	all := ones(int(f.exp + f.frac))
	switch f.specials {
	case IEEE:
		return all - 1<<f.frac
	case FN, scale:
		return all - 1
	case signed:
		return all >> 1
	}
	return all
}

func (f Format) signBit() uint64 {
	if !f.IsSigned() {
		return 0
	}
	return 1 << (f.Width() - 1)
}

// pack is the inverse of [Number.split].
func (f Format) pack(neg bool, code uint64) Number {
	switch {
	case !neg, code == 0 && f.specials == FNUZ:
		return Number{f, code << f.pad}
	case f.IsInt():
		return f.FromBits(-code)
	}
	return Number{f, code<<f.pad | f.signBit()}
}

func ones(n int) uint64 { return 1<<uint(n) - 1 }
