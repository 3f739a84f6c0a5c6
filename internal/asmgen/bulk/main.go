// Bulk writes the assembly of numeric/internal/bulk. It is all AVX2: these loops wait for memory,
// so wider vectors would gain little. Strides are in bytes.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"

	"ulplab/internal/asmgen/vec"
)

var v = vec.AVX2

const (
	cacheLine = 64
	lanes     = 8
)

func main() {
	ConstraintExpr("!purego")
	copyRows()
	transpose(4)
	transpose(8)
	widen(1, VPMOVZXBD)
	widen(2, VPMOVZXWD)
	widen(4, VMOVUPS)
	widenHalves("F16", func(src Mem) reg.VecVirtual { return v.Of(VCVTPH2PS, src) })
	widenHalves("BF16", func(src Mem) reg.VecVirtual { return v.Do(VPSLLD, v.Of(VPMOVZXWD, src), U8(16)) })
	narrow(1)
	narrow(2)
	anyNaN(32, VCMPPS)
	anyNaN(64, VCMPPD)
	Generate()
}

func declare(name, signature string) {
	TEXT(name, 0, signature)
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}

// eachVector runs body on rows of n > 0 elements, step at a time, which have the given sizes in
// dst and src. Rows lie too far apart for the processor to foresee, so it asks for them early.
func eachVector(step int, dstSize, srcSize uint8, body func(dst, src Mem)) {
	const ahead = 4 // 2^4 rows
	dst, src := vec.Argument("dst"), vec.Argument("src")
	dstStride, srcStride := vec.Argument("dstStride"), vec.Argument("srcStride")
	rows, n := vec.Argument("rows"), vec.Argument("n")
	later, i := GP64(), GP64()
	MOVQ(srcStride, later)
	SHLQ(U8(ahead), later)
	ADDQ(src, later)
	Label("row")
	XORQ(i, i)
	Label("vector")
	PREFETCHT1(Mem{Base: later, Index: i, Scale: srcSize})
	body(Mem{Base: dst, Index: i, Scale: dstSize}, Mem{Base: src, Index: i, Scale: srcSize})
	ADDQ(U8(step), i)
	CMPQ(i, n)
	JL(LabelRef("vector"))
	ADDQ(dstStride, dst)
	ADDQ(srcStride, src)
	ADDQ(srcStride, later)
	DECQ(rows)
	JNZ(LabelRef("row"))
}

// copyRows copies rows of n bytes, a multiple of a cache line.
func copyRows() {
	declare("copyRows", "func(dst, src *byte, dstStride, srcStride, rows, n int)")
	eachVector(cacheLine, 1, 1, func(dst, src Mem) {
		for at := 0; at < cacheLine; at += v.Bytes {
			VMOVUPS(v.Load(src.Offset(at)), dst.Offset(at))
		}
	})
	end()
}

// transpose turns as many rows of src as a cache line has elements into columns of dst. It takes
// n squares along the rows.
func transpose(size int) {
	declare(fmt.Sprint("transpose", 8*size), "func(dst, src *byte, dstStride, srcStride, n int)")
	dst, dstStride := vec.Argument("dst"), vec.Argument("dstStride")
	out := GP64()
	vec.EachSquare(size, vec.Argument("src"), vec.Argument("srcStride"), vec.Argument("n"), func(half, k int, column Op) {
		if k == 0 {
			MOVQ(dst, out)
		}
		VMOVUPS(column, Mem{Base: out, Disp: half * v.Bytes})
		ADDQ(dstStride, out)
	}, func() { MOVQ(out, dst) })
	end()
}

// anyNaN looks for one in n > 0 bytes of floats, a multiple of a cache line.
func anyNaN(bits int, compare vec.Mnemonic) {
	declare(fmt.Sprint("anyNaN", bits), "func(xs *byte, n int) bool")
	xs, n, found := vec.Argument("xs"), vec.Argument("n"), v.Zero()
	const unordered = 3
	Label("loop")
	x := v.Load(Mem{Base: xs})
	compare(U8(unordered), Mem{Base: xs, Disp: v.Bytes}, x, x)
	VORPS(x, found, found)
	ADDQ(U8(cacheLine), xs)
	SUBQ(U8(cacheLine), n)
	JG(LabelRef("loop"))
	answer := GP8()
	VPTEST(found, found)
	SETNE(answer)
	Store(answer, ReturnIndex(0))
	end()
}
