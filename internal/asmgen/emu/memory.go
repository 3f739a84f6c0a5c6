package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo is written to be read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) transfers() {
	for _, size := range []int{1, 2, 4} {
		(&transfer{generator: g, size: size}).generate(fmt.Sprint("ld.", 8*size))
		(&transfer{generator: g, size: size, stores: true}).generate(fmt.Sprint("st.", 8*size))
	}
}

// A transfer is a load or a store that is being generated.
//
// A whole warp or its first half goes a vector at a time: in a few instructions if the
// addresses are equal, consecutive or in two clusters, else lane by lane after one check.
// That beats the gather instructions on most CPUs. Other warps are checked lane by lane too.
type transfer struct {
	*generator
	size   int
	stores bool

	low, high, register cursor
	window, base        reg.GPVirtual
	ahead               reg.GPVirtual // base, moved to where the instruction should be two turns of its loop from now
}

// firstHalf is the mask of a block of 16 threads.
const firstHalf = 0xffff

func (t *transfer) field(offset int) Mem { return Mem{Base: t.window, Disp: offset} }

func (t *transfer) generate(name string) {
	if t.stores {
		t.begin(name, 3, 0)
	} else {
		t.begin(name, 2, 1)
	}
	t.low, t.high, t.register = t.cursors[0], t.cursors[1], t.cursors[2]
	t.window, t.base = GP64(), GP64()
	MOVQ(t.arg(argWindow), t.window)
	MOVQ(t.field(windowData), t.base)
	ADDQ(t.arg(argSkip), t.base)
	t.predict()
	high, strides := t.broadcast(t.field(windowHigh)), t.load(t.data(fmt.Sprint("strides", t.size), func(l int) uint32 { return uint32(l * t.size) }))
	t.loop(func() {
		t.skipIdle()
		CMPQ(t.field(windowPerThread), U8(0))
		JNE(LabelRef("lanes"))
		CMPL(t.mask, I8(-1))
		JEQ(LabelRef("vectors"))
		CMPL(t.mask, U32(firstHalf))
		JNE(LabelRef("lanes"))
		Label("vectors")
		for part := range t.parts() {
			if part == t.parts()/2 {
				CMPL(t.mask, U32(firstHalf))
				JEQ(LabelRef("next"))
			}
			t.wholePart(part, high, strides)
		}
		JMP(LabelRef("next"))
		Label("lanes")
		t.activeLanes()
	})
}

// predict expects an instruction to keep the stride between its last two runs. The
// CPU cannot see that stride, since all instructions share these kernels, and a
// narrow block that walks down a column would wait for memory at every step.
func (t *transfer) predict() {
	address := GP32()
	t.ahead = GP64()
	MOVL(t.partOf(t.low, 0), address)
	MOVL(address, t.ahead.As32())
	SUBL(t.field(windowLatest), t.ahead.As32())
	MOVL(address, t.field(windowLatest))
	MOVLQSX(t.ahead.As32(), t.ahead)
	LEAQ(Mem{Base: t.base, Index: t.ahead, Scale: 2}, t.ahead)
}

// prefetch asks for both ends of the vector that should follow the one at an offset.
func (t *transfer) prefetch(offset reg.GPVirtual) {
	next := Mem{Base: t.ahead, Index: offset, Scale: 1}
	PREFETCHT0(next)
	PREFETCHT0(next.Offset(t.bytes - 1))
}

// check stops unless an offset is inside the window.
func (t *transfer) check(offset reg.GPVirtual) {
	CMPL(offset.As32(), t.field(windowSpan))
	JCC(LabelRef("stop"))
	TESTL(offset.As32(), t.field(windowAlign))
	JNZ(LabelRef("stop"))
}

func (t *transfer) offsetOf(address Mem) reg.GPVirtual {
	offset := GP64()
	MOVL(address, offset.As32())
	SUBL(t.field(windowLow), offset.As32())
	return offset
}

func (t *transfer) at(offset reg.GPVirtual) Mem { return Mem{Base: t.base, Index: offset, Scale: 1} }

// A span is the vector of a warp's lanes that is being transferred.
type span struct {
	addresses, words Mem
	first            reg.GPVirtual // the offset of its first lane, which is inside the window
	strayed          vector        // is not zero where an address has the wrong high half
}

// wholePart tries each shape of addresses in turn. A shape jumps to its label if
// the addresses do not have it.
func (t *transfer) wholePart(part int, high, strides vector) {
	s := span{addresses: t.partOf(t.low, part), words: t.partOf(t.register, part), strayed: t.xor(high, t.partOf(t.high, part))}
	s.first = t.offsetOf(s.addresses)
	t.check(s.first)
	t.prefetch(s.first)
	done := fmt.Sprint("done", part)
	try := func(name string, shape func(otherwise LabelRef)) {
		otherwise := fmt.Sprint("not", name, part)
		shape(LabelRef(otherwise))
		JMP(LabelRef(done))
		Label(otherwise)
	}
	steps := t.do(VPSUBD, t.load(s.addresses), t.broadcast(s.addresses))
	if !t.stores && t.size == 4 {
		try("Equal", func(otherwise LabelRef) {
			t.test(t.or(steps, s.strayed))
			JNZ(otherwise)
			VMOVUPS(t.broadcast(t.at(s.first)), s.words)
		})
	}
	if !t.stores || t.size == 4 {
		try("Consecutive", func(otherwise LabelRef) {
			t.test(t.or(t.xor(steps, strides), s.strayed))
			JNZ(otherwise)
			t.consecutive(s)
		})
	}
	offsets := t.do(VPSUBD, t.load(s.addresses), t.broadcast(t.field(windowLow)))
	wrong := t.or(s.strayed, t.and(offsets, t.broadcast(t.field(windowAlign))))
	if !t.stores {
		try("Clustered", func(otherwise LabelRef) { t.clustered(s, offsets, wrong, otherwise) })
	}
	t.test(t.or(wrong, t.not(t.below(offsets, t.broadcast(t.field(windowSpan))))))
	JNZ(LabelRef("stop"))
	for l := range t.lanes() {
		t.move(t.offsetOf(s.addresses.Offset(4*l)), s.words.Offset(4*l))
	}
	Label(done)
}

func (t *transfer) consecutive(s span) {
	last := GP64()
	LEAQ(Mem{Base: s.first, Disp: (t.lanes() - 1) * t.size}, last)
	t.check(last)
	if t.stores {
		VMOVUPS(t.load(s.words), t.at(s.first))
	} else {
		VMOVUPS(t.apply(map[int]instruction{1: VPMOVZXBD, 2: VPMOVZXWD, 4: VMOVUPS}[t.size], t.at(s.first)), s.words)
	}
}

// clustered loads lanes whose halves each stay within a vector's bytes of their
// first address, as the rows of a narrow block do, and the words of wide values.
// It reads those bytes, or the window's last ones, and picks from them.
func (t *transfer) clustered(s span, offsets, wrong vector, otherwise LabelRef) {
	reach, half := t.field(windowReach), t.lanes()/2
	CMPL(reach, U8(0))
	JLT(otherwise)
	leaders := t.load(t.data(fmt.Sprint("leaders", half), func(l int) uint32 { return uint32(l / half * half) }))
	within := t.do(VPSUBD, offsets, t.do(VPMINUD, t.do(VPERMD, leaders, offsets), t.broadcast(reach)))
	t.test(t.or(wrong, t.and(within, t.all(-uint32(t.bytes)))))
	JNZ(otherwise)

	words := t.shift(VPSRLD, within, 2)
	pick := func(start reg.GPVirtual) vector {
		CMPL(start.As32(), reach)
		CMOVLHI(reach, start.As32())
		return t.do(VPERMD, words, t.at(start))
	}
	second := t.load(t.data(fmt.Sprint("second", half), func(l int) uint32 { return -uint32(l / half & 1) }))
	middle := t.offsetOf(s.addresses.Offset(4 * half))
	t.prefetch(middle)
	v := t.choose(second, pick(middle), pick(s.first))
	if t.size < 4 {
		v = t.and(t.do(VPSRLVD, v, t.shift(VPSLLD, t.and(within, t.all(3)), 3)), t.all(1<<(8*t.size)-1))
	}
	VMOVUPS(v, s.words)
}

// activeLanes uses up the mask.
func (t *transfer) activeLanes() {
	l, word := GP64(), GP32()
	BSFL(t.mask, l.As32())
	of := func(c cursor) Mem { return Mem{Base: c.GPVirtual, Index: l, Scale: 4} }
	MOVL(of(t.high), word)
	CMPL(word, t.field(windowHigh))
	JNE(LabelRef("stop"))
	offset, own := t.offsetOf(of(t.low)), GP64()
	t.check(offset)
	IMUL3Q(U8(32), t.warp, own)
	ADDQ(l, own)
	IMULQ(t.field(windowPerThread), own)
	ADDQ(own, offset)
	t.move(offset, of(t.register))
	MOVL(t.mask, word)
	DECL(word)
	ANDL(word, t.mask)
	JNZ(LabelRef("lanes"))
}

// move transfers one lane.
func (t *transfer) move(offset reg.GPVirtual, word Mem) {
	x := GP32()
	if !t.stores {
		map[int]func(from, to Op){1: MOVBLZX, 2: MOVWLZX, 4: MOVL}[t.size](t.at(offset), x)
		MOVL(x, word)
		return
	}
	switch MOVL(word, x); t.size {
	case 1:
		MOVB(x.As8(), t.at(offset))
	case 2:
		MOVW(x.As16(), t.at(offset))
	default:
		MOVL(x, t.at(offset))
	}
}
