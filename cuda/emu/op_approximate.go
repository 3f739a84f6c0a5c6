package emu

import (
	"math"
	"strings"

	"ulplab/cuda"
	"ulplab/cuda/ptx"
	"ulplab/internal/sfu"
	"ulplab/numeric/matrix"
)

// approximateFamily has the instructions of the special function unit, which package sfu defines.
func approximateFamily() family {
	all := family{}
	for _, opcode := range []string{"rsqrt", "ex2", "lg2", "sin", "cos", "tanh"} {
		all[opcode] = lowerApproximate
	}
	return all
}

func lowerApproximate(s *site) {
	name := s.Opcode + "." + s.need("approx", "full")
	if s.has("ftz") {
		name += ".ftz"
	}
	folded, t := s.has(foldedModifier), s.typ(floats...)
	name += "." + string(t)
	instruction := sfu.Lookup(name)
	if folded {
		instruction = sfu.Folded(name)
	}
	if instruction == nil || t == "f32x2" {
		s.unsupported()
	}
	s.signature(t, t)
	if s.Opcode == "div" {
		s.reads(t)
	}
	s.corrected = true
	if !folded {
		s.noteUnit()
	}

	ft, last := floatTypeOf(t), len(s.in)-1
	s.pure = true
	s.apply = func(w *warp) {
		for l := range w.lanes {
			w.out[0][l] = 0
			for at := 0; at < t.Bits(); at += ft.width {
				y := instruction(extend(w.in[0][l]>>at, ft.width, false), w.in[last][l], nil)
				if ft.format.FromBits(y).IsNaN() {
					w.caveat(cuda.NaNBits)
				}
				w.out[0][l] |= y << at
			}
		}
	}
	switch {
	case folded || t == "f64":
	case s.Opcode == "div":
		s.vectoriseDivision()
	case t == "f32":
		s.vectoriseSingle()
	default:
		s.vectoriseNarrow(t)
	}
}

// noteUnit says what is known of the unit that the op stands for.
func (s *site) noteUnit() {
	const hopper = 90
	s.approximates = true
	if s.arch().Number() != hopper {
		s.reason, s.modelName, s.evidence = cuda.Approximate, "h100", matrix.Recorded
	}
}

// unit adds the passes of the bare unit, which suit any f32 that needs no scaling.
func (s *site) unit(opcode string, to, from row) {
	if opcode == "sin" || opcode == "cos" {
		s.pass("mul.rz.f32", []row{s.spare(0)}, from, s.constant(math.Float32bits(sfu.Turn)))
		from = s.spare(0)
	}
	s.pass("unit."+opcode, []row{to}, from)
}

// A band is the f32 codes from one to another. A mask may first take their sign.
type band struct{ mask, first, last uint32 }

// The operands that ptxas scales for the unit. Below -151, ex2 is 0 whichever way it is computed.
var (
	subnormals     = band{math.MaxInt32, 1, 1<<23 - 1}
	subnormalPower = band{math.MaxUint32, math.Float32bits(-126) + 1, math.Float32bits(-151)}
	// This one wraps around, from the huge divisors to the tiny ones.
	hardDivisors = band{math.MaxInt32, math.Float32bits(sfu.Huge) + 1, 1<<23 - 1}
)

// keepOutside adds a last pass, which copies a result but leaves to the general code any warp with an operand
// in the band.
func (s *site) keepOutside(b band, result, operand row) {
	s.pass("outside.32", rowsOf(s.out...), result, operand, s.constant(b.mask), s.constant(b.first), s.constant(b.last-b.first))
}

func (s *site) vectoriseSingle() {
	x := s.in[0].low
	scaled, ok := map[string]band{"ex2": subnormalPower, "rcp": hardDivisors, "lg2": subnormals, "rsqrt": subnormals, "sqrt": subnormals}[s.Opcode]
	if !ok || s.Has("ftz") {
		s.unit(s.Opcode, s.out[0].low, x)
		return
	}
	s.unit(s.Opcode, s.spare(0), x)
	s.keepOutside(scaled, s.spare(0), x)
}

func (s *site) vectoriseDivision() {
	a, b, y := s.in[0].low, s.in[1].low, s.spare(0)
	flushes, full := s.Has("ftz"), s.Has("full")
	if flushes && full { // it has two kinds of hard cases, and only a last pass can stop
		return
	}
	s.tentative = !flushes
	s.unit("rcp", y, b)
	if flushes {
		s.pass("flush.f32", []row{s.spare(1)}, a)
		a = s.spare(1)
	}
	s.pass("mul.f32", []row{y}, a, y)
	switch {
	case flushes:
		s.pass("flush.tiny.f32", rowsOf(s.out...), y)
	case full:
		s.keepOutside(hardDivisors, y, b)
	default:
		s.keepOutside(subnormals, y, b)
	}
}

// vectoriseNarrow widens each element, runs the unit of f32, and cuts the result.
func (s *site) vectoriseNarrow(t ptx.Type) {
	name, packed := strings.CutSuffix(string(t), "x2")
	widen, cut := "cvt.f32."+name, "cut."+name
	if s.device.kernels[cut] == nil {
		return
	}
	element := func(to, x row) {
		s.pass(widen, []row{x}, x)
		s.unit(s.Opcode, x, x)
		s.pass(cut, []row{to}, x)
	}
	low, high, result := s.spare(0), s.spare(1), s.out[0].low
	s.pass("and.32", []row{low}, s.in[0].low, s.constant(math.MaxUint16))
	if !packed {
		element(result, low)
		return
	}
	s.pass("shr.u32", []row{high}, s.in[0].low, s.constant(16))
	element(low, low)
	element(high, high)
	s.pass("mad.lo.32", []row{result}, high, s.constant(1<<16), low)
}
