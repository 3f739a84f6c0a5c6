// Command mma generates the vector kernels of NVIDIA's fused block for package
// numeric/mma, whose file panels.go describes the operands.
//
// A kernel carries a tile of accumulators through a chain of blocks, one output
// to a lane. For each block one pass finds the largest exponent and a second
// sums the chopped products. A lane whose exponent leaves the range in which
// float32 does that exactly turns to NaN, and the caller recomputes it. Each width
// has a general kernel, twoWords, and a quicker one for most models, oneWord.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

const (
	rows    = 4        // of a tile
	vectors = 2 * rows // a row is two vectors wide

	ahead = 48 // how many k ahead the operands are fetched

	bias = 512 // added to exponents, so that 0 stands for "no term"
	tame = 100 // the largest magnitude of an exponent that a lane can work at

	// A sum can pass 32 bits, so all but its lowest bits move to a second word
	// after every run of products.
	lowBits = 12

	// MXCSR: exceptions masked, round toward zero, flush subnormal results.
	// Those lie below any tame block's last place, and are slow on some CPUs.
	towardZero = 0xff80
)

func main() {
	ConstraintExpr("amd64")
	generate("fusedAVX2", &kernel{width: 32, vector: YMM}, twoWords)
	generate("fusedAVX512", &kernel{width: 64, vector: ZMM}, twoWords)
	generate("oneWordAVX2", &kernel{width: 32, vector: YMM}, oneWord)
	generate("oneWordAVX512", &kernel{width: 64, vector: ZMM}, oneWord)
	Generate()
}

// A kernel is the state of one function while it is generated.
type kernel struct {
	width   int // of a vector, in bytes
	vector  func() reg.VecVirtual
	frame   reg.Register // aligned scratch space
	slots   int          // how many vectors of it are taken
	a, b    reg.Register // the operands of the next k
	accs    [vectors]Mem
	sums    [vectors]reg.VecVirtual
	scales  [vectors]Mem // 2^(F-E)
	units   [vectors]Mem // 2^(E-F), or NaN
	carries [vectors]Mem // the upper words of the sums

	zero, one, lowest, highest, rebias, unitBias, lowMask, carryUnit Op
	scaleBias, floor, accFloor, keep                                 Op
}

const frameSlots = 4*vectors + 13

// generate writes a kernel around the code that takes its accumulators through all the blocks.
func generate(name string, k *kernel, blocks func(*kernel)) {
	TEXT(name, 0, `func(a, b *uint32, acc, out *float32, stride, depth, block, run int,
		fraction, floor, accFloor int32, keep uint32, half bool) (tame bool)`)
	Pragma("noescape")
	k.frame = GP64()
	LEAQ(AllocLocal((frameSlots+1)*k.width).Offset(k.width), k.frame)
	ANDQ(I32(-k.width), k.frame)
	control := AllocLocal(8)
	VSTMXCSR(control)
	MOVL(U32(towardZero), control.Offset(4))
	VLDMXCSR(control.Offset(4))

	k.prepare()
	k.eachAccumulator(func(callers, working Mem) { k.move(callers, working) })
	blocks(k)
	k.finish()

	VLDMXCSR(control)
	VZEROUPPER()
	RET()
}

// twoWords is for any model. It keeps each sum in two words.
func twoWords(k *kernel) {
	k.one, k.lowest, k.highest = k.constant(1), k.constant(bias-tame), k.constant(bias+tame)
	k.lowMask, k.carryUnit = k.constant(1<<lowBits-1), k.constant((127+lowBits)<<23)
	k.floor, k.accFloor = k.param("floor", bias), k.param("accFloor", bias)
	eachBlock(func(length reg.Register) {
		k.align(k.largestExponents(length))
		k.sumRuns(length)
		k.round()
	})
}

func eachBlock(body func(length reg.Register)) {
	depth := Load(Param("depth"), GP64())
	Label("block")
	body(take(depth, "block"))
	TESTQ(depth, depth)
	JNZ(LabelRef("block"))
}

// take removes from a count as much as the parameter allows, and returns that.
func take(count reg.Register, param string) reg.Register {
	n := Load(Param(param), GP64())
	CMPQ(count, n)
	CMOVQLT(count, n)
	SUBQ(n, count)
	return n
}

func (k *kernel) slot() Mem {
	k.slots++
	return Mem{Base: k.frame, Disp: (k.slots - 1) * k.width}
}

func (k *kernel) load(m Op) reg.VecVirtual {
	v := k.vector()
	VMOVUPS(m, v)
	return v
}

func (k *kernel) inRegister(x Op) Op {
	if IsMem(x) {
		return k.load(x)
	}
	return x
}

func (k *kernel) move(from Op, to Mem) { VMOVUPS(k.inRegister(from), to) }

// spread returns a vector of copies of x. AVX-512 has the registers to keep it in, and would
// otherwise wait for its loads between blocks.
func (k *kernel) spread(x reg.Register) Op {
	m, v := k.slot(), k.vector()
	MOVL(x, m)
	VBROADCASTSS(m, v)
	if k.width == 64 {
		return v
	}
	VMOVUPS(v, m)
	return m
}

func (k *kernel) constant(n int32) Op {
	x := GP32()
	MOVL(I32(n), x)
	return k.spread(x)
}

func (k *kernel) param(name string, plus int32) Op {
	x := Load(Param(name), GP32())
	ADDL(I32(plus), x)
	return k.spread(x)
}

func (k *kernel) prepare() {
	k.zero = k.constant(0)
	k.rebias, k.unitBias = k.constant(bias-127), k.constant(2*127<<23)
	k.scaleBias, k.keep = k.param("fraction", 127+bias), k.param("keep", 0)
	for i := range vectors {
		k.sums[i], k.accs[i], k.scales[i], k.units[i], k.carries[i] = k.vector(), k.slot(), k.slot(), k.slot(), k.slot()
	}
	k.a, k.b = Load(Param("a"), GP64()), Load(Param("b"), GP64())
}

// eachAccumulator visits each vector of the caller's tile with its working copy.
func (k *kernel) eachAccumulator(visit func(callers, working Mem)) {
	row, stride := Load(Param("acc"), GP64()), Load(Param("stride"), GP64())
	for i := 0; i < vectors; i += 2 {
		visit(Mem{Base: row}, k.accs[i])
		visit(Mem{Base: row, Disp: k.width}, k.accs[i+1])
		LEAQ(Mem{Base: row, Index: stride, Scale: 4}, row)
	}
}

// loop runs body n times, moving a and b on to the next k each time.
func (k *kernel) loop(label string, n, a, b reg.Register, body func()) {
	Label(label)
	body()
	ADDQ(U32(8*rows), a)
	ADDQ(U32(3*k.width), b)
	DECQ(n)
	JNZ(LabelRef(label))
}

// largestExponents is the first pass. It works on 16-bit lanes, so that one
// vector holds a row, and leaves each row's result in that row's second scale.
func (k *kernel) largestExponents(length reg.Register) (largest [rows]Mem) {
	Comment("The largest exponent among the products.")
	a, b, n := GP64(), GP64(), GP64()
	MOVQ(k.a, a)
	MOVQ(k.b, b)
	MOVQ(length, n)
	var most [rows]reg.VecVirtual
	for r := range most {
		most[r] = k.load(k.zero)
	}
	k.loop("exponents", n, a, b, func() {
		eb := k.load(Mem{Base: b, Disp: 2 * k.width})
		for r := range most {
			e := k.vector()
			VPBROADCASTD(Mem{Base: a, Disp: 4 * (rows + r)}, e)
			VPADDW(eb, e, e)
			VPMAXSW(e, most[r], most[r])
		}
	})
	for r := range most {
		largest[r] = k.scales[2*r+1]
		VMOVUPS(most[r], largest[r])
	}
	return largest
}

// align finds E for every lane, and starts its sum with the chopped accumulator.
func (k *kernel) align(largest [rows]Mem) {
	Comment("E, the powers of two that follow from it, and the accumulator's own term.")
	for i := range k.sums {
		c, e, t, u := k.load(k.accs[i]), k.vector(), k.vector(), k.vector()
		k.blockExponent(i, largest, c, k.accFloor, e, t)
		VPMAXSD(k.floor, e, e)

		VPMAXSD(k.lowest, e, t)
		VPMINSD(k.highest, t, t)
		VXORPS(t, e, u)
		VPMINUD(u, e, u) // not 0 if the block has terms and E is not tame
		VPSUBD(u, k.inRegister(k.zero), u)
		VPSRAD(Imm(31), u, u)

		k.powers(i, t, e, t)
		VORPS(u, t, t)
		k.startSum(i, c, e, t)
		k.move(k.zero, k.carries[i])
	}
}

// blockExponent sets e to the largest exponent among vector i's products and its accumulator c. That of c is at
// least accFloor, unless this is nil.
func (k *kernel) blockExponent(i int, largest [rows]Mem, c, accFloor, e, scratch Op) {
	VPADDD(c, c, scratch) // without the sign
	VPSRLD(Imm(24), scratch, e)
	VPADDD(k.rebias, e, e)
	if accFloor != nil {
		VPMAXSD(accFloor, e, e)
	}
	VPMINUD(scratch, e, e) // a zero takes no part
	VPMOVSXWD(largest[i/2].Offset(i%2*k.width/2), scratch)
	VPMAXSD(scratch, e, e)
}

// powers sets scale to 2^(F-E), which it also keeps for vector i, and unit to 2^(E-F).
func (k *kernel) powers(i int, e, scale, unit Op) {
	VPSUBD(e, k.inRegister(k.scaleBias), scale)
	VPSLLD(Imm(23), scale, scale)
	VMOVUPS(scale, k.scales[i])
	VPSUBD(scale, k.inRegister(k.unitBias), unit)
}

// startSum keeps the unit of vector i's sum, and starts that with the chopped accumulator c.
func (k *kernel) startSum(i int, c, scale, unit Op) {
	VMOVUPS(unit, k.units[i])
	VMULPS(scale, c, c)
	VCVTTPS2DQ(c, k.sums[i])
}

func (k *kernel) loadScales() (scales [vectors]Op) {
	for i, m := range k.scales {
		if scales[i] = m; k.width == 64 { // AVX-512 has the registers to spare
			scales[i] = k.load(m)
		}
	}
	return scales
}

// sumProducts is the second pass.
func (k *kernel) sumProducts(length reg.Register, scales [vectors]Op) {
	Comment("The sum of the chopped products.")
	k.loop("products", length, k.a, k.b, func() {
		b := [2]reg.VecVirtual{k.load(Mem{Base: k.b}), k.load(Mem{Base: k.b, Disp: k.width})}
		for line := 0; line < 3*k.width; line += 64 { // the first pass is too quick to hide a miss
			PREFETCHT0(Mem{Base: k.b, Disp: ahead*3*k.width + line})
		}
		PREFETCHT0(Mem{Base: k.a, Disp: ahead * 8 * rows})
		for r := range rows {
			a := k.vector()
			VBROADCASTSS(Mem{Base: k.a, Disp: 4 * r}, a)
			for half, b := range b {
				i, p := 2*r+half, k.vector()
				VMULPS(b, a, p)
				VMULPS(scales[i], p, p)
				VCVTTPS2DQ(p, p)
				VPADDD(p, k.sums[i], k.sums[i])
			}
		}
	})
}

// sumRuns makes the second pass a run at a time, and carries after each.
func (k *kernel) sumRuns(length reg.Register) {
	scales := k.loadScales()
	Label("run")
	k.sumProducts(take(length, "run"), scales)
	for i, sum := range k.sums {
		t := k.vector()
		VPSRAD(Imm(lowBits), sum, t)
		VPADDD(k.carries[i], t, t)
		VMOVUPS(t, k.carries[i])
		VANDPS(k.lowMask, sum, sum)
	}
	TESTQ(length, length)
	JNZ(LabelRef("run"))
}

// round turns the sums into the next accumulators.
func (k *kernel) round() {
	// cut returns a sum's two words and their total, rounded toward zero.
	cut := func(i int) (high, low, total reg.VecVirtual) {
		high, low, total = k.vector(), k.vector(), k.vector()
		VCVTDQ2PS(k.carries[i], high)
		VMULPS(k.carryUnit, high, high)
		VCVTDQ2PS(k.sums[i], low)
		VADDPS(high, low, total)
		return high, low, total
	}
	half := Load(Param("half"), GP8())
	TESTB(half, half)
	JNZ(LabelRef("half"))
	Comment("Round toward zero to binary32, or to fewer bits of it.")
	for i := range vectors {
		_, _, d := cut(i)
		VMULPS(k.units[i], d, d)
		VANDPS(k.keep, d, d)
		VMOVUPS(d, k.accs[i])
	}
	JMP(LabelRef("rounded"))

	Label("half")
	Comment("Round to odd, and from there to the nearest binary16.")
	for i := range vectors {
		lost, low, d := cut(i)
		VSUBPS(d, lost, lost)
		VADDPS(low, lost, lost)
		VPADDD(lost, lost, lost)
		VPMINUD(k.one, lost, lost)
		VORPS(lost, d, d)
		VMULPS(k.units[i], d, d)
		narrow := d.AsX()
		if k.width == 64 {
			narrow = d.AsY()
		}
		VCVTPS2PH(Imm(0), d, narrow)
		VCVTPH2PS(narrow, d)
		VADDPS(k.zero, d, d) // a zero result is +0
		VMOVUPS(d, k.accs[i])
	}
	Label("rounded")
}

// finish hands the accumulators back, unless one of them is NaN.
func (k *kernel) finish() {
	Comment("Without their signs, NaNs are the largest integers.")
	most, lanes, tame := k.load(k.zero), GP32(), GP8()
	out := Load(Param("out"), GP64())
	for i := range vectors {
		c := k.load(k.accs[i])
		VMOVUPS(c, Mem{Base: out, Disp: i * k.width})
		VPADDD(c, c, c)
		VPMAXUD(c, most, most)
	}
	VPSRLD(Imm(1), most, most)
	const unordered = 3
	if k.width == 64 {
		mask := K()
		VCMPPS(Imm(unordered), most, most, mask)
		KMOVW(mask, lanes)
	} else {
		VCMPPS(Imm(unordered), most, most, most)
		VMOVMSKPS(most, lanes)
	}
	TESTL(lanes, lanes)
	SETEQ(tame)
	Store(tame, ReturnIndex(0))
	JNZ(LabelRef("done"))
	k.eachAccumulator(func(callers, working Mem) { k.move(working, callers) })
	Label("done")
}
