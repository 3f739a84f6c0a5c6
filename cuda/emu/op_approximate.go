package emu

import (
	"math"

	"ulplab/cuda"
	"ulplab/numeric"
	"ulplab/numeric/elem"
)

// approximateFamily has the instructions of the special function unit. NVIDIA
// bounds their error but does not publish their bits, so the emulator gives the
// nearest value, which is within every bound, and flags it.
func approximateFamily() family {
	all := family{}
	for _, opcode := range []string{"rsqrt", "ex2", "lg2", "sin", "cos", "tanh"} {
		all[opcode] = lowerApproximate
	}
	return all
}

var approximations = map[string]func(x float64) float64{
	"ex2": elem.Exp2, "lg2": elem.Log2, "sin": elem.Sin, "cos": elem.Cos, "tanh": elem.Tanh, "sqrt": math.Sqrt,
	"rcp":   func(x float64) float64 { return 1 / x },
	"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
}

func lowerApproximate(s *site) {
	full := s.need("approx", "full") == "full"
	t, ft := s.floatType()
	s.reason = cuda.Approximate
	type n = numeric.Number
	switch f := approximations[s.Opcode]; {
	case s.Opcode == "div":
		s.elementwise(t, ft, 2, func(a, b, _ n) n {
			divisor := b.Float64()
			if !full && math.Abs(divisor) > 0x1p126 { // its reciprocal is flushed to zero
				divisor = math.Copysign(math.Inf(1), divisor)
			}
			return ft.format.Of(a.Float64() / divisor)
		})
	case f == nil:
		s.unsupported()
	case t == "f64" && ft.flush: // these read and write only the high word
		s.elementwise(t, ft, 1, func(a, _, _ n) n {
			if !a.IsNaN() {
				a = numeric.FromFloat64(f(math.Float64frombits(a.Bits &^ math.MaxUint32)))
				a.Bits &^= math.MaxUint32
			}
			return a
		})
	default:
		s.elementwise(t, ft, 1, func(a, _, _ n) n { return ft.format.Of(f(a.Float64())) })
	}
}
