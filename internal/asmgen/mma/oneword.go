package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

// A block of two runs and its accumulator sum to less than 66·2^25. So a sum that wraps around in 32 bits
// ends with a magnitude above this.
const wrapped = 62 << 25

// extremes are what the blocks have met so far, in each lane of any of the tile's vectors.
type extremes struct {
	least Mem // of E-1, without a sign, so that a block with no terms does not count
	most  Mem // of E
	peak  Mem // of the sums' magnitudes
}

// oneWord is for a binary32 accumulator and blocks of at most two runs. It does less for each block than twoWords,
// because it takes for granted that E is tame and that a sum fits in 32 bits, and checks both at the end.
func oneWord(k *kernel) {
	ones := k.constant(-1)
	seen := extremes{k.slot(), k.slot(), k.slot()}
	k.move(ones, seen.least)
	k.move(k.zero, seen.most)
	k.move(k.zero, seen.peak)
	eachBlock(func(length reg.Register) {
		k.alignUnchecked(k.largestExponents(length), ones, seen)
		k.sumProducts(length, k.loadScales())
		k.roundOneWord(seen)
	})
	k.dropLost(seen)
}

// alignUnchecked is align without its bounds. With no terms E is 0, whose powers of two wrap around to finite ones.
func (k *kernel) alignUnchecked(largest [rows]Mem, ones Op, seen extremes) {
	Comment("E, the powers of two that follow from it, and the accumulator's own term.")
	least, most := k.load(seen.least), k.load(seen.most)
	for i := range k.sums {
		c, e, t := k.load(k.accs[i]), k.vector(), k.vector()
		k.blockExponent(i, largest, c, nil, e, t)

		VPMAXSD(e, most, most)
		VPADDD(ones, e, t)
		VPMINUD(t, least, least)

		k.powers(i, e, e, t)
		k.startSum(i, c, e, t)
	}
	VMOVUPS(least, seen.least)
	VMOVUPS(most, seen.most)
}

func (k *kernel) roundOneWord(seen extremes) {
	Comment("Round toward zero to binary32, or to fewer bits of it.")
	peak := k.load(seen.peak)
	for i, sum := range k.sums {
		d := k.vector()
		VCVTDQ2PS(sum, d)
		VMULPS(k.units[i], d, d)
		VANDPS(k.keep, d, d)
		VMOVUPS(d, k.accs[i])
		VPABSD(sum, sum)
		VPMAXUD(sum, peak, peak)
	}
	VMOVUPS(peak, seen.peak)
}

// dropLost turns a lane of every vector to NaN if one of its extremes is out of range.
func (k *kernel) dropLost(seen extremes) {
	Comment("A difference is negative where a bound was passed.")
	lost, t := k.vector(), k.vector()
	lowest := k.inRegister(k.constant(bias - tame - 1))
	VPMINUD(seen.least, lowest, lost)
	VPSUBD(lowest, lost, lost)
	VPSUBD(seen.most, k.inRegister(k.constant(bias+tame)), t)
	VORPS(t, lost, lost)
	VPSUBD(seen.peak, k.inRegister(k.constant(wrapped)), t)
	VORPS(t, lost, lost)
	VPSRAD(Imm(31), lost, lost)
	for _, acc := range k.accs {
		VORPS(acc, lost, t)
		VMOVUPS(t, acc)
	}
}
