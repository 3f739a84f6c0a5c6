package bulk

import (
	"encoding/binary"
	"math"
	"sync"

	"ulplab/internal/simd"
	"ulplab/numeric"
)

// A Decoder turns the codes of a narrow format into float32s. A NaN keeps its sign but not its payload.
type Decoder struct {
	format numeric.Format
	size   int
	table  func() []float32 // by code, for sizes up to 2; made when first needed
	rules  wideningRules
}

// wideningRules describe a format to the assembly, which reads them as an array.
type wideningRules struct {
	magnitude        uint32 // the bits of a code's exponent and fraction
	signShift, shift uint32 // that take the sign and the fraction to a float32's places
	rebias           uint32
	smallest         float32 // what a subnormal's magnitude is multiplied by
	lastSubnormal    uint32
	largest          uint32
	infinite         uint32 // a magnitude, or none
	loneNaN          uint32 // a whole code, or none
}

const (
	singleFraction = 23
	singleBias     = 127
	singleSign     = 1 << 31
	singleInfinity = 0xff << singleFraction
	singleNaN      = singleInfinity | 1<<(singleFraction-1)

	none = math.MaxUint32 // which as a code is tf32's, and NaN anyway
)

// fitsSingle reports whether f is a signed float within the exponents of f32's normal numbers.
func fitsSingle(f numeric.Format) bool {
	return !f.IsInt() && f.IsSigned() && f.EMin() >= numeric.F32.EMin() && f.EMax() <= numeric.F32.EMax()
}

var decoders sync.Map // from numeric.Format to *Decoder

// DecoderOf returns f's decoder, or nil. Those that have one are tf32, and the signed floats of up to
// 16 bits whose exponents f32 has.
func DecoderOf(f numeric.Format) *Decoder {
	if !fitsSingle(f) || f.Size() > 2 && f != numeric.TF32 {
		return nil
	}
	if d, ok := decoders.Load(f); ok {
		return d.(*Decoder)
	}
	d := &Decoder{format: f, size: f.Size(), rules: wideningRulesOf(f), table: sync.OnceValue(func() []float32 { return tabulate(f) })}
	decoders.Store(f, d)
	return d
}

func wideningRulesOf(f numeric.Format) wideningRules {
	below := f.FracBits() + f.PadBits()
	r := wideningRules{
		magnitude:     1<<(f.Width()-1) - 1<<f.PadBits(),
		signShift:     uint32(32 - f.Width()),
		shift:         uint32(singleFraction - below),
		rebias:        uint32(singleBias-f.Bias()) << singleFraction,
		smallest:      float32(math.Ldexp(1, f.EMin()-below)),
		lastSubnormal: 1<<below - 1,
		largest:       uint32(f.Max().Bits),
		infinite:      none,
		loneNaN:       none,
	}
	if f.HasInf() {
		r.infinite = r.largest + 1<<f.PadBits()
	}
	if f.Specials() == numeric.FNUZ {
		r.loneNaN = uint32(f.NaN().Bits)
	}
	return r
}

func tabulate(f numeric.Format) []float32 {
	table := make([]float32, 1<<(8*f.Size()))
	for code := range table {
		x := f.FromBits(uint64(code))
		table[code] = float32(x.Float64())
		if x.IsNaN() {
			table[code] = math.Float32frombits(singleNaN | uint32(x.Bits>>(f.Width()-1))<<31)
		}
	}
	return table
}

// Decode fills dst with the values of codes that lie end to end.
func (d *Decoder) Decode(path simd.Path, dst []float32, codes []byte) {
	s := Source[float32]{path: path, codes: codes, decoder: d, along: 1}
	s.Read(dst, 0, Rect{Rows: 1, Cols: len(dst)})
}

// decodeEach is [Source.line] for codes.
func decodeEach[T Float](d *Decoder, dst []T, dstStep int, codes []byte, at, step, n int) {
	switch d.size {
	case 1:
		table := (*[1 << 8]float32)(d.table())
		for i := range n {
			dst[i*dstStep] = T(table[codes[at+i*step]])
		}
	case 2:
		table := (*[1 << 16]float32)(d.table())
		for i := range n {
			dst[i*dstStep] = T(table[binary.LittleEndian.Uint16(codes[2*(at+i*step):])])
		}
	default: // tf32, which is the top of an f32
		for i := range n {
			code := binary.LittleEndian.Uint32(codes[4*(at+i*step):])
			size := code & d.rules.magnitude
			if size > singleInfinity {
				size = singleNaN
			}
			dst[i*dstStep] = T(math.Float32frombits(code&singleSign | size))
		}
	}
}
