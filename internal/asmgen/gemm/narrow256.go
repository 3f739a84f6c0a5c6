package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// narrow256 is narrow512 for AVX2, whose instructions cannot name a rounding mode.
// It follows Narrow.Row in the tile package.
func narrow256(name string, fused bool) {
	declareNarrow(name, avx2)
	g := spillGrid()
	half := avx2
	half.vectors = 1 // the steps take the other registers
	tile(half, f64, func(a, b, sum operand.Op) {
		product := build.YMM()
		build.VMULPD(a, b, product) // exact
		if !fused {
			g.round(product)
		}
		oddSum(product, sum)
		g.round(sum)
	})
}

// addNarrow256 sums two arrays whose length is a positive multiple of 4, onto a grid.
func addNarrow256() {
	declareAddNarrow(avx2)
	g, other := spillGrid(), build.YMM()
	elementwise(avx2, f64, func(x reg.VecVirtual, y operand.Mem) {
		build.VMOVUPD(y, other)
		oddSum(other, x)
		g.round(x)
	})
}

// oddSum adds x to y as its namesake in the tile package does. It overwrites x.
func oddSum(x, y operand.Op) {
	const unequal = 0x0C // and neither is NaN
	sum, back, lost := build.YMM(), build.YMM(), x
	build.VADDPD(x, y, sum)
	build.VSUBPD(x, sum, back)
	build.VSUBPD(back, y, y)
	build.VSUBPD(back, sum, back)
	build.VSUBPD(back, x, x)
	build.VADDPD(x, y, lost)

	inexact, overshot := build.YMM(), lost
	build.VXORPD(inexact, inexact, inexact)
	build.VCMPPD(operand.U8(unequal), inexact, lost, inexact)
	build.VPSRLQ(operand.U8(63), inexact, inexact)
	build.VPXOR(sum, lost, overshot)
	build.VPSRLQ(operand.U8(63), overshot, overshot)
	build.VPAND(inexact, overshot, overshot)
	build.VPSUBQ(overshot, sum, sum)
	build.VPOR(inexact, sum, y)
}

// A spilledGrid is a narrow format's constants, as vectors on the stack.
type spilledGrid struct {
	lowest, highest, shift, largest, overflow operand.Mem
	sign, exponent                            operand.Mem
}

func spillGrid() (g spilledGrid) {
	v := build.YMM()
	spill := func(from operand.Mem) operand.Mem {
		to := build.AllocLocal(avx2.bytes)
		build.VBROADCASTSD(from, v)
		build.VMOVUPD(v, to)
		return to
	}
	fields := param("grid")
	for i, field := range []*operand.Mem{&g.lowest, &g.highest, &g.shift, &g.largest, &g.overflow} {
		*field = spill(operand.Mem{Base: fields, Disp: 8 * i})
	}
	g.sign, g.exponent = spill(signBit), spill(exponentBits)
	return g
}

var (
	signBit      = build.ConstData("signBit", operand.U64(1<<63))
	exponentBits = build.ConstData("exponentBits", operand.U64(0x7ff<<52))
)

// round follows Grid.round in the tile package.
func (g spilledGrid) round(x operand.Op) {
	const greater = 0x1E
	sign, magic := build.YMM(), build.YMM()
	build.VANDPD(g.sign, x, sign)
	build.VANDPD(g.exponent, x, magic)
	build.VXORPD(sign, x, x)
	build.VMAXPD(g.lowest, magic, magic)
	build.VMINPD(g.highest, magic, magic)
	build.VMULPD(g.shift, magic, magic)
	build.VADDPD(magic, x, x)
	build.VSUBPD(magic, x, x)
	beyond := build.YMM()
	build.VCMPPD(operand.U8(greater), g.largest, x, beyond)
	build.VBLENDVPD(beyond, g.overflow, x, x)
	build.VORPD(sign, x, x)
}
