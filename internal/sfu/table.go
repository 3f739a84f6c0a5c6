package sfu

import "math"

// A Table has a quadratic for each segment of an argument's range. At the offset k into segment i it gives
//
//	(Base[i]·2^BaseShift + Bias + Slope[i]·k + Curve[i]·Square(k)) / 2^Scale
//
// The generator of the emulator's assembly knows this layout.
type Table struct {
	Base, Slope, Curve [MostSegments]int32
	Bias               int64
	Segments           int
}

// The sizes of a table and of its numbers.
const (
	MostSegments = 128
	OffsetBits   = 17
	BaseShift    = 12
	Scale        = 40
)

// Square returns k²/2^19 as the hardware has it. Its squarer leaves out each product of two bits that weighs
// less than 2^19, and with them what they would carry.
func Square(k uint32) uint32 {
	high, low := k>>9, k&(1<<9-1)
	square := high * high >> 1
	for bit := 10; bit < OffsetBits; bit++ {
		square += low >> (18 - bit) & -(k >> bit & 1)
	}
	return square
}

// at takes a segment's number above an offset. Every sum fits a float64, so the result is exact.
func (t *Table) at(position uint32, log *Log) float64 {
	i, k := position>>OffsetBits%MostSegments, position&(1<<OffsetBits-1)
	sum := int64(t.Base[i])<<BaseShift + t.Bias + int64(t.Slope[i])*int64(k) + int64(t.Curve[i])*int64(Square(k))
	y := float64(sum) / (1 << Scale)
	if log != nil {
		log.notef(y, "the quadratic of segment %d of %d", i+1, t.Segments)
	}
	return y
}

// cut keeps the leading 24 bits of y·2^exponent. A result below the normal range becomes zero.
func cut(y float64, exponent int32, log *Log) uint32 {
	bits := math.Float64bits(y)
	field := int32(bits>>52) - 1023 + bias + exponent
	result := uint32(field)<<23 | uint32(bits>>29)&fraction
	switch {
	case field <= 0:
		result = 0
	case field >= 0xff:
		result = infinity
	}
	if log != nil && exponent == 0 {
		log.note(result, "truncated to 24 bits")
	} else if log != nil {
		log.notef(value(result), "times 2^%d, and truncated to 24 bits", exponent)
	}
	return result
}
