package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
)

type named struct {
	name string
	op   instruction
}

func (g *generator) integers() {
	g.unary("mov.32", func(a vector) vector { return a })
	for _, k := range []named{
		{"add.32", VPADDD}, {"sub.32", VPSUBD}, {"mul.lo.32", VPMULLD}, {"and.32", VANDPS}, {"or.32", VORPS}, {"xor.32", VXORPS},
		{"shl.32", VPSLLVD}, {"shr.u32", VPSRLVD}, {"shr.s32", VPSRAVD},
		{"min.s32", VPMINSD}, {"max.s32", VPMAXSD}, {"min.u32", VPMINUD}, {"max.u32", VPMAXUD},
	} {
		g.binary(k.name, g.of(k.op))
	}
	g.ternary("mad.lo.32", func(a, b, c vector) vector { return g.do(VPADDD, g.do(VPMULLD, a, b), c) })
	g.ternary("selp.32", func(a, b, p vector) vector { return g.choose(g.equal(p, g.all(1)), a, b) })
	g.setp("32", 1, func(a, b []vector, order func(a, b vector) vector) vector { return order(a[0], b[0]) })
	for _, sign := range []string{"u", "s"} {
		g.binary("div."+sign+"32", func(a, b vector) vector { return g.divide(a, b, sign == "s") })
		g.binary("rem."+sign+"32", func(a, b vector) vector { return g.do(VPSUBD, a, g.do(VPMULLD, b, g.divide(a, b, sign == "s"))) })
	}
}

// setp generates the comparisons of integers of some words, given how to order them
// by a rule for the top word.
func (g *generator) setp(width string, words int, less func(a, b []vector, order func(a, b vector) vector) vector) {
	define := func(name string, holds func(a, b []vector) vector) {
		g.kernel("setp."+name+width, 2*words, 1, func(x []vector) []vector { return []vector{g.predicate(holds(x[:words], x[words:]))} })
	}
	equal := func(a, b []vector) vector {
		if words == 1 {
			return g.equal(a[0], b[0])
		}
		return g.and(g.equal(a[0], b[0]), g.equal(a[1], b[1]))
	}
	define("eq.", equal)
	define("ne.", func(a, b []vector) vector { return g.not(equal(a, b)) })
	define("lt.s", func(a, b []vector) vector { return less(a, b, g.less) })
	define("lt.u", func(a, b []vector) vector { return less(a, b, g.below) })
	define("le.s", func(a, b []vector) vector { return g.not(less(b, a, g.less)) })
	define("le.u", func(a, b []vector) vector { return g.not(less(b, a, g.below)) })
}

// divide works in float64, where a quotient of 32-bit integers that is not whole
// never rounds to a whole number. An integer gets there as the low word of 2^52.
func (g *generator) divide(a, b vector, signed bool) vector {
	g.stopAt(g.equal(b, g.all(0)))
	if signed {
		negative := g.shift(VPSRAD, g.xor(a, b), 31)
		return g.do(VPSUBD, g.xor(g.divide(g.apply(VPABSD, a), g.apply(VPABSD, b), false), negative), negative)
	}
	top, twoTo52 := g.load(g.all(0x43300000)), g.data("twoTo52", func(l int) uint32 { return uint32(l%2) * 0x43300000 })
	return g.quads(func(x []vector) vector {
		quotient := g.do(VDIVPD, g.do(VSUBPD, x[0], twoTo52), g.do(VSUBPD, x[1], twoTo52))
		const truncate = 0x0b
		if g.wide() {
			VRNDSCALEPD(U8(truncate), quotient, quotient)
		} else {
			VROUNDPD(U8(truncate), quotient, quotient)
		}
		return g.do(VADDPD, quotient, twoTo52)
	}, a, top, b, top)[0]
}

// wideIntegers has the operations with a 64-bit operand or product.
func (g *generator) wideIntegers() {
	add := func(x ...vector) []vector {
		low := g.do(VPADDD, x[0], x[2])
		return []vector{low, g.do(VPSUBD, g.do(VPADDD, x[1], x[3]), g.below(low, x[0]))}
	}
	g.kernel("add.64", 4, 2, func(x []vector) []vector { return add(x...) })
	g.kernel("sub.64", 4, 2, func(x []vector) []vector {
		return []vector{g.do(VPSUBD, x[0], x[2]), g.do(VPADDD, g.do(VPSUBD, x[1], x[3]), g.below(x[0], x[2]))}
	})
	for _, k := range []named{{"u32", VPMULUDQ}, {"s32", VPMULDQ}} {
		product := func(x []vector) []vector { return g.quads(g.pairwise(k.op), x[0], x[0], x[1], x[1]) }
		g.kernel("mul.wide."+k.name, 2, 2, product)
		g.kernel("mul.hi."+k.name, 2, 1, func(x []vector) []vector { return product(x)[1:] })
		g.kernel("mad.wide."+k.name, 4, 2, func(x []vector) []vector { return add(append(product(x), x[2:]...)...) })
	}
	product := func(x []vector) []vector {
		p := g.quads(g.pairwise(VPMULUDQ), x[0], x[0], x[2], x[2])
		return []vector{p[0], g.do(VPADDD, p[1], g.do(VPADDD, g.do(VPMULLD, x[0], x[3]), g.do(VPMULLD, x[1], x[2])))}
	}
	g.kernel("mul.lo.64", 4, 2, product)
	g.kernel("mad.lo.64", 6, 2, func(x []vector) []vector { return add(append(product(x), x[4:]...)...) })
	for _, k := range []named{{"shl.64", VPSLLVQ}, {"shr.u64", VPSRLVQ}} {
		g.kernel(k.name, 3, 2, func(x []vector) []vector { return g.quads(g.pairwise(k.op), x[0], x[1], x[2], g.load(g.all(0))) })
	}
	g.setp("64", 2, func(a, b []vector, order func(a, b vector) vector) vector {
		return g.or(order(a[1], b[1]), g.and(g.equal(a[1], b[1]), g.below(a[0], b[0])))
	})
}
