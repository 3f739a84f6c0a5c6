package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

// An isa is a width of vector, with the operations that differ between widths.
// A condition is a vector whose lanes are all ones or all zeros.
type isa struct {
	name  string
	bytes int
}

type (
	vector      = reg.VecVirtual
	instruction = func(operands ...Op)
)

func (s isa) wide() bool { return s.bytes == 64 }
func (s isa) lanes() int { return s.bytes / 4 }
func (s isa) parts() int { return warpBytes / s.bytes }

func (s isa) vector() vector {
	if s.wide() {
		return ZMM()
	}
	return YMM()
}

// half returns a register of half the width.
func (s isa) half() vector {
	if s.wide() {
		return YMM()
	}
	return XMM()
}

var tables = map[string]Mem{}

// data returns a constant vector.
func (s isa) data(name string, lane func(l int) uint32) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for l := 0; l < 16; l += 2 {
			DATA(4*l, U64(uint64(lane(l+1))<<32|uint64(lane(l))))
		}
	}
	return tables[name]
}

func (s isa) all(x uint32) Mem {
	return s.data(fmt.Sprintf("all%08x", x), func(int) uint32 { return x })
}

func (s isa) load(from Op) vector {
	v := s.vector()
	VMOVUPS(from, v)
	return v
}

func (s isa) broadcast(from Mem) vector {
	v := s.vector()
	VPBROADCASTD(from, v)
	return v
}

// do returns a op b.
func (s isa) do(op instruction, a vector, b Op) vector {
	v := s.vector()
	op(b, a, v)
	return v
}

// apply returns op(a).
func (s isa) apply(op instruction, a Op) vector {
	v := s.vector()
	op(a, v)
	return v
}

func (s isa) shift(op instruction, a vector, n uint8) vector { return s.do(op, a, U8(n)) }

// of is do as a function of two vectors.
func (s isa) of(op instruction) func(a, b vector) vector {
	return func(a, b vector) vector { return s.do(op, a, b) }
}

func (s isa) and(a vector, b Op) vector { return s.do(VANDPS, a, b) }
func (s isa) or(a vector, b Op) vector  { return s.do(VORPS, a, b) }
func (s isa) xor(a vector, b Op) vector { return s.do(VXORPS, a, b) }
func (s isa) not(a vector) vector       { return s.xor(a, s.all(0xffffffff)) }

// compare returns a condition from a comparison, which AVX-512 leaves in a mask register.
func (s isa) compare(op instruction, operands ...Op) vector {
	v := s.vector()
	if !s.wide() {
		op(append(operands, v)...)
		return v
	}
	k := K()
	op(append(operands, k)...)
	VPMOVM2D(k, v)
	return v
}

func (s isa) equal(a vector, b Op) vector { return s.compare(VPCMPEQD, b, a) }
func (s isa) less(a, b vector) vector     { return s.compare(VPCMPGTD, a, b) }

// below is less for unsigned integers.
func (s isa) below(a, b vector) vector {
	if s.wide() {
		return s.compare(VPCMPUD, U8(1), b, a)
	}
	return s.not(s.equal(s.do(VPMAXUD, a, b), a))
}

// The predicates of VCMPPS, by their names in PTX.
var predicates = map[string]uint8{
	"eq": 0x00, "lt": 0x11, "le": 0x12, "nan": 0x03, "neu": 0x04, "num": 0x07, "equ": 0x08, "ltu": 0x19, "leu": 0x1a, "ne": 0x0c,
}

func (s isa) holds(relation string, a vector, b Op) vector {
	return s.compare(VCMPPS, U8(predicates[relation]), b, a)
}

// choose returns a where the condition holds, else b.
func (s isa) choose(condition, a, b vector) vector { return s.xor(b, s.and(s.xor(a, b), condition)) }

// predicate turns a condition into ones and zeros.
func (s isa) predicate(condition vector) vector { return s.shift(VPSRLD, condition, 31) }

// signs gathers the sign bits of the lanes.
func (s isa) signs(v vector) reg.GPVirtual {
	bits := GP32()
	if s.wide() {
		k := K()
		VPMOVD2M(v, k)
		KMOVW(k, bits)
	} else {
		VMOVMSKPS(v, bits)
	}
	return bits
}

// test sets the zero flag if no bit of v is set.
func (s isa) test(v vector) {
	if s.wide() {
		k := K()
		VPTESTMD(v, v, k)
		KORTESTW(k, k)
	} else {
		VPTEST(v, v)
	}
}

// quads applies f to 64-bit lanes, each made of a low and a high word from the
// next two of halves. It returns the low and the high words of the results.
func (s isa) quads(f func(x []vector) vector, halves ...vector) []vector {
	var results []Op
	for _, unpack := range []instruction{VUNPCKHPS, VUNPCKLPS} {
		var x []vector
		for i := 0; i < len(halves); i += 2 {
			x = append(x, s.do(unpack, halves[i], halves[i+1]))
		}
		results = append(results, f(x))
	}
	low, high := s.vector(), s.vector()
	VSHUFPS(U8(0x88), results[0], results[1], low)
	VSHUFPS(U8(0xdd), results[0], results[1], high)
	return []vector{low, high}
}

// pairwise is of as a function for quads.
func (s isa) pairwise(op instruction) func(x []vector) vector {
	return func(x []vector) vector { return s.do(op, x[0], x[1]) }
}
