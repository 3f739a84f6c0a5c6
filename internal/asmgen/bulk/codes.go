package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"

	"ulplab/internal/asmgen/vec"
)

const signBit, infinity, quietNaN = 1 << 31, 0xff << 23, 0x1ff << 22

// rules fills each field with a vector of the next word of the parameter "rules".
func rules(frame *vec.Frame, fields ...*Mem) {
	words := vec.Argument("rules")
	for i, field := range fields {
		*field = frame.Keep(v.Of(VBROADCASTSS, Mem{Base: words, Disp: 4 * i}))
	}
}

func word(frame *vec.Frame, bits uint64) Mem { return frame.Constant(bits<<32 | bits) }

func where(mask, yes, no Op) reg.VecVirtual {
	out := v.New()
	VBLENDVPS(mask, yes, no, out)
	return out
}

// widen turns codes of a size into float32s. Its rules are a wideningRules.
func widen(size uint8, load vec.Mnemonic) {
	declare(fmt.Sprint("widen", 8*size), "func(dst *float32, src *byte, dstStride, srcStride, rows, n int, rules *uint32)")
	frame := v.NewFrame(12)
	var magnitude, signShift, shift, rebias, smallest, lastSubnormal, largest, infinite, loneNaN Mem
	rules(frame, &magnitude, &signShift, &shift, &rebias, &smallest, &lastSubnormal, &largest, &infinite, &loneNaN)
	sign, inf, nan := v.Load(word(frame, signBit)), v.Load(word(frame, infinity)), v.Load(word(frame, quietNaN))
	mask, rebiasing, unit := v.Load(magnitude), v.Load(rebias), v.Load(smallest)
	eachVector(lanes, 4, size, func(dst, src Mem) {
		code := v.Of(load, src)
		m := v.Do(VANDPS, code, mask)
		normal := v.Do(VPADDD, v.Do(VPSLLVD, m, shift), rebiasing)
		subnormal := v.Do(VMULPS, v.Of(VCVTDQ2PS, m), unit)
		x := where(v.Do(VPCMPGTD, m, lastSubnormal), normal, subnormal)
		x = where(v.Do(VPCMPGTD, m, largest), nan, x)
		x = where(v.Do(VPCMPEQD, m, infinite), inf, x)
		x = where(v.Do(VPCMPEQD, code, loneNaN), nan, x)
		VMOVUPS(v.WithSign(x, v.Do(VPSLLVD, code, signShift), sign), dst)
	})
	end()
}

// widenHalves is widen for a 16-bit format that the processor can convert, but for the payloads of its NaNs.
func widenHalves(format string, convert func(src Mem) reg.VecVirtual) {
	declare("widen"+format, "func(dst *float32, src *byte, dstStride, srcStride, rows, n int)")
	frame := v.NewFrame(3)
	sign, nan := v.Load(word(frame, signBit)), v.Load(word(frame, quietNaN))
	eachVector(lanes, 4, 2, func(dst, src Mem) {
		const unordered = 3
		x, isNaN := convert(src), v.New()
		VCMPPS(U8(unordered), x, x, isNaN)
		VMOVUPS(where(isNaN, v.Do(VORPS, v.Do(VANDPS, x, sign), nan), x), dst)
	})
	end()
}

// narrow rounds n float32s to codes of a size. It follows Encoder.code, and its rules are an Encoder's.
func narrow(size uint8) {
	declare(fmt.Sprint("narrow", 8*size), "func(dst *byte, src *float32, n int, rules *uint32)")
	frame := v.NewFrame(12)
	var cut, increment, lastSubnormal, magic, overflow, nan, signShift Mem
	rules(frame, &cut, &increment, &lastSubnormal, &magic, &overflow, &nan, &signShift)
	sign, inf, one := v.Load(word(frame, signBit)), v.Load(word(frame, infinity)), v.Load(word(frame, 1))
	cutting, adding := v.Load(cut), v.Load(magic)
	dst, src, n, i := vec.Argument("dst"), vec.Argument("src"), vec.Argument("n"), GP64()
	codes := func(at int) reg.VecVirtual {
		x := v.Load(Mem{Base: src, Index: i, Scale: 4, Disp: 4 * at})
		m := v.Do(VANDNPS, sign, x)
		odd := v.Do(VANDPS, v.Do(VPSRLVD, m, cutting), one)
		normal := v.Do(VPSRLVD, v.Do(VPADDD, v.Do(VPADDD, m, increment), odd), cutting)
		subnormal := v.Do(VPSUBD, v.Do(VADDPS, m, adding), adding)
		code := v.Do(VPMINUD, where(v.Do(VPCMPGTD, m, lastSubnormal), normal, subnormal), overflow)
		code = where(v.Do(VPCMPGTD, m, inf), nan, code)
		return v.Do(VORPS, code, v.Do(VPSRLVD, v.Do(VANDPS, x, sign), signShift))
	}
	XORQ(i, i)
	Label("loop")
	PREFETCHT0(Mem{Base: src, Index: i, Scale: 4, Disp: 32 * cacheLine})
	const inOrder = 0b11_01_10_00 // packing works within the halves of a vector
	words := v.Do(VPERMQ, v.Do(VPACKUSDW, codes(0), codes(lanes)), U8(inOrder))
	to := Mem{Base: dst, Index: i, Scale: size}
	if size == 2 {
		VMOVUPS(words, to)
	} else {
		VMOVUPS(v.Do(VPERMQ, v.Do(VPACKUSWB, words, words), U8(inOrder)).AsX(), to)
	}
	ADDQ(U8(2*lanes), i)
	CMPQ(i, n)
	JL(LabelRef("loop"))
	end()
}
