package sfu

import (
	"math"
	"strings"

	"ulplab/internal/elem"
)

// An Instruction is an approximate instruction of PTX on one element, as ptxas expands it. Only a division
// uses b. The log may be nil.
type Instruction func(a, b uint64, log *Log) uint64

// Lookup returns the instruction of a mnemonic, such as ex2.approx.ftz.f32, or nil. For a packed type it
// returns that of one element.
func Lookup(mnemonic string) Instruction { return instructions[strings.TrimSuffix(mnemonic, "x2")] }

// Folded is [Lookup] for an instruction on a constant. ptxas works those of f32 out by itself, but for tanh,
// and where the unit would have run it takes the nearest value.
func Folded(mnemonic string) Instruction { return folded[mnemonic] }

var (
	instructions = func() map[string]Instruction {
		all := units{Ex2, Lg2, Rcp, Rsqrt, Sqrt, inRadians(Sin), inRadians(Cos)}.instructions()
		all["tanh.approx.f32"] = single(Tanh)
		all["ex2.approx.f16"] = half(Ex2)
		all["tanh.approx.f16"] = half(Tanh)
		all["ex2.approx.ftz.bf16"] = brain(Ex2)
		all["tanh.approx.bf16"] = brain(Tanh)
		all["rcp.approx.ftz.f64"] = rcpOfHighWord
		all["rsqrt.approx.ftz.f64"] = rsqrtOfHighWord
		all["rsqrt.approx.f64"] = rsqrtInDouble
		return all
	}()
	folded = units{
		ex2: nearest(elem.Exp2), lg2: nearest(elem.Log2), sqrt: nearest(math.Sqrt), sin: nearest(elem.Sin), cos: nearest(elem.Cos),
		rcp:   nearest(func(x float64) float64 { return 1 / x }),
		rsqrt: nearest(func(x float64) float64 { return 1 / math.Sqrt(x) }),
	}.instructions()
)

// units are what ptxas builds the instructions of f32 around.
type units struct{ ex2, lg2, rcp, rsqrt, sqrt, sin, cos Unit }

func (u units) instructions() map[string]Instruction {
	return map[string]Instruction{
		"ex2.approx.ftz.f32":   single(u.ex2),
		"lg2.approx.ftz.f32":   single(u.lg2),
		"rcp.approx.ftz.f32":   single(u.rcp),
		"rsqrt.approx.ftz.f32": single(u.rsqrt),
		"sqrt.approx.ftz.f32":  single(u.sqrt),
		"sin.approx.ftz.f32":   single(u.sin),
		"cos.approx.ftz.f32":   single(u.cos),

		"ex2.approx.f32":   single(u.ex2WithSubnormals),
		"lg2.approx.f32":   single(u.lg2WithSubnormals),
		"rcp.approx.f32":   single(u.rcpWithSubnormals),
		"rsqrt.approx.f32": single(rootWithSubnormals(u.rsqrt, 0x1p12)),
		"sqrt.approx.f32":  single(rootWithSubnormals(u.sqrt, 0x1p-12)),
		"sin.approx.f32":   single(u.sin),
		"cos.approx.f32":   single(u.cos),

		"div.approx.f32":     division{rcp: u.rcp}.apply,
		"div.approx.ftz.f32": division{rcp: u.rcp, flush: true}.apply,
		"div.full.f32":       division{rcp: u.rcp, full: true}.apply,
		"div.full.ftz.f32":   division{rcp: u.rcp, flush: true, full: true}.apply,
	}
}

func nearest(f func(float64) float64) Unit {
	return func(x uint32, log *Log) uint32 {
		y := flushed(rounded(f(value(flushed(x)))))
		log.note(y, "the nearest value, as the compiler works it out")
		return y
	}
}

func single(unit Unit) Instruction {
	return func(a, _ uint64, log *Log) uint64 { return uint64(unit(uint32(a), log)) }
}

// rounded is the result of an ordinary f32 instruction.
func rounded(x float64) uint32 {
	if math.IsNaN(x) {
		return nan
	}
	return math.Float32bits(float32(x))
}

func subnormal(x uint32) bool { return x&^sign < leastNormal }

func flushed(x uint32) uint32 {
	if subnormal(x) {
		return x & sign
	}
	return x
}

// Turn is 1/2π as ptxas has it, which is too small by 4 parts in 10^8.
const Turn = 0x1.45f306p-3

func inRadians(unit Unit) Unit {
	return func(x uint32, log *Log) uint32 {
		const lost = 1<<29 - 1 // the bits of a float64 that an f32 lacks
		turns := rounded(math.Float64frombits(math.Float64bits(value(x)*Turn) &^ lost))
		log.note(turns, "in turns: times 1/2π, and truncated to 24 bits")
		return unit(turns, log)
	}
}

func (u units) ex2WithSubnormals(x uint32, log *Log) uint32 {
	if !(value(x) < -126) {
		return u.ex2(x, log)
	}
	x = rounded(value(x) / 2)
	log.note(x, "halved, since the result is subnormal")
	y := value(u.ex2(x, log))
	square := rounded(y * y)
	log.note(square, "squared")
	return square
}

// lifted brings a subnormal into the unit's range.
func lifted(x uint32, log *Log) uint32 {
	x = rounded(value(x) * 0x1p24)
	log.note(x, "times 2^24, since it is subnormal")
	return x
}

func (u units) lg2WithSubnormals(x uint32, log *Log) uint32 {
	if !subnormal(x) {
		return u.lg2(x, log)
	}
	y := rounded(value(u.lg2(lifted(x, log), log)) - 24)
	log.note(y, "less 24")
	return y
}

func rootWithSubnormals(unit Unit, undo float64) Unit {
	return func(x uint32, log *Log) uint32 {
		if !subnormal(x) {
			return unit(x, log)
		}
		y := rounded(value(unit(lifted(x, log), log)) * undo)
		log.note(y, "scaled back")
		return y
	}
}

func (u units) rcpWithSubnormals(x uint32, log *Log) uint32 {
	return uint32(division{rcp: u.rcp, full: true}.apply(one, uint64(x), log))
}

// A division multiplies by the unit's reciprocal. It first scales both operands, if the divisor is one
// whose reciprocal the unit cannot give.
type division struct {
	rcp   Unit
	flush bool // subnormals count as zeros, so a tiny divisor is left alone
	full  bool // a huge divisor is scaled too; without that its reciprocal is zero
}

// The divisors that a division scales, and what it scales them by.
const (
	Tiny      = 0x1p-126
	TinyScale = 0x1p24
	Huge      = 0x1p126
	HugeScale = 0.25
)

func (d division) apply(a, b uint64, log *Log) uint64 {
	dividend, divisor := uint32(a), uint32(b)
	scale := 1.0
	switch size := math.Abs(value(divisor)); {
	case size < Tiny && !d.flush:
		scale = TinyScale
	case size > Huge && d.full:
		scale = HugeScale
	}
	if scale != 1 {
		dividend, divisor = d.multiply(dividend, scale), d.multiply(divisor, scale)
		log.note(divisor, "the divisor, scaled into range; the dividend is scaled alike")
	}
	quotient := d.multiply(dividend, value(d.rcp(divisor, log)))
	if dividend != one {
		log.note(quotient, "times the dividend, and rounded")
	}
	return uint64(quotient)
}

func (d division) multiply(x uint32, by float64) uint32 {
	if !d.flush {
		return rounded(value(x) * by)
	}
	product := value(flushed(x)) * by
	if math.Abs(product) < Tiny*(1-0x1p-25) { // it would stay below the normal range if rounded to 24 bits
		product = math.Copysign(0, product)
	}
	return rounded(product)
}
