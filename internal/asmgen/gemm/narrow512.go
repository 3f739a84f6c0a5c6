package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// narrow512 writes a tile whose float64 sums are rounded to a narrower format
// after every operation. It follows Grid.round in the tile package.
func narrow512(name string, fused bool) {
	declareNarrow(name, avx512)
	g := loadGrid()
	half := avx512
	half.vectors = 2 // the constants take the other registers
	tile(half, f64, func(a, b, sum operand.Op) {
		down := build.ZMM()
		if fused {
			build.VMOVAPD(sum, down)
			build.VFMADD231PD_RD_SAE(a, b, down)
			build.VFMADD231PD_RU_SAE(a, b, sum)
		} else {
			product := build.ZMM()
			build.VMULPD_RD_SAE(a, b, down)
			build.VMULPD_RU_SAE(a, b, product)
			g.round(down, product)
			build.VADDPD_RD_SAE(product, sum, down)
			build.VADDPD_RU_SAE(product, sum, sum)
		}
		g.round(down, sum)
	})
}

// addNarrow512 sums two arrays whose length is a positive multiple of 8, onto a grid.
func addNarrow512() {
	declareAddNarrow(avx512)
	g, other, down := loadGrid(), build.ZMM(), build.ZMM()
	elementwise(avx512, f64, func(x reg.VecVirtual, y operand.Mem) {
		build.VMOVUPD(y, other)
		build.VADDPD_RD_SAE(other, x, down)
		build.VADDPD_RU_SAE(other, x, x)
		g.round(down, x)
	})
}

// A grid is a narrow format's constants, in registers.
type grid struct {
	lowest, highest, shift, largest, overflow reg.VecVirtual
	one, sign, exponent                       reg.VecVirtual
}

func loadGrid() (g grid) {
	fields := param("grid")
	for i, v := range []*reg.VecVirtual{&g.lowest, &g.highest, &g.shift, &g.largest, &g.overflow} {
		*v = build.ZMM()
		build.VBROADCASTSD(operand.Mem{Base: fields, Disp: 8 * i}, *v)
	}
	g.one, g.sign, g.exponent = constant(1), constant(1<<63), constant(0x7ff<<52)
	return g
}

func constant(bits uint64) reg.VecVirtual {
	word, v := build.GP64(), build.ZMM()
	build.MOVQ(operand.U64(bits), word)
	build.VPBROADCASTQ(word, v)
	return v
}

// round takes a result that was rounded down and up to float64, and leaves it
// in up, rounded to the grid. Taking the odd one of the two keeps the second
// rounding from seeing a tie that the exact result is not.
func (g grid) round(down, up operand.Op) {
	const copySign = 0xEC // up = up&sign | size
	mask, size, magic := build.K(), build.ZMM(), build.ZMM()
	build.VPTESTMQ(g.one, down, mask)
	build.VMOVAPD(down, mask, up)
	build.VANDNPD(up, g.sign, size)
	build.VANDPD(up, g.exponent, magic)
	build.VPMAXUQ(g.lowest, magic, magic)
	build.VPMINUQ(g.highest, magic, magic)
	build.VMULPD(g.shift, magic, magic)
	build.VADDPD(magic, size, size)
	build.VSUBPD(magic, size, size)
	build.VCMPPD(operand.U8(0x1E), g.largest, size, mask) // size > largest
	build.VMOVAPD(g.overflow, mask, size)
	build.VPTERNLOGQ(operand.U8(copySign), g.sign, size, up)
}
