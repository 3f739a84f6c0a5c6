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
// A whole warp goes a vector at a time: with one instruction if the addresses are
// all the same or consecutive, else lane by lane after one check. That beats the
// gather instructions on most CPUs. Other warps are checked lane by lane too.
type transfer struct {
	*generator
	size   int
	stores bool

	low, high, register cursor
	window, base        reg.GPVirtual
}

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
	high, strides := t.broadcast(t.field(windowHigh)), t.load(t.data(fmt.Sprint("strides", t.size), func(l int) uint32 { return uint32(l * t.size) }))
	t.loop(func() {
		t.skipIdle()
		CMPL(t.mask, I8(-1))
		JNE(LabelRef("lanes"))
		CMPQ(t.field(windowPerThread), U8(0))
		JNE(LabelRef("lanes"))
		for part := range t.parts() {
			t.wholePart(part, high, strides)
		}
		JMP(LabelRef("next"))
		Label("lanes")
		t.activeLanes()
	})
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

func (t *transfer) wholePart(part int, high, strides vector) {
	label := func(name string) string { return fmt.Sprint(name, part) }
	addresses, words := t.partOf(t.low, part), t.partOf(t.register, part)
	first := t.offsetOf(addresses)
	t.check(first)
	strayed := t.xor(high, t.partOf(t.high, part))
	steps := t.do(VPSUBD, t.load(addresses), t.broadcast(addresses))

	if !t.stores && t.size == 4 {
		t.test(t.or(steps, strayed))
		JNZ(LabelRef(label("distinct")))
		VMOVUPS(t.broadcast(t.at(first)), words)
		JMP(LabelRef(label("done")))
		Label(label("distinct"))
	}
	if !t.stores || t.size == 4 {
		t.test(t.or(t.xor(steps, strides), strayed))
		JNZ(LabelRef(label("scattered")))
		last := GP64()
		LEAQ(Mem{Base: first, Disp: (t.lanes() - 1) * t.size}, last)
		t.check(last)
		if t.stores {
			VMOVUPS(t.load(words), t.at(first))
		} else {
			VMOVUPS(t.apply(map[int]instruction{1: VPMOVZXBD, 2: VPMOVZXWD, 4: VMOVUPS}[t.size], t.at(first)), words)
		}
		JMP(LabelRef(label("done")))
		Label(label("scattered"))
	}

	offsets := t.do(VPSUBD, t.load(addresses), t.broadcast(t.field(windowLow)))
	outside := t.not(t.below(offsets, t.broadcast(t.field(windowSpan))))
	t.test(t.or(t.or(outside, strayed), t.and(offsets, t.broadcast(t.field(windowAlign)))))
	JNZ(LabelRef("stop"))
	for l := range t.lanes() {
		t.move(t.offsetOf(addresses.Offset(4*l)), words.Offset(4*l))
	}
	Label(label("done"))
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
